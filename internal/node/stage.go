package node

import (
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/rs/zerolog"

	"github.com/lamina-mmo/lamina/internal/base/settings"
	"github.com/lamina-mmo/lamina/internal/engine"
	"github.com/lamina-mmo/lamina/layers/queue"
)

// offloadPause is how often a stage looks whether offloaded work has ended.
const offloadPause = 200 * time.Microsecond

// A Stage runs nodes of one shard each on its caller's goroutine, under a fake clock and
// with seeded randomness. It stands in for their link, and they open no port.
type Stage struct {
	now   time.Time
	nodes []*staged
	added uint64 // seeds each node differently
}

type staged struct {
	*Node
	asked  *queue.Queue[*queue.Call] // by the user layer, and not yet passed on
	paused bool
}

// NewStage returns an empty stage whose clock reads now.
func NewStage(now time.Time) *Stage { return &Stage{now: now} }

// Now returns the stage's time.
func (st *Stage) Now() time.Time { return st.now }

// Add starts a node's database layer, and makes its user layer, which writes to outputs.
func (st *Stage) Add(ctx context.Context, role Role, s settings.Settings, log zerolog.Logger, outputs ...*queue.Queue[*queue.Output]) (*Node, *engine.Shard, error) {
	n := newNode(role, s, log)
	n.fakeClock = true
	if _, err := n.start(ctx, n.migrate, n.startDatabase, n.load); err != nil {
		return nil, nil, err
	}
	cfg := n.layerConfig(outputs, nil)
	cfg.Calls, cfg.Clock = queue.New[*queue.Call](s.Database.Queue), nil
	cfg.Rand = rand.New(rand.NewPCG(1, st.added))
	st.added++
	n.shard = engine.New(cfg, st.now)
	n.OnClose(n.shard.Close)
	n.deliveries[0].Put(queue.Delivery{Event: queue.Opened})
	st.nodes = append(st.nodes, &staged{Node: n, asked: cfg.Calls})
	return n, n.shard, nil
}

// Pause stops or restarts a node's time. Messages for it wait meanwhile.
func (st *Stage) Pause(n *Node, paused bool) { st.nodes[st.indexOf(n)].paused = paused }

// Remove closes a node. With goodbye it tells the others so, as at a clean stop.
func (st *Stage) Remove(n *Node, goodbye bool) {
	n.Close()
	if goodbye {
		st.carryMessages(n)
	}
	st.nodes = slices.Delete(st.nodes, st.indexOf(n), st.indexOf(n)+1)
}

func (st *Stage) indexOf(n *Node) int {
	return slices.IndexFunc(st.nodes, func(other *staged) bool { return other.Node == n })
}

func (st *Stage) running() []*staged {
	return slices.DeleteFunc(slices.Clone(st.nodes), func(n *staged) bool { return n.paused })
}

// Settle does all that can be done without time passing. It fails if ctx ends first.
func (st *Stage) Settle(ctx context.Context) error {
	for busy := true; busy; {
		if err := ctx.Err(); err != nil {
			return err
		}
		busy = false
		for _, n := range st.running() {
			n.shard.Step(st.now)
			called, mailed := n.runCalls(), st.carryMessages(n.Node)
			busy = busy || called || mailed
			if n.shard.Offloading() {
				busy = true
				time.Sleep(offloadPause)
			}
		}
	}
	return nil
}

// runCalls makes the calls one at a time, so that they commit in the same order on every run.
func (n *staged) runCalls() bool {
	calls := n.asked.Take()
	for _, call := range calls {
		reply, answered := call.Reply, queue.NewBell()
		call.Reply = queue.New[*queue.Call](1)
		call.Reply.OnReady(answered.Ring)
		n.calls.PutReserved(call)
		<-answered // the database layer answers each call, within its timeouts
		reply.PutReserved(call)
	}
	return len(calls) > 0
}

func (st *Stage) carryMessages(from *Node) bool {
	messages := from.messages.Take()
	for _, message := range messages {
		for _, to := range st.nodes {
			if to.Node != from && (message.To == queue.ToAll || message.To == to.role.ID) {
				to.deliveries[0].Put(queue.Delivery{Event: queue.Received, Data: message.Data})
			}
		}
	}
	return len(messages) > 0
}

// Leap moves the clock to the next timer, but not past limit. Tasks that repeat in less than
// stride do not count as timers. Call Settle next.
func (st *Stage) Leap(stride time.Duration, limit time.Time) {
	for _, n := range st.running() {
		limit = n.shard.Clock().NextAmong(stride, limit)
	}
	if limit.After(st.now) {
		st.now = limit
	}
}

// Close closes every node.
func (st *Stage) Close() {
	for _, n := range slices.Backward(st.nodes) {
		n.Close()
	}
}
