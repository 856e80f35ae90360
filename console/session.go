package console

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/lamina-mmo/lamina/console/internal/host"
	"github.com/lamina-mmo/lamina/console/internal/interp"
	"github.com/lamina-mmo/lamina/internal/base/luavalue"
)

// A Callback is a Lua function that was passed to an exported one. It can be
// invoked for as long as its session is [Session.Alive].
type Callback = luavalue.Callback

// A Session is a set of Lua globals, for one goroutine at a time. Its process
// starts with its first command, and again after a command has had it killed.
type Session struct {
	console   *Console
	who       Caller
	functions []*host.Function
	process   *host.Process
}

// NewSession returns a session whose commands are recorded under who. Close it.
func (c *Console) NewSession(who Caller) *Session {
	return &Session{console: c, who: who, functions: c.exported()}
}

// Export is [Console.Export] for this session alone, before its first command.
func (s *Session) Export(name, params, help string, fn any) {
	s.functions = s.console.with(s.functions, name, params, help, fn)
}

// Alive reports whether the session has its process, and so its globals.
func (s *Session) Alive() bool { return s.process != nil && !s.process.Ended() }

// Close ends the session's process.
func (s *Session) Close() {
	if s.process != nil {
		s.process.Kill()
		s.process = nil
		<-s.console.processes
	}
}

// Run runs a script, and writes what it prints to out. Errors give its name and line.
func (s *Session) Run(ctx context.Context, name, script string, out io.Writer) error {
	return s.runChunk(ctx, interp.Chunk{Name: name, Code: []byte(script)}, out)
}

// Eval is Run, except that code may also be an expression, whose value is printed.
func (s *Session) Eval(ctx context.Context, name, code string, out io.Writer) error {
	return s.runChunk(ctx, interp.Chunk{Name: name, Code: []byte(code), Echo: true}, out)
}

// Value is Eval, except that it returns the first value, as [Console.Call] does.
func (s *Session) Value(ctx context.Context, name, code string, out io.Writer) (any, error) {
	chunk := interp.Chunk{Name: name, Code: []byte(code), Echo: true, Keep: true}
	values, err := s.command(ctx, name, code, interp.Command{Chunk: &chunk}, out)
	return first(values), err
}

// Invoke calls a Lua function with one argument, as a command with the given name.
// It is recorded only if it fails, or calls an exported function.
func (s *Session) Invoke(ctx context.Context, name string, fn Callback, arg any, out io.Writer) error {
	value, err := luavalue.Of(arg)
	if err == nil {
		_, err = s.command(ctx, name, name, interp.Command{Callback: fn, Args: []luavalue.Value{value}}, out)
	}
	return err
}

func (s *Session) runChunk(ctx context.Context, chunk interp.Chunk, out io.Writer) error {
	_, err := s.command(ctx, chunk.Name, string(chunk.Code), interp.Command{Chunk: &chunk}, out)
	return err
}

// command carries out c, and records it as text.
func (s *Session) command(ctx context.Context, name, text string, c interp.Command, out io.Writer) ([]luavalue.Value, error) {
	record := Record{Caller: s.who, At: time.Now(), Text: text, Calls: map[string]int{}}
	report, err := s.do(ctx, c, out, func(function string) { record.Calls[function]++ })
	switch {
	case err != nil:
		record.Err = fmt.Errorf("%s: %w", name, err)
	case report.Error != nil && report.Error.Incomplete && c.Chunk.Echo:
		return nil, report.Error // the rest of the command is still to be typed
	case report.Error != nil:
		record.Err = report.Error
	}
	if c.Chunk != nil || record.Err != nil || len(record.Calls) > 0 {
		s.console.audit(record)
	}
	return report.Values, record.Err
}

func (s *Session) do(ctx context.Context, c interp.Command, out io.Writer, called func(string)) (interp.Report, error) {
	if err := s.start(ctx); err != nil {
		return interp.Report{}, fmt.Errorf("cannot start Lua: %w", err)
	}
	ctx, cancel := s.console.limit(ctx, s.who)
	defer cancel()
	report, err := s.process.Do(ctx, c, out, called)
	if err != nil {
		s.Close()
		return report, fmt.Errorf("%w; the session's globals are gone", err)
	}
	return report, nil
}

func (s *Session) start(ctx context.Context) (err error) {
	if s.process != nil {
		return nil
	}
	select {
	case s.console.processes <- struct{}{}:
	default:
		return fmt.Errorf("%d interpreters are running already", maxProcesses)
	}
	if s.process, err = host.Start(ctx, s.functions, s.console.config.MemoryBytes); err != nil {
		<-s.console.processes
	}
	return err
}

// complete returns the names that start with word, such as "players.k".
func (s *Session) complete(word string) []string {
	report, _ := s.do(context.Background(), interp.Command{Complete: word}, io.Discard, nil) // After an error there are no names.
	return report.Names
}
