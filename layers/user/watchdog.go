package user

import (
	"bytes"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/lamina-mmo/lamina/internal/engine/assembly"
)

const (
	// stallLooks is how many looks in a row must find the loop in one place.
	// Counting looks, and not time, means that a pause of the process is no stall.
	stallLooks = 10
	// maxStackDump bounds the search through all stacks; each parked turn has one.
	maxStackDump = 64 << 20
)

// A pulse is what other goroutines can see of the loop, also while it is blocked.
type pulse struct {
	mark    atomic.Int64 // the stopwatch's, or 0 between steps
	handler atomic.Pointer[handler]
	player  atomic.Pointer[assembly.Login]

	busy      atomic.Int64
	stalls    atomic.Uint64
	stalledAt atomic.Int64 // the mark of the latest stall
}

// blame names who has the loop. A load is far cheaper than a store.
func (p *pulse) blame(h *handler, of *player) {
	var who *assembly.Login
	if of != nil {
		who = of.badge
	}
	if p.handler.Load() != h {
		p.handler.Store(h)
	}
	if p.player.Load() != who {
		p.player.Store(who)
	}
}

// Pulse covers all shards. It does not need their loops, and any goroutine may call it.
func (l *Layer) Pulse() (all assembly.Pulse) {
	for _, shard := range l.shards {
		p := &shard.pulse
		mark := p.mark.Load()
		all.Busy += time.Duration(p.busy.Load()) / time.Duration(len(l.shards))
		all.Stalls += p.stalls.Load()
		all.Stalled = all.Stalled || mark != 0 && mark == p.stalledAt.Load()
		all.Results.Merge(shard.results.Stats())
		all.Tasks.Merge(shard.tasks.Stats())
	}
	return all
}

// watchdog reports each stall once, until stop is closed.
func (l *Layer) watchdog(stop <-chan struct{}) {
	ticker := time.NewTicker(l.cfg.Watchdog / stallLooks)
	defer ticker.Stop()
	var last int64
	for looks := 0; ; {
		select {
		case <-stop:
			return
		case <-ticker.C:
		}
		if mark := l.pulse.mark.Load(); mark == 0 || mark != last {
			last, looks = mark, 0
		} else if looks++; looks == stallLooks {
			l.reportStall(mark)
		}
	}
}

func (l *Layer) reportStall(mark int64) {
	// The counts come first, as the log may be what blocks.
	l.pulse.stalledAt.Store(mark)
	l.pulse.stalls.Add(1)
	with := l.cfg.Log.With().Stringer("limit", l.cfg.Watchdog)
	if h := l.pulse.handler.Load(); h != nil {
		with = with.Str("turn", h.info.Name)
	}
	if p := l.pulse.player.Load(); p != nil {
		with = with.Int64("player", p.Player).Str("name", p.Name)
	}
	log := with.Logger()
	log.Error().Bytes("stack", blockingStack()).Msg("the user loop is blocked")
}

// blockingStack returns the stacks of the turns that are not parked, or else of the
// loops that are in a step. With one shard there is one of either.
func blockingStack() []byte {
	var turns, loops [][]byte
	for stack := range bytes.SplitSeq(allStacks(), []byte("\n\n")) {
		calls := func(method string) bool { return bytes.Contains(stack, []byte("layers/user."+method+"(")) }
		if calls("(*Turn).run") && !calls("(*Turn).park") {
			turns = append(turns, stack)
		} else if calls("(*Layer).Step") {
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
