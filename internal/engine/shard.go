// Package engine is the inside of the user layer. It turns clients' packets and other nodes'
// messages into turns, runs them, and keeps the promises about their writes and answers. Games see
// it through package layers/user, and the built-in features also through internal/node/builtin.
//
// One goroutine, the loop, owns everything in a [Shard]. A handler runs as a coroutine of the loop,
// so only the loop or one handler runs at any instant. A shard reaches sockets, the cluster and the
// database only through queues.
//
// The packages below this one hold the parts that need no turn: sched (coroutines and timers),
// cluster (nodes and messages), session (what a resume needs), writes (receipts' keys and outcomes),
// rate (limits by account) and meter (timings).
package engine

import (
	"math/rand/v2"
	"runtime"
	"time"

	"github.com/rs/zerolog"

	"github.com/lamina-mmo/lamina/internal/engine/cluster"
	"github.com/lamina-mmo/lamina/internal/engine/meter"
	"github.com/lamina-mmo/lamina/internal/engine/rate"
	"github.com/lamina-mmo/lamina/internal/engine/sched"
	"github.com/lamina-mmo/lamina/layers/queue"
)

// maxTasks bounds the work that other goroutines may queue with Do.
const maxTasks = 1024

// Config is a user layer's identity, limits and queues.
type Config struct {
	ID        string                     // this node's name in the cluster
	Center    bool                       // this node is a center, and has no players
	Addresses map[queue.Transport]string // what clients dial
	Build     string                     // what the cluster's listing says of this program

	GameSettings any // a pointer to the game's own struct, which nobody changes; nil if it has none

	Capacity       int           // the most players
	Mailbox        int           // the most requests that wait for one player
	RequestWait    time.Duration // how long requests may queue before new ones are refused; 0 is for ever
	DatabaseTime   time.Duration // how much of PostgreSQL's time one account may use in a second; 0 is no limit
	BytesPerSecond int           // how much a client may send, which also sets the limit on its answers; 0 is no limit
	OffloadTimeout time.Duration // how long a function given to Offload may run; 0 is no limit
	LoginTimeout   time.Duration // from HELLO to login
	Linger         time.Duration // how long a player outlasts its connection
	KeepFrames     time.Duration // how long answers and pushes are kept for a resume
	WriteBehind    time.Duration // how long SaveLater may wait
	RequestTimeout time.Duration // for other nodes to answer
	ActorsPerShard int           // the most live actors of one kind
	ActorIdleTime  time.Duration // how long an actor stays loaded without a message
	StopTimeout    time.Duration // for every player to be saved
	Watchdog       time.Duration // how long a handler may block Run before it is logged; 0 is for ever

	Arrivals   []*queue.Queue[queue.Arrival]  // from the network layer; there is a shard for each
	Outputs    []*queue.Queue[*queue.Output]  // to each of its loops
	Deliveries []*queue.Queue[queue.Delivery] // from the cluster link, by shard
	Messages   *queue.Queue[queue.Message]    // to the link
	Calls      *queue.Queue[*queue.Call]      // to the database layer

	// Clock times the work, for metrics and to tell overload. It is [queue.Clock], or
	// nil for all work to take no time.
	Clock func() time.Duration
	Rand  *rand.Rand
	Log   zerolog.Logger
}

// A Shard is one loop of a node's user layer, with its own features and players. A player's shard
// follows from its id, so every node knows where to ask. The first shard also does what a server
// has only one of: it greets new connections, counts the seats, and sends the heartbeat.
//
// Except for [Do] and [Shard.Pulse], call a shard before the loops start, or on its own loop.
type Shard struct {
	Cluster *cluster.Membership
	Players PlayerIndex
	Actors  Actors
	Jobs    Jobs
	Seats   *Seats // shared by the node's shards

	cfg      Config
	registry Registry
	shards   []*Shard
	index    int // among them

	bell       queue.Bell
	arrivals   *queue.Queue[queue.Arrival]
	deliveries *queue.Queue[queue.Delivery]
	results    *queue.Queue[*queue.Call]
	tasks      *queue.Queue[func()]

	clock   *sched.Clock
	sched   sched.Scheduler[*Turn]
	instant Turn // reused by the handlers that run at once
	watch   meter.Stopwatch
	timings meter.Timings
	stats   meter.Stats

	out         outputs
	connections map[queue.ConnID]*connection
	reading     reading
	strictUntil time.Duration // by Config.Clock, after an overload

	exchanges  *cluster.Exchanges
	served     *cluster.Served
	serving    int // turns that owe another turn an answer
	broadcasts broadcasts

	rates      *rate.Ledger
	costs      costs
	lastNumber int64 // see nextNumber
	randomKey  []byte
	flags      map[string]any
	data       *Data
	starting   bool          // see HoldStart
	closed     chan struct{} // by Close
	stop       stopState
}

// New returns the first shard of a user layer whose clock reads now. Register the same
// features with each shard, and then call Run, or Step on each.
func New(cfg Config, now time.Time) *Shard {
	if cfg.Clock == nil {
		cfg.Clock = func() time.Duration { return 0 }
	}
	shards, incarnation := make([]*Shard, len(cfg.Arrivals)), cfg.Rand.Uint64()
	seats := newSeats(shards)
	for i := range shards {
		shards[i] = newShard(cfg, shards, i, now)
		shards[i].Seats = seats
		shards[i].joinCluster(incarnation)
	}
	return shards[0]
}

