package meter

import (
	"sync/atomic"
	"time"

	"github.com/lamina-mmo/lamina/layers/queue"
)

// A Stopwatch times a loop. The end of one lap starts the next, so a run of a
// handler costs one reading of the clock, and includes decoding its packet.
type Stopwatch struct {
	Clock  func() time.Duration
	Mark   time.Duration // the latest reading
	StepAt time.Duration // the first reading of the current step

	// Other goroutines can read these, also while the loop is blocked.
	mark      atomic.Int64 // Mark, or 0 between steps
	handler   atomic.Pointer[Timing]
	player    atomic.Pointer[Player]
	busy      atomic.Int64
	stalls    atomic.Uint64
	stalledAt atomic.Int64 // the mark of the latest stall
}

// A Player is whom the watchdog names. It must not change once it has been given to [Stopwatch.Blame].
type Player struct {
	ID   int64
	Name string
}

// A Pulse is the state of a node's loops.
type Pulse struct {
	Busy    time.Duration // spent in steps that have ended, on average over the shards
	Stalls  uint64        // that the watchdog has logged
	Stalled bool          // the latest of them still lasts
	// Results and Tasks are the shards' own queues: from the database layer, and from other goroutines.
	Results, Tasks queue.Stats
}

// Lap returns the time since the last lap, and shows the watchdog that the loop moves.
func (w *Stopwatch) Lap() time.Duration {
	before := w.Mark
	w.Mark = w.Clock()
	w.mark.Store(int64(w.Mark))
	return w.Mark - before
}

// BeginStep starts timing a step of the loop.
func (w *Stopwatch) BeginStep() {
	w.Lap()
	w.StepAt = w.Mark
}

// EndStep notes that the loop is idle.
func (w *Stopwatch) EndStep() {
	w.busy.Add(int64(w.Clock() - w.StepAt))
	w.mark.Store(0)
}

// Blame names the handler and the player that have the loop. Either may be nil.
func (w *Stopwatch) Blame(handler *Timing, player *Player) {
	// An atomic load is far cheaper than a store.
	if w.handler.Load() != handler {
		w.handler.Store(handler)
	}
	if w.player.Load() != player {
		w.player.Store(player)
	}
}

// AddTo adds this loop's part to the pulse of a node with so many shards. Any goroutine may call it.
func (w *Stopwatch) AddTo(p *Pulse, shards int) {
	mark := w.mark.Load()
	p.Busy += time.Duration(w.busy.Load()) / time.Duration(shards)
	p.Stalls += w.stalls.Load()
	p.Stalled = p.Stalled || mark != 0 && mark == w.stalledAt.Load()
}
