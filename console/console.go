// Package console lets an operator look into a running process, and steer it, in
// Lua. It owns the exported functions, the socket and the prompt, and knows
// nothing of the layers.
//
// Each session's Lua runs in a child process: this same binary, which turns into
// an interpreter before its main function starts. Exported functions run in this
// process, on the session's goroutine, so they must reach game state by queue.
//
// It is for trusted operators: its limits catch mistakes, not attacks.
package console

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/lamina-mmo/lamina/console/internal/host"
)

const (
	defaultTimeout = 5 * time.Second
	defaultMemory  = 256 << 20
	// maxProcesses bounds the interpreters of all sessions together.
	maxProcesses = 32
)

// Config is what a console needs.
type Config struct {
	Timeout     time.Duration // how long one command may run; 0 is five seconds
	MemoryBytes int           // what one session may take; 0 is 256 MiB
	Audit       func(Record)  // if set, is told of each command as it ends; it must not block
	Log         zerolog.Logger
}

// A Console is a set of functions, and the ways to call them from Lua. Any
// goroutine may call its methods.
type Console struct {
	config    Config
	processes chan struct{} // a semaphore, with a token for each running interpreter

	mu        sync.Mutex
	functions []*host.Function
}

// New returns a console that has no functions yet.
func New(config Config) *Console {
	if config.Timeout <= 0 {
		config.Timeout = defaultTimeout
	}
	if config.MemoryBytes <= 0 {
		config.MemoryBytes = defaultMemory
	}
	return &Console{config: config, processes: make(chan struct{}, maxProcesses)}
}

// Export gives fn to the sessions that start from now on.
//
//	c.Export("players.kick", "name, reason", "Disconnects a player.",
//		func(ctx context.Context, name string, reason *string) (bool, error) { ... })
//
// fn may take a context first, which ends with the command and which it must
// heed if it waits. It may return an error last, which becomes a Lua error.
// params names the other parameters. Trailing pointers are optional.
//
// Strings, booleans, numbers, slices and maps convert as expected. A struct is a
// table with snake_case keys; the tag `lua:"id,string"` renames a field and makes
// an integer a string, and `lua:"-"` hides it. A [time.Duration] is a string such
// as "90m", as is any type with a text form. An any holds what encoding/json
// would put in it.
//
// Export panics if the name is taken or fn does not fit.
func (c *Console) Export(name, params, help string, fn any) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.functions = c.with(c.functions, name, params, help, fn)
}

func (c *Console) with(functions []*host.Function, name, params, help string, fn any) []*host.Function {
	function, err := host.NewFunction(name, params, help, fn, functions, c.config.Log)
	if err != nil {
		panic(fmt.Sprintf("console: cannot export %s: %v", name, err))
	}
	return append(functions, function)
}

func (c *Console) exported() []*host.Function {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.functions)
}