func newShard(cfg Config, shards []*Shard, index int, now time.Time) *Shard {
	var seed [32]byte
	for i := range seed {
		seed[i] = byte(cfg.Rand.Uint32())
	}
	cfg.Rand = rand.New(rand.NewChaCha8(seed))
	s := &Shard{
		cfg:         cfg,
		shards:      shards,
		index:       index,
		closed:      make(chan struct{}),
		arrivals:    cfg.Arrivals[index],
		deliveries:  cfg.Deliveries[index],
		bell:        queue.NewBell(),
		results:     queue.New[*queue.Call](0), // each call has room reserved
		tasks:       queue.New[func()](maxTasks),
		clock:       sched.NewClock(now),
		watch:       meter.Stopwatch{Clock: cfg.Clock},
		timings:     meter.NewTimings(),
		out:         outputs{queues: cfg.Outputs, pending: make([]output, len(cfg.Outputs))},
		connections: map[queue.ConnID]*connection{},
		lastNumber:  cfg.Rand.Int64N(1 << 62), // far from every other shard's
	}
	s.registry.shard, s.broadcasts.shard = s, s
	s.sched = sched.Scheduler[*Turn]{Run: (*Turn).run, Ended: (*Turn).ended, Refill: s.refill}
	s.Players.init(s)
	s.Actors = Actors{shard: s, kinds: map[string]*ActorKind{}, redeliveries: map[cluster.ActorID]*redelivery{}}
	s.limitCosts()
	s.results.Measure(cfg.Clock)
	s.tasks.Measure(cfg.Clock)
	s.results.OnReady(s.bell.Ring)
	s.tasks.OnReady(s.bell.Ring)
	s.arrivals.OnReady(s.bell.Ring)
	s.deliveries.OnReady(s.bell.Ring)
	s.registry.addKeepAlive()
	return s
}

// Registry returns what features register with.
func (s *Shard) Registry() *Registry { return &s.registry }

// NodeID returns this node's name in the cluster.
func (s *Shard) NodeID() string { return s.cfg.ID }

// ID returns this shard's id. On a server with one shard, that is the server's id.
func (s *Shard) ID() string { return s.Cluster.Shard() }

// Shards returns this node's shards, the first at 0.
func (s *Shard) Shards() []*Shard { return s.shards }

// First returns this node's first shard.
func (s *Shard) First() *Shard { return s.shards[0] }

// Clock returns the shard's time and timers.
func (s *Shard) Clock() *sched.Clock { return s.clock }

// PreciseNow returns the clock's time, plus the time that the current step has taken so far.
func (s *Shard) PreciseNow() time.Time { return s.clock.Now().Add(s.watch.Mark - s.watch.StepAt) }

// Stopwatch returns the real time since some fixed moment, for work that has to limit its own time. Under a fake clock it stands still.
func (s *Shard) Stopwatch() time.Duration { return s.watch.Clock() }

// Rand returns a source for ids. Unlike [Turn.Rand], it does not repeat its numbers for a resent request.
func (s *Shard) Rand() *rand.Rand { return s.cfg.Rand }

// Log returns the logger for what happens outside any turn.
func (s *Shard) Log() *zerolog.Logger { return &s.cfg.Log }

// Step does all the work that is queued or due at now, and returns when the
// next timer is due. It reads no clock but Config.Clock.
func (s *Shard) Step(now time.Time) (next time.Time) {
	s.clock.Set(now)
	s.watch.BeginStep()
	defer s.watch.EndStep()
	s.out.flushedAt = s.watch.Mark
	for _, call := range s.results.Take() {
		call.Waiter.(*Turn).wake()
	}
	s.sched.RunReady()
	for _, delivery := range takeUnless(s.starting, s.deliveries) {
		if e := s.Cluster.Receive(delivery); e != nil {
			s.open(e)
		}
		s.runAfterOwnWork()
	}
	// Taken in this order, a connection that another shard passes on is always expected.
	tasks, arrivals := s.tasks.Take(), takeUnless(s.starting, s.arrivals)
	for i := range arrivals {
		s.arrived(&arrivals[i])
		if s.watch.Mark-s.out.flushedAt > flushTime {
			s.out.flush(s.watch.Mark)
			runtime.Gosched() // with every core busy, the network loops would wait for theirs
		}
	}
	for _, task := range tasks {
		task()
		s.runAfterOwnWork()
	}
	if !s.clock.Next().After(now) {
		s.out.flush(s.watch.Mark) // Answers should not wait for a timer's work, such as a crowded zone's snapshots.
	}
	for s.clock.FireNext() {
		s.runAfterOwnWork()
	}
	if s.stop.closing {
		s.advanceStop()
	}
	s.watch.Blame(nil, nil)
	s.out.flush(s.watch.Mark)
	return s.clock.Next()
}

// runAfterOwnWork ends a stretch of work that no handler is to blame for, and runs the turns that it has made ready.
func (s *Shard) runAfterOwnWork() {
	s.watch.Blame(nil, nil)
	s.watch.Lap()
	s.sched.RunReady()
}

// refill looks for more work while no turn is ready: first the shard's messages to itself, and then the
// next frame of the read in hand. It reports false if there is none.
func (s *Shard) refill() bool {
	messages := s.Cluster.TakeLocal()
	for _, e := range messages {
		s.open(e)
	}
	return len(messages) > 0 || s.reading.next()
}
