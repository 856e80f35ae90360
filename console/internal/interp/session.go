package interp

import (
	"context"
	"fmt"
	"strings"

	lua "github.com/yuin/gopher-lua"

	"github.com/lamina-mmo/lamina/internal/base/lua51"
	"github.com/lamina-mmo/lamina/internal/base/luavalue"
)

// maxArrayIndex keeps a table with one large key small: an assignment fills the
// array up to its index.
const maxArrayIndex = 1 << 20

// A session is one Lua state. Its globals last from command to command.
type session struct {
	functions []Declaration
	parent    parent
	state     *lua.LState
	callbacks []*lua.LFunction // by Callback, from 1
	out       printer

	name   string // of the latest chunk
	source []byte
	missed miss
}

func newSession(functions []Declaration, p parent) *session {
	s := &session{functions: functions, parent: p, state: newSandbox()}
	s.state.SetGlobal("print", s.state.NewFunction(s.out.print))
	s.state.SetGlobal("help", s.state.NewFunction(s.help))
	for _, f := range functions {
		s.install(f.Name)
	}
	s.noteMisses()
	return s
}

// install adds a function that the parent runs.
func (s *session) install(name string) {
	table, key := s.state.G.Global, name
	if group, member, ok := strings.Cut(name, "."); ok {
		if s.state.GetGlobal(group) == lua.LNil {
			s.state.SetGlobal(group, s.state.NewTable())
		}
		table, key = s.state.GetGlobal(group).(*lua.LTable), member
	}
	table.RawSetString(key, s.state.NewFunction(func(state *lua.LState) int {
		s.refuseUnknownVariable(state, name)
		args, err := copyStack(state, parentLimits, s.keep)
		if err != nil {
			state.RaiseError("%s: its arguments: %v", name, err)
		}
		s.parent.report(Report{Call: name, Values: args})
		answer := <-s.parent.answers
		if answer.Error != nil {
			state.RaiseError("%s: %v", name, answer.Error)
		}
		for _, result := range answer.Values {
			state.Push(toLua(state, result))
		}
		return len(answer.Values)
	}))
}

func (s *session) keep(function *lua.LFunction) luavalue.Callback {
	s.callbacks = append(s.callbacks, function)
	return luavalue.Callback(len(s.callbacks))
}

// do carries out a command, and returns the report that ends it.
func (s *session) do(ctx context.Context, c Command) Report {
	switch {
	case c.Chunk != nil:
		s.name, s.source = c.Chunk.Name, c.Chunk.Code
		body, err := s.compile(*c.Chunk)
		if err != nil {
			return Report{Done: true, Error: err}
		}
		return s.run(ctx, *c.Chunk, body, nil)
	case c.Callback > 0 && int(c.Callback) <= len(s.callbacks):
		return s.run(ctx, Chunk{}, s.callbacks[c.Callback-1], c.Args)
	case c.Callback != 0:
		return Report{Done: true, Error: &Error{Message: fmt.Sprintf("there is no callback %d", c.Callback)}}
	}
	return Report{Done: true, Names: s.complete(c.Complete)}
}

func (s *session) run(ctx context.Context, chunk Chunk, body *lua.LFunction, args []luavalue.Value) Report {
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	s.out, s.missed = printer{to: s.parent, abort: abort, json: chunk.JSON}, miss{}
	s.state.SetContext(ctx)

	report := Report{Done: true}
	// Printing runs __tostring, so it is inside the protected call too.
	err := s.state.CallByParam(lua.P{Protect: true, Fn: s.state.NewFunction(func(state *lua.LState) int {
		lua51.SkipTraceback(state)
		state.Push(body)
		for _, arg := range args {
			state.Push(toLua(state, arg))
		}
		state.Call(len(args), lua.MultRet)
		report.Values = s.results(state, chunk)
		return 0
	})})
	switch {
	case ctx.Err() != nil: // even if err is nil: pcall can swallow the cancellation
		report.Error = &Error{Message: s.place(err) + ": " + context.Cause(ctx).Error()}
	case err != nil:
		report.Error = &Error{Message: fmt.Sprintf("%.4096s", s.explain(describe(err)))}
	}
	return report
}

// results prints what a chunk has returned, or copies it for the parent.
func (s *session) results(state *lua.LState, chunk Chunk) []luavalue.Value {
	if chunk.Keep {
		values, err := copyStack(state, parentLimits, nil)
		if err != nil {
			state.RaiseError("the result: %v", err)
		}
		return values
	}
	if chunk.Name != "" && state.GetTop() > 0 {
		s.out.print(state)
	}
	return nil
}

// place says where a command was cut short, with the line if Lua gave one.
func (s *session) place(err error) string {
	if err != nil {
		if before, _, _ := strings.Cut(describe(err), ": "); strings.HasPrefix(before, s.name+":") {
			return fmt.Sprintf("%.1024s", before)
		}
	}
	return s.name
}
