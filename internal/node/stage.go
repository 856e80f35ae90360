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

// A Stage runs members of one shard each on its caller's goroutine, under a fake clock and
// with seeded randomness. It stands in for their link, and they open no port.
type Stage struct {
	now     time.Time
	members []*staged
	added   uint64 // seeds each node differently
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

// Add starts a member's database layer, and makes its user layer, which writes to outputs.
func (st *Stage) Add(ctx context.Context, role Role, s settings.Settings, log zerolog.Logger, outputs ...*queue.Queue[*queue.Output]) (*Node, *engine.Shard, error) {
	m := newMember(role, s, log)
	m.fakeClock = true
	if _, err := m.start(ctx, m.migrate, m.startDatabase); err != nil {
		return nil, nil, err
	}
	cfg := m.layerConfig(outputs, nil)
	cfg.Calls, cfg.Clock = queue.New[*queue.Call](s.Database.Queue), nil
	cfg.Rand = rand.New(rand.NewPCG(1, st.added))
	st.added++
	m.layer = engine.New(cfg, st.now)
	m.OnClose(m.layer.Close)
	m.deliveries[0].Put(queue.Delivery{Event: queue.Opened})
	st.members = append(st.members, &staged{Node: m, asked: cfg.Calls})
	return m, m.layer, nil
}

// Pause stops or restarts a node's time. Messages for it wait meanwhile.
func (st *Stage) Pause(n *Node, paused bool) { st.members[st.indexOf(n)].paused = paused }

// Remove closes a node. With goodbye it tells the others so, as at a clean stop.
func (st *Stage) Remove(n *Node, goodbye bool) {
	n.Close()
	if goodbye {
		st.carryLetters(n)
	}
	st.members = slices.Delete(st.members, st.indexOf(n), st.indexOf(n)+1)
}

func (st *Stage) indexOf(n *Node) int {
	return slices.IndexFunc(st.members, func(m *staged) bool { return m.Node == n })
}

func (st *Stage) running() []*staged {
	return slices.DeleteFunc(slices.Clone(st.members), func(m *staged) bool { return m.paused })
}

// Settle does all that can be done without time passing. It fails if ctx ends first.
func (st *Stage) Settle(ctx context.Context) error {
	for busy := true; busy; {
		if err := ctx.Err(); err != nil {
			return err
		}
		busy = false
		for _, m := range st.running() {
			m.layer.Step(st.now)
			called, mailed := m.runCalls(), st.carryLetters(m.Node)
			busy = busy || called || mailed
			if m.layer.Offloading() {
				busy = true
				time.Sleep(offloadPause)
			}
		}
	}
	return nil
}

// runCalls makes the calls one at a time, so that they commit in the same order on every run.
func (m *staged) runCalls() bool {
	calls := m.asked.Take()
	for _, call := range calls {
		reply, answered := call.Reply, queue.NewBell()
		call.Reply = queue.New[*queue.Call](1)
		call.Reply.OnReady(answered.Ring)
		m.calls.PutReserved(call)
		<-answered // the database layer answers each call, within its timeouts
		reply.PutReserved(call)
	}
	return len(calls) > 0
}

func (st *Stage) carryLetters(from *Node) bool {
	letters := from.letters.Take()
	for _, letter := range letters {
		for _, to := range st.members {
			if to.Node != from && (letter.To == queue.ToAll || letter.To == to.role.ID) {
				to.deliveries[0].Put(queue.Delivery{Event: queue.Received, Data: letter.Data})
			}
		}
	}
	return len(letters) > 0
}

// Leap moves the clock to the next timer, but not past limit. Tasks that repeat in less than
// stride do not count as timers. Call Settle next.
func (st *Stage) Leap(stride time.Duration, limit time.Time) {
	for _, m := range st.running() {
		limit = m.layer.NextTimer(stride, limit)
	}
	if limit.After(st.now) {
		st.now = limit
	}
}

// Close closes every member.
func (st *Stage) Close() {
	for _, m := range slices.Backward(st.members) {
		m.Close()
	}
}
