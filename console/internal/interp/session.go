// Package interp runs Lua for the console, and is the only package that knows
// gopher-lua. Nothing but text crosses a [Session]'s methods.
//
// A session belongs to one goroutine at a time, which also runs the exported
// functions that its Lua calls.
package interp

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	lua "github.com/yuin/gopher-lua"
	"github.com/yuin/gopher-lua/parse"
)

// A Chunk is Lua source to run.
type Chunk struct {
	Name string // for error messages
	Code []byte
	Echo bool // if Code is an expression, print its value
}

// An Error is why a chunk failed.
type Error struct {
	Message    string
	Incomplete bool // the source ends too soon, so more lines could mend it
}

func (e *Error) Error() string { return e.Message }

var errInterrupted = errors.New("interrupted")

// A Session is one Lua state. Its globals last from chunk to chunk.
type Session struct {
	functions []*Function
	timeout   time.Duration
	state     *lua.LState
	out       printer
}

// NewSession returns a session in which each chunk may run for timeout.
func NewSession(functions []*Function, timeout time.Duration) *Session {
	s := &Session{functions: functions, timeout: timeout}
	s.open()
	return s
}

func (s *Session) open() {
	s.state = newSandbox()
	s.state.SetGlobal("print", s.state.NewFunction(s.out.print))
	s.state.SetGlobal("help", s.state.NewFunction(s.help))
	for _, f := range s.functions {
		f.install(s.state)
	}
}

// Close frees the session.
func (s *Session) Close() { s.state.Close() }

// Run runs a chunk until it ends, ctx ends or a limit is met. What it prints, and
// then what it returns, goes to out. The error is an *Error.
func (s *Session) Run(ctx context.Context, chunk Chunk, out io.Writer) error {
	body, err := s.compile(chunk)
	if err != nil {
		return err
	}
	ctx, stop := context.WithTimeoutCause(ctx, s.timeout,
		fmt.Errorf("timeout: stopped at the time limit of %v", s.timeout))
	defer stop()
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	defer watchMemory(abort)()

	s.out = printer{to: out, abort: abort}
	s.state.SetContext(ctx)
	defer s.state.SetContext(context.Background())
	// Printing runs __tostring, so it is inside the protected call too.
	err = s.state.CallByParam(lua.P{Fn: s.state.NewFunction(s.callAndEcho), Protect: true}, body)
	if ctx.Err() != nil { // even if err is nil: pcall can swallow the cancellation
		return s.stopped(ctx, chunk, err)
	}
	if err != nil {
		return &Error{Message: describe(err)}
	}
	return nil
}

func (s *Session) callAndEcho(state *lua.LState) int {
	state.Call(0, lua.MultRet)
	if state.GetTop() > 0 {
		s.out.print(state)
	}
	return 0
}

// stopped explains a chunk that was cut short, with the line if Lua gave one.
func (s *Session) stopped(ctx context.Context, chunk Chunk, err error) error {
	cause, place := context.Cause(ctx), chunk.Name
	if errors.Is(cause, context.Canceled) {
		cause = errInterrupted
	}
	if err != nil {
		if before, _, _ := strings.Cut(describe(err), ": "); strings.HasPrefix(before, chunk.Name+":") {
			place = before
		}
	}
	if errors.Is(cause, errMemory) { // the globals may be what holds it
		s.Close()
		s.open()
	}
	return &Error{Message: place + ": " + cause.Error()}
}

func describe(err error) string {
	raised, ok := errors.AsType[*lua.ApiError](err)
	if !ok {
		return err.Error()
	}
	if table, ok := raised.Object.(*lua.LTable); ok {
		return inline(table)
	}
	return strings.TrimSpace(raised.Object.String())
}

func (s *Session) compile(chunk Chunk) (*lua.LFunction, error) {
	code := chunk.Code
	if bytes.HasPrefix(code, []byte("#!")) {
		code = append([]byte("--"), code...)
	}
	var asExpression *Error
	if chunk.Echo {
		body, err := s.state.Load(io.MultiReader(strings.NewReader("return "), bytes.NewReader(code)), chunk.Name)
		if err == nil {
			return body, nil
		}
		asExpression = syntaxError(chunk, err)
	}
	body, err := s.state.Load(bytes.NewReader(code), chunk.Name)
	switch {
	case err == nil:
		return body, nil
	case asExpression != nil && asExpression.Incomplete:
		return nil, asExpression
	}
	return nil, syntaxError(chunk, err)
}

// syntaxError gives gopher-lua's complaints the form of its other errors.
func syntaxError(chunk Chunk, err error) *Error {
	if wrapped, ok := errors.AsType[*lua.ApiError](err); ok && wrapped.Cause != nil {
		err = wrapped.Cause
	}
	if bad, ok := errors.AsType[*lua.CompileError](err); ok {
		return &Error{Message: fmt.Sprintf("%s:%d: %s", chunk.Name, bad.Line, bad.Message)}
	}
	bad, ok := errors.AsType[*parse.Error](err)
	switch {
	case !ok:
		return &Error{Message: chunk.Name + ": " + describe(err)}
	case bad.Pos.Line == parse.EOF:
		last := 1 + bytes.Count(bytes.TrimSpace(chunk.Code), []byte("\n"))
		return &Error{Message: fmt.Sprintf("%s:%d: %s at the end of the input", chunk.Name, last, bad.Message), Incomplete: true}
	}
	return &Error{Message: fmt.Sprintf("%s:%d: %s near %.40q", chunk.Name, bad.Pos.Line, bad.Message, bad.Token)}
}

// Complete returns the names that start with word, such as "players.k". It runs no Lua.
func (s *Session) Complete(word string) []string {
	table, path := s.state.G.Global, strings.Split(word, ".")
	start := path[len(path)-1]
	for _, name := range path[:len(path)-1] {
		var ok bool
		if table, ok = table.RawGetString(name).(*lua.LTable); !ok {
			return nil
		}
	}
	var names []string
	for key, value := range entries(table) {
		name := key.String()
		if !strings.HasPrefix(name, start) || !identifier.MatchString(name) || start == "" && name[0] == '_' {
			continue
		}
		switch value.Type() {
		case lua.LTFunction:
			name += "("
		case lua.LTTable:
			name += "."
		}
		names = append(names, word+name[len(start):])
	}
	slices.Sort(names)
	return names[:min(len(names), maxCompletions)]
}

// help lists the exported functions: all, or those under the name given.
func (s *Session) help(state *lua.LState) int {
	topic := state.OptString(1, "")
	var rows [][]string
	for _, f := range s.functions {
		if strings.HasPrefix(f.name, topic) {
			rows = append(rows, []string{f.usage(), f.help})
		}
	}
	if len(rows) == 0 && topic != "" {
		state.RaiseError("help: no function's name starts with %q", topic)
	}
	rows = append(rows, []string{"help([topic])", `Lists the functions, or those whose names start with topic, as in help("players").`})
	slices.SortFunc(rows, slices.Compare)
	s.out.columns(state, rows)
	return 0
}
