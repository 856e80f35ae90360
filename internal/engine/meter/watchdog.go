package meter

import (
	"bytes"
	"runtime"
	"time"

	"github.com/rs/zerolog"
)

const (
	// stallChecks is how many checks in a row must find the loop in one place.
	// Counting checks, and not time, means that a pause of the whole process is no stall.
	stallChecks = 10
	// maxStackDump bounds the search through all stacks; each parked turn has one.
	maxStackDump = 64 << 20
)

// Watch logs once each time that the loop is blocked for limit, until stop is closed.
// It runs on a goroutine of its own.
func (w *Stopwatch) Watch(limit time.Duration, log zerolog.Logger, stop <-chan struct{}) {
	ticker := time.NewTicker(limit / stallChecks)
	defer ticker.Stop()
	var last int64
	for checks := 0; ; {
		select {
		case <-stop:
			return
		case <-ticker.C:
		}
		checks++
		if mark := w.mark.Load(); mark == 0 || mark != last {
			last, checks = mark, 0
		} else if checks == stallChecks {
			w.reportStall(mark, log.With().Stringer("limit", limit))
		}
	}
}

func (w *Stopwatch) reportStall(mark int64, with zerolog.Context) {
	// The counts come first, as the log may be what blocks.
	w.stalledAt.Store(mark)
	w.stalls.Add(1)
	if h := w.handler.Load(); h != nil {
		with = with.Str("turn", h.Name)
	}
	if p := w.player.Load(); p != nil {
		with = with.Int64("player", p.ID).Str("name", p.Name)
	}
	log := with.Logger()
	log.Error().Bytes("stack", blockingStack()).Msg("the user loop is blocked")
}

// blockingStack returns the stacks of the turns that are not parked, or else of the
// loops that are in a step. With one shard there is one of either.
func blockingStack() []byte {
	var turns, loops [][]byte
	for stack := range bytes.SplitSeq(allStacks(), []byte("\n\n")) {
		calls := func(method string) bool { return bytes.Contains(stack, []byte("internal/engine."+method+"(")) }
		if calls("(*Turn).run") && !calls("(*Turn).park") {
			turns = append(turns, stack)
		} else if calls("(*Shard).Step") {
			loops = append(loops, stack)
		}
	}
	if len(turns) == 0 {
		turns = loops
	}
	return bytes.Join(turns, []byte("\n\n"))
}

func allStacks() []byte {
	for size := 1 << 20; ; size *= 8 {
		dump := make([]byte, size)
		if n := runtime.Stack(dump, true); n < size || size >= maxStackDump {
			return dump[:n]
		}
	}
}
