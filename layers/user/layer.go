// Package user is the layer that knows players. It runs game code, one turn at a
// time, and reaches sockets, the cluster and the database only through queues.
//
// One goroutine, the loop, owns everything in a shard. A handler runs as a coroutine
// of the loop, so only the loop or one handler runs at any instant, and game
// code needs no locks. A handler that waits, in [Await] for one, is parked
// while other players' turns go on.
//
// A game is given a [Registry], and its handlers a [Turn]. The [Layer] itself, and all that
// takes one, is for the code that assembles a server: a game cannot get one, and it may change.
package user

import (
	"container/list"
	"context"
	"math/rand/v2"
	"runtime"
	"time"

	"github.com/lamina-mmo/lamina/internal/engine/assembly"
	"github.com/lamina-mmo/lamina/layers/queue"
)

// maxTasks bounds the work that other goroutines may queue with Do.
const maxTasks = 1024

// A Layer is one shard of the user layer. Except for [Do] and [Layer.Pulse], all that
// takes one must be called before the loops start, or on its own.
type Layer struct {
	cfg      assembly.Config
	registry Registry
	shards   []*Layer
	index    int // among them

	bell       queue.Bell
	arrivals   *queue.Queue[queue.Arrival]
	deliveries *queue.Queue[queue.Delivery]
	results    *queue.Queue[*queue.Call]
	tasks      *queue.Queue[func()]

	started, now time.Time
	timers       timers
	scheduler
	watch     stopwatch
	pulse     pulse
	outputs   []output
	drafted   []byte
	flushedAt time.Duration // by Config.Clock
	cluster   cluster

	connections map[queue.ConnID]*connection
	reading     reading
	roll        roll
	seats       seats
	debtors     map[int64]debts // by player, including players who are not on this shard
	costs       costs
	lastNumber  int64 // see nextNumber
	randomKey   []byte
	flags       map[string]any
	stats       assembly.Stats
	strictUntil time.Duration // by Config.Clock, after an overload
	beforeStop  func(*Turn) error
	readyToStop int    // how many shards are ready; only the first shard counts them
	stopping    bool   // players are being made to leave
	conflict    error  // why this member cannot stay in the cluster
	cancel      func() // ends Run
}

// New returns the first shard of a layer whose clock reads now. Register the same
// features with each shard, and then call Run, or Step on each.
func New(cfg assembly.Config, now time.Time) *Layer {
	if cfg.Clock == nil {
		cfg.Clock = func() time.Duration { return 0 }
	}
	shards, incarnation := make([]*Layer, len(cfg.Arrivals)), cfg.Rand.Uint64()
	for i := range shards {
		shards[i] = newShard(cfg, shards, i, now)
		shards[i].startCluster(incarnation)
	}
	shards[0].seats = seats{taken: make([]int, len(shards)), held: map[int64]*timer{}, lingerers: map[*player]*list.Element{}}
	return shards[0]
}

func newShard(cfg assembly.Config, shards []*Layer, index int, now time.Time) *Layer {
	var seed [32]byte
	for i := range seed {
		seed[i] = byte(cfg.Rand.Uint32())
	}
	cfg.Rand = rand.New(rand.NewChaCha8(seed))
	l := &Layer{
		cfg:         cfg,
		shards:      shards,
		index:       index,
		arrivals:    cfg.Arrivals[index],
		deliveries:  cfg.Deliveries[index],
		bell:        queue.NewBell(),
		results:     queue.New[*queue.Call](0), // each call has room reserved
		tasks:       queue.New[func()](maxTasks),
		started:     now,
		now:         now,
		outputs:     make([]output, len(cfg.Outputs)),
		connections: map[queue.ConnID]*connection{},
		roll:        newRoll(),
		debtors:     map[int64]debts{},
		watch:       stopwatch{handlers: map[string]*assembly.Timing{}, procedures: map[string]*queue.Histogram{}},
	}
	l.registry.layer = l
	l.lastNumber = cfg.Rand.Int64N(1 << 62) // far from every other shard's
	l.limitCosts()
	l.results.Measure(cfg.Clock)
	l.tasks.Measure(cfg.Clock)
	l.results.OnReady(l.bell.Ring)
	l.tasks.OnReady(l.bell.Ring)
	l.arrivals.OnReady(l.bell.Ring)
	l.deliveries.OnReady(l.bell.Ring)
	l.handleHeartbeats()
	l.repeat(cfg.KeepFrames, l.ageFrames)
	l.repeat(recentAge, l.forgetPaidDebts)
	return l
}

// Registry returns what features register with.
func (l *Layer) Registry() *Registry { return &l.registry }

// ID returns this member's name in the cluster.
func (l *Layer) ID() string { return l.cfg.ID }

// Step does all the work that is queued or due at now, and returns when the
// next timer is due. It reads no clock but Config.Clock.
func (l *Layer) Step(now time.Time) (next time.Time) {
	l.now = now
	l.beginStep()
	defer l.endStep()
	for _, call := range l.results.Take() {
		l.wake(call.Waiter.(*Turn))
	}
	l.runReady()
	for _, delivery := range l.deliveries.Take() {
		l.delivered(delivery)
		l.ownLap()
		l.runReady()
	}
	// In this order, a guest that another shard hands over is always expected.
	tasks, arrivals := l.tasks.Take(), l.arrivals.Take()
	for i := range arrivals {
		if l.arrived(&arrivals[i]); l.watch.mark-l.flushedAt > flushTime {
			l.flushOutputs()
			runtime.Gosched() // with every core busy, the network loops would wait for theirs
		}
	}
	for _, task := range tasks {
		task()
		l.ownLap()
		l.runReady()
	}
	for l.timers.fireNext(now) {
		l.ownLap()
		l.runReady()
	}
	l.pulse.blame(nil, nil)
	l.flushOutputs()
	return l.timers.next()
}

// Do runs fn as a turn of no player, and waits for its result. It is the one
// way in for other goroutines. If ctx ends before the turn starts, fn is not run.
func Do[R any](ctx context.Context, l *Layer, fn func(*Turn) (R, error)) (R, error) {
	var result, none R
	done := make(chan error, 1)
	queued := l.tasks.Put(func() {
		l.spawn("task", func(t *Turn) error {
			err := errInternal // stands if fn panics
			defer func() { done <- err }()
			if ended := ctx.Err(); ended != nil {
				err = ended // the caller has given up, and may try again
				return nil
			}
			result, err = fn(t)
			return nil
		})
	})
	if !queued {
		return none, errTasksFull
	}
	select {
	case err := <-done:
		return result, err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}
