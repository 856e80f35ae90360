// Package console lets an operator look into a running process, and steer it, in
// Lua. It owns the exported functions, the socket and the prompt, and knows
// nothing of the layers.
//
// Each session has its own Lua state and goroutine. Exported functions run on
// that goroutine, so they must reach game state by queue.
//
// It is for trusted operators: its limits catch mistakes, not attacks.
package console

import (
	"context"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/lamina-mmo/lamina/console/internal/interp"
)

const defaultTimeout = 5 * time.Second

// Config is what a console needs.
type Config struct {
	Timeout time.Duration // how long one command may run; 0 is five seconds
	Log     zerolog.Logger
}

// A Console is a set of functions, and the ways to call them from Lua. Any
// goroutine may call its methods.
type Console struct {
	config Config

	mu        sync.Mutex
	functions []*interp.Function
}

// A session runs Lua: in this process, or at the other end of a socket.
type session interface {
	Run(ctx context.Context, chunk interp.Chunk, out io.Writer) error
	Complete(word string) []string
	Close()
}

// New returns a console that has no functions yet.
func New(config Config) *Console {
	if config.Timeout <= 0 {
		config.Timeout = defaultTimeout
	}
	return &Console{config: config}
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
	function, err := interp.NewFunction(name, params, help, fn, c.functions, c.config.Log)
	if err != nil {
		panic(fmt.Sprintf("console: cannot export %s: %v", name, err))
	}
	c.functions = append(c.functions, function)
}

func (c *Console) newSession() session {
	c.mu.Lock()
	defer c.mu.Unlock()
	return interp.NewSession(slices.Clone(c.functions), c.config.Timeout)
}
