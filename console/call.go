package console

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/lamina-mmo/lamina/console/internal/host"
	"github.com/lamina-mmo/lamina/internal/base/luavalue"
)

// A Caller says who gave a command, for the audit log.
type Caller struct {
	Who    string // such as a user's name
	Source string // the way in, such as "socket" or "admin page"
}

type callerKey struct{}

// CallerOf returns who gave the command that an exported function's ctx belongs to.
func CallerOf(ctx context.Context) Caller {
	who, _ := ctx.Value(callerKey{}).(Caller)
	return who
}

// A Record is a command that has ended.
type Record struct {
	Caller
	At    time.Time // when it began
	Text  string
	Calls map[string]int // how often it called each exported function
	Err   error
}

// Call calls one exported function, as a command of its own, and runs no Lua. The
// arguments and the result are what encoding/json puts in an any.
func (c *Console) Call(ctx context.Context, who Caller, name string, args ...any) (result any, err error) {
	values, texts := make([]luavalue.Value, len(args)), make([]string, len(args))
	for i, arg := range args {
		if values[i], err = luavalue.Of(arg); err != nil {
			return nil, fmt.Errorf("%s: argument %d: %w", name, i+1, err)
		}
		texts[i] = values[i].String()
	}
	record := Record{Caller: who, At: time.Now(), Text: name + "(" + strings.Join(texts, ", ") + ")", Calls: map[string]int{name: 1}}
	ctx, cancel := c.limit(ctx, who)
	defer cancel()
	values, record.Err = host.Call(ctx, c.exported(), name, values)
	c.audit(record)
	return first(values), record.Err
}

// limit returns the context of one command.
func (c *Console) limit(ctx context.Context, who Caller) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(context.WithValue(ctx, callerKey{}, who), c.config.Timeout,
		fmt.Errorf("timeout: stopped at the time limit of %v", c.config.Timeout))
}

func (c *Console) audit(r Record) {
	if c.config.Audit != nil {
		c.config.Audit(r)
	}
}

func first(values []luavalue.Value) any {
	if len(values) == 0 {
		return nil
	}
	return values[0].Any()
}
