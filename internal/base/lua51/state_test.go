package lua51

import (
	"context"
	"strings"
	"testing"

	lua "github.com/yuin/gopher-lua"
)

// wantResult checks the last result of a chunk.
func wantResult(t *testing.T, state *lua.LState, source, want string) {
	t.Helper()
	if err := run(state, source); err != nil {
		t.Fatalf("%s: %v", source, err)
	}
	if got := state.Get(-1).String(); got != want {
		t.Errorf("%s: got %s, want %s", source, got, want)
	}
}

func TestAProtectedCallFollowsTheLatestContext(t *testing.T) {
	state := NewState(1 << 18)
	defer state.Close()
	for range 2 {
		ctx, cancel := context.WithCancel(t.Context())
		state.SetContext(ctx)
		state.Register("stop", func(*lua.LState) int { cancel(); return 0 })
		wantResult(t, state, `return pcall(function() return "ran" end)`, "ran")
		err := run(state, `while true do pcall(pcall, function() stop() while true do end end) end`)
		if err == nil || !strings.Contains(err.Error(), context.Canceled.Error()) {
			t.Errorf("got %v", err)
		}
	}
}

func TestAListMayOutgrowTheArrayPart(t *testing.T) {
	defer func(before int) { lua.MaxArrayIndex = before }(lua.MaxArrayIndex)
	lua.MaxArrayIndex = 4
	state := NewState(1 << 18)
	defer state.Close()
	wantResult(t, state, `
		local t, last = {}
		for i = 1, 7 do t[#t + 1] = 8 - i end
		table.insert(t, 2, 9) table.remove(t, 1) table.sort(t)
		for i in ipairs(t) do last = i end
		return table.concat(t) .. " " .. last`, "1234569 7")
}

func TestGotoLeavesLocalsShared(t *testing.T) {
	state := NewState(1 << 18)
	defer state.Close()
	wantResult(t, state, `
		local sum, kept = 0, {}
		local function add(n) sum = sum + n end
		for i = 1, 4 do
			kept[i] = function() return i end
			if i == 2 then goto continue end
			add(i)
			::continue::
		end
		return sum .. " " .. kept[2]()`, "8 2")
}

func TestEachStateHasItsOwnRandomNumbers(t *testing.T) {
	first, second := NewState(1<<18), NewState(1<<18)
	defer first.Close()
	defer second.Close()
	wantResult(t, first, `math.randomseed(1) expected = math.random() math.randomseed(1) return true`, "true")
	wantResult(t, second, `math.randomseed(2) return math.random() < 1`, "true")
	wantResult(t, first, `return math.random() == expected`, "true")
}
