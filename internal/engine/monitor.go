package engine

import (
	"cmp"
	"slices"
	"time"

	"github.com/lamina-mmo/lamina/internal/engine/meter"
	"github.com/lamina-mmo/lamina/internal/engine/sched"
	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/packets"
)

// timing returns h's figures. Chores are made anew for each run, and share them by name.
func (s *Shard) timing(h *Handler) *meter.Timing {
	if h.timing == nil {
		h.timing = s.timings.Handler(h.Info.Name, h.NewPacket != nil)
	}
	return h.timing
}

// takeLoop notes that t starts, or goes on after a wait.
func (t *Turn) takeLoop(event string) {
	s := t.shard
	var badge *meter.Player
	if t.player != nil {
		badge = t.player.badge
	}
	s.watch.Blame(s.timing(t.item.handler), badge)
	if t.item.arrived == 0 {
		t.item.arrived = s.watch.Mark
	}
	t.player.note(event, &t.item, "")
}

// yieldLoop charges t's handler for the time since takeLoop.
func (t *Turn) yieldLoop() *meter.Timing {
	timing, lap := t.item.handler.timing, t.shard.watch.Lap()
	timing.OnLoop += lap
	timing.Longest = max(timing.Longest, lap)
	return timing
}

// account notes how t has ended.
func (t *Turn) account(refusal *packets.Error) {
	timing, event, outcome := t.yieldLoop(), "answered", "ok"
	timing.Latency.Add(t.shard.watch.Mark - t.item.arrived)
	if refusal == nil {
		timing.OK++
	} else {
		outcome = refusal.Code
		timing.CountRefusal(outcome)
	}
	if t.item.seq == noSeq {
		event = "ended"
	}
	t.player.note(event, &t.item, outcome)
}

// turnedAway notes that a packet of the connection gets no turn.
func (c *connection) turnedAway(it *item, code string) {
	c.shard.timing(it.handler).CountRefusal(code)
	c.player.note("refused", it, code)
}

// Stats returns this shard's figures.
func (s *Shard) Stats() meter.Stats {
	stats := s.stats
	stats.Online, stats.Lingering = s.Players.online, s.Players.lingering
	stats.Anonymous = len(s.connections) - s.Players.online
	stats.Parked = s.sched.ParkedCount()
	s.Cluster.Describe(&stats)
	return stats
}

// NodeStats returns the figures of all the node's shards together.
func (t *Turn) NodeStats() meter.Stats {
	all := Gather(t, (*Shard).Stats)
	for _, stats := range all[1:] {
		all[0].Merge(stats)
	}
	return all[0]
}

// NodeTimings returns the timings of all the node's shards together.
func (t *Turn) NodeTimings() meter.Timings {
	sum := meter.NewTimings()
	Gather(t, func(s *Shard) any { // one shard after another, so they can share sum
		sum.Merge(s.timings)
		return nil
	})
	return sum
}

// Pulse covers all the node's shards. It does not need their loops, and any goroutine may call it.
func (s *Shard) Pulse() (all meter.Pulse) {
	for _, shard := range s.shards {
		shard.watch.AddTo(&all, len(s.shards))
		all.Results.Merge(shard.results.Stats())
		all.Tasks.Merge(shard.tasks.Stats())
	}
	return all
}

const forDatabase = "the database"

func describeWait(w sched.Wait) string {
	if w.What == forDatabase {
		return queue.CallName(w.Which) + "_REQ"
	}
	return cmp.Or(w.Which, w.What)
}

// A ParkedTurn is a turn that waits.
type ParkedTurn struct {
	Turn     string // its packet, or its work
	Player   string // empty if it has none
	WaitsFor string
	Waited   time.Duration
	Behind   int // turns in the same mailbox
}

// ParkedTurns returns the turns that wait on any of the node's shards, in no order.
func (t *Turn) ParkedTurns() []ParkedTurn {
	return slices.Concat(Gather(t, func(s *Shard) (parked []ParkedTurn) {
		for t, wait := range s.sched.Parked {
			p := ParkedTurn{Turn: t.item.handler.Info.Name, Player: t.Name(), WaitsFor: describeWait(wait), Waited: s.watch.Mark - wait.Since}
			if t.mailbox != nil {
				p.Behind = len(t.mailbox.items)
			}
			parked = append(parked, p)
		}
		return parked
	})...)
}
