package interp

import (
	"context"
	"fmt"
	"runtime/metrics"
	"sync"
	"time"

	lua "github.com/yuin/gopher-lua"
)

// gopher-lua looks at its context only between instructions, so the library
// functions that can do unbounded work in one call are capped here.
const (
	maxString      = 4 << 20 // from rep, gsub and table.concat
	maxOutput      = 8 << 20 // of one chunk
	maxArrayIndex  = 1 << 20
	maxHeapGrowth  = 128 << 20
	maxCompletions = 200
	memoryInterval = 2 * time.Millisecond
)

var errMemory = fmt.Errorf("stopped for taking over %d MiB of memory; the session's globals are gone", maxHeapGrowth>>20)

func init() {
	// One assignment fills the array up to its index. The limit is process-wide.
	lua.MaxArrayIndex = maxArrayIndex
}

// newSandbox returns a state that reaches nothing outside itself. It has no
// coroutines, as each would keep the context of the chunk that made it.
func newSandbox() *lua.LState {
	state := lua.NewState(lua.Options{SkipOpenLibs: true, RegistryMaxSize: 1 << 18, RegistryGrowStep: 1 << 13})
	for _, open := range []lua.LGFunction{lua.OpenBase, lua.OpenString, lua.OpenTable, lua.OpenMath} {
		state.Push(state.NewFunction(open))
		state.Call(0, 0)
	}
	for _, name := range []string{
		"collectgarbage", "dofile", "load", "loadfile", "loadstring", "module", "require", "newproxy", "_printregs",
	} {
		state.SetGlobal(name, lua.LNil)
	}
	guard(state, "table", "concat", checkConcat)
	guard(state, "string", "rep", checkRep)
	guard(state, "string", "find", checkFind)
	guard(state, "string", "match", checkPattern)
	guard(state, "string", "gmatch", checkPattern) // gfind is the same function value
	guard(state, "string", "gsub", checkGsub)
	return state
}

// guard makes a library function check its arguments first. It changes the
// function in place, which keeps its upvalues and leaves no unguarded alias.
func guard(state *lua.LState, library, name string, check func(*lua.LState)) {
	function := state.GetField(state.GetGlobal(library), name).(*lua.LFunction)
	unguarded := function.GFunction
	function.GFunction = func(state *lua.LState) int {
		check(state)
		return unguarded(state)
	}
}

func checkSize(state *lua.LState, function string, size float64) {
	if size > maxString {
		state.RaiseError("%s: the result would be over the limit of %d MiB", function, maxString>>20)
	}
}

func checkRep(state *lua.LState) {
	checkSize(state, "string.rep", float64(len(state.CheckString(1)))*float64(state.CheckNumber(2)))
}

func checkConcat(state *lua.LState) {
	list, separator := state.CheckTable(1), state.OptString(2, "")
	size, last := -len(separator), min(list.Len(), state.OptInt(4, list.Len()))
	for i := max(1, state.OptInt(3, 1)); i <= last; i++ {
		size += len(lua.LVAsString(list.RawGetInt(i))) + len(separator)
	}
	checkSize(state, "table.concat", float64(size))
}

// watchMemory aborts a chunk under which the heap grows too far, until stop is
// called. Go cannot tell whose memory is whose, so it watches the whole process,
// and allows for the garbage that builds up before a collection.
func watchMemory(abort context.CancelCauseFunc) (stop func()) {
	samples := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}, {Name: "/gc/heap/goal:bytes"}}
	metrics.Read(samples)
	heap, goal := samples[0].Value.Uint64(), samples[1].Value.Uint64()
	limit := max(heap, min(goal, 2*heap)) + maxHeapGrowth

	done := make(chan struct{})
	var watching sync.WaitGroup
	watching.Go(func() {
		ticker := time.NewTicker(memoryInterval)
		defer ticker.Stop()
		for {
			select {
			case <-done:
				return
			case <-ticker.C:
			}
			if metrics.Read(samples[:1]); samples[0].Value.Uint64() > limit {
				abort(errMemory)
				return
			}
		}
	})
	return func() {
		close(done)
		watching.Wait()
	}
}
