package loadtest

import (
	"time"

	lua "github.com/yuin/gopher-lua"

	"github.com/lamina-mmo/lamina/loadtest/internal/luapacket"
	"github.com/lamina-mmo/lamina/packets"
)

// What a script may call. All of it runs within script.call, and RaiseError does not return.
// Each function uses the state that it is passed, which under pcall is not script.state.

// makeTables gives each robot its table, and lists them in the global robots.
func (s *script) makeTables(robots []*Robot) []*lua.LTable {
	meta, list := s.state.NewTable(), s.state.CreateTable(len(robots), 0)
	meta.RawSetString("__index", s.state.SetFuncs(s.state.NewTable(), map[string]lua.LGFunction{
		"request": s.request, "send": s.send, "expect": s.expect, "arrived": s.arrived, "excuse": s.excuse,
	}))
	s.robots = make(map[*lua.LTable]*Robot, len(robots))
	tables := make([]*lua.LTable, len(robots))
	for i, r := range robots {
		table := s.state.CreateTable(0, 4)
		table.Metatable = meta
		table.RawSetString("name", lua.LString(r.Name))
		table.RawSetString("index", lua.LNumber(i+1))
		list.Append(table)
		tables[i], s.robots[table] = table, r
	}
	s.state.SetGlobal("robots", list)
	return tables
}

// on(name, function(robot, push))
func (s *script) on(state *lua.LState) int {
	if s.robots != nil {
		state.RaiseError("call on at the top of the script, not during play")
	}
	s.pushes[s.packetType(state, 1, luapacket.Push)] = state.CheckFunction(2)
	return 0
}

// A namedRequest is a request whose type was chosen at run time.
type namedRequest struct {
	packets.Packet
	of *luapacket.Type
}

func (n namedRequest) NewAck() packets.Packet { return n.of.NewAck() }

// robot:request(name, fields, function(ack), function(code, message))
func (s *script) request(state *lua.LState) int {
	r, t := s.self(state), s.packetType(state, 2, luapacket.Request)
	req, answered, refused := s.packet(state, t), state.OptFunction(4, nil), state.OptFunction(5, nil)
	if s.run.over.Load() {
		return 0
	}
	Request(r, t.Operation, s.due, namedRequest{req, t}, func(ack packets.Packet, err error) error {
		switch {
		case err == nil && answered != nil:
			return s.checkAnswer(answered, ack)
		case err != nil && refused != nil:
			return s.checkRefusal(r, t.Operation, refused, err)
		}
		return nil
	})
	return 0
}

func (s *script) checkAnswer(check *lua.LFunction, ack packets.Packet) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, wrong := s.call(time.Now(), check, luapacket.Table(s.state, ack))
	return wrong
}

func (s *script) checkRefusal(r *Robot, operation string, check *lua.LFunction, refusal error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	expected, err := s.call(time.Now(), check, lua.LString(codeOf(refusal)), lua.LString(refusal.Error()))
	if err != nil {
		r.tally.fail(operation, codeScript, r.Name+": "+err.Error())
	}
	if expected {
		return ErrExpected
	}
	return nil
}

// robot:send(name, fields)
func (s *script) send(state *lua.LState) int {
	r, t := s.self(state), s.packetType(state, 2, luapacket.Notice)
	if p := s.packet(state, t); !s.run.over.Load() {
		if err := r.Client.Send(p); err != nil {
			state.RaiseError("%v", err)
		}
	}
	return 0
}

// robot:expect(name, content)
func (s *script) expect(state *lua.LState) int {
	if r, operation, content := s.expectation(state); !s.run.over.Load() {
		r.Expect(operation, content, s.due)
	}
	return 0
}

// robot:arrived(name, content)
func (s *script) arrived(state *lua.LState) int {
	r, operation, content := s.expectation(state)
	state.Push(lua.LBool(r.Arrived(operation, content)))
	return 1
}

// robot:excuse(name, content)
func (s *script) excuse(state *lua.LState) int {
	r, operation, content := s.expectation(state)
	r.Excuse(operation, content)
	return 0
}

func (s *script) expectation(state *lua.LState) (r *Robot, operation, content string) {
	return s.self(state), s.packetType(state, 2, luapacket.Push).Operation, state.CheckString(3)
}

func (s *script) self(state *lua.LState) *Robot {
	table, _ := state.Get(1).(*lua.LTable)
	r := s.robots[table]
	if r == nil {
		state.RaiseError("call a robot's methods with a colon, as in robot:request(...)")
	}
	return r
}

func (s *script) packetType(state *lua.LState, argument int, use luapacket.Use) *luapacket.Type {
	t, err := s.catalog.Find(state.CheckString(argument), use)
	if err != nil {
		state.RaiseError("%v", err)
	}
	return t
}

func (s *script) packet(state *lua.LState, t *luapacket.Type) packets.Packet {
	p, err := t.From(state.Get(3))
	if err != nil {
		state.RaiseError("%v", err)
	}
	return p
}
