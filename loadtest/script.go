package loadtest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	lua "github.com/yuin/gopher-lua"

	"github.com/lamina-mmo/lamina/client"
	"github.com/lamina-mmo/lamina/internal/base/lua51"
	"github.com/lamina-mmo/lamina/loadtest/internal/luapacket"
	"github.com/lamina-mmo/lamina/packets"
)

const (
	codeScript = "SCRIPT_ERROR"

	// scriptLimit is how long one call into a script may take. Past it the run
	// ends, as every robot would stall in the same place.
	scriptLimit = 5 * time.Second
)

// A script is one Lua state that all robots share, each with a table of its
// own, so that a robot costs little memory and can tell another what to expect.
type script struct {
	catalog luapacket.Catalog
	run     *run

	mu       sync.Mutex // turns and the clients' callbacks take it to enter Lua
	state    *lua.LState
	watchdog *time.Timer
	pushes   map[*luapacket.Type]*lua.LFunction
	robots   map[*lua.LTable]*Robot // nil until play
	due      time.Time              // of what the running call sends
}

// Script returns the scenario that a Lua script describes, which serves one run.
// The script may use every packet that is compiled into this program. name is
// for the report and for error messages.
func Script(name string, source []byte) (Scenario, error) {
	s := newScript()
	chunk, err := lua51.Load(s.state, bytes.NewReader(bytes.TrimPrefix(source, []byte("\uFEFF"))), name)
	if err != nil {
		return Scenario{}, errors.New(strings.TrimSpace(err.Error()))
	}
	if _, err := s.call(time.Now(), chunk); err != nil {
		return Scenario{}, err
	}
	interval, err := s.checkGlobals()
	if err != nil {
		return Scenario{}, fmt.Errorf("%s: %w", name, err)
	}
	return Scenario{Name: name, Interval: interval, Operations: s.catalog.Operations(), Start: s.start, newTrial: s.attach}, nil
}

func newScript() *script {
	state := lua51.NewState(1 << 20)
	ctx, cancel := context.WithCancel(context.Background())
	state.SetContext(ctx)
	s := &script{
		catalog: luapacket.NewCatalog(), state: state, watchdog: time.AfterFunc(scriptLimit, cancel),
		pushes: map[*luapacket.Type]*lua.LFunction{},
	}
	state.SetFuncs(state.G.Global, map[string]lua.LGFunction{"on": s.on, "print": printToStderr})
	state.SetGlobal("interval", lua.LNumber(1))
	return s
}

func (s *script) checkGlobals() (interval time.Duration, err error) {
	seconds, _ := s.state.GetGlobal("interval").(lua.LNumber)
	switch start := s.state.GetGlobal("start"); {
	case s.state.GetGlobal("turn").Type() != lua.LTFunction:
		return 0, errors.New("the script must define the function turn(robot)")
	case start != lua.LNil && start.Type() != lua.LTFunction:
		return 0, errors.New("start must be a function")
	case seconds >= 0.001 && seconds <= 3600:
		return time.Duration(float64(seconds) * float64(time.Second)), nil
	}
	return 0, errors.New("interval must be a number of seconds between 0.001 and 3600")
}

func (s *script) attach(r *run) (trial, error) {
	if s.run != nil {
		return nil, errors.New("a script's scenario serves one run: call Script again")
	}
	s.run = r
	return noTrial{}, nil
}

func (s *script) start(robots []*Robot) turnFunc {
	s.mu.Lock()
	defer s.mu.Unlock()
	tables := s.makeTables(robots)
	for i, r := range robots {
		for t, handler := range s.pushes {
			client.OnType(r.Client, t.New, func(push packets.Packet) {
				s.mu.Lock()
				defer s.mu.Unlock()
				s.try(r, t.Operation, time.Now(), handler, tables[i], luapacket.Table(s.state, push))
			})
		}
		if start := s.state.GetGlobal("start"); start != lua.LNil {
			s.try(r, "start", time.Now(), start, tables[i])
		}
	}
	turn := s.state.GetGlobal("turn")
	return func(r *Robot, due time.Time) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.try(r, "turn", due, turn, tables[r.Index])
	}
}

// try calls a function of the script, and counts its error.
func (s *script) try(r *Robot, operation string, due time.Time, function lua.LValue, args ...lua.LValue) {
	if _, err := s.call(due, function, args...); err != nil {
		r.tally.fail(operation, codeScript, fmt.Sprintf("%s: %v", r.Name, err))
	}
}

// call returns whether the function's result is true. Once the script has been
// stopped, it does nothing.
func (s *script) call(due time.Time, function lua.LValue, args ...lua.LValue) (bool, error) {
	if s.state.Context().Err() != nil {
		return false, nil
	}
	s.due = due
	s.watchdog.Reset(scriptLimit)
	err := s.state.CallByParam(lua.P{Fn: function, NRet: 1, Protect: true}, args...)
	if !s.watchdog.Stop() {
		return false, s.stopped(err)
	}
	if err != nil {
		return false, withoutTrace(err)
	}
	defer s.state.Pop(1)
	return lua.LVAsBool(s.state.Get(-1)), nil
}

func (s *script) stopped(err error) error {
	if s.run != nil {
		s.run.over.Store(true)
	}
	var place string
	if err != nil {
		place = strings.TrimSuffix(withoutTrace(err).Error(), context.Canceled.Error())
	}
	return fmt.Errorf("%sthe script was stopped, as one call took over %v", place, scriptLimit)
}

// withoutTrace leaves the message, which begins with the file and the line.
func withoutTrace(err error) error {
	if failure, ok := errors.AsType[*lua.ApiError](err); ok {
		return errors.New(failure.Object.String())
	}
	return err
}

// printToStderr leaves standard output to the report.
func printToStderr(state *lua.LState) int {
	words := make([]string, state.GetTop())
	for i := range words {
		words[i] = lua51.ToString(state, state.Get(i+1)).String()
	}
	fmt.Fprintln(os.Stderr, strings.Join(words, "\t"))
	return 0
}
