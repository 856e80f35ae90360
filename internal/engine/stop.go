package engine

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/layers/queue"
)

// stopState is how far a shard has come in stopping.
type stopState struct {
	before  func(*Turn) error
	ready   int      // how many shards have finished before; only the first shard counts them
	closing bool     // players are being made to leave
	unsaved []string // those that left during the stop, with a save that failed for good
	cancel  func()   // ends Run
}

// BeforeStop sets a turn that begins a stop. Play goes on until it returns,
// and only then does StopTimeout start.
func (s *Shard) BeforeStop(fn func(*Turn) error) { s.stop.before = fn }

// Stop runs the turn given to BeforeStop. Once every shard's has ended, they refuse
// further logins, and have every player leave.
func (s *Shard) Stop() {
	s.stats.Stopping = true
	s.spawn("stop", func(t *Turn) error {
		defer s.Hand(s.First(), s.First().shardIsReady)
		if s.stop.before == nil {
			return nil
		}
		return s.stop.before(t)
	})
}

func (s *Shard) shardIsReady() {
	s.stop.ready++
	if s.stop.ready < len(s.shards) {
		return
	}
	for _, shard := range s.shards {
		s.Hand(shard, func() {
			shard.stop.closing = true
			for p := range shard.Players.all {
				p.leave(closeStopping)
			}
		})
	}
}

// Stopped reports whether a Stop has saved every player, and left no other node waiting.
func (s *Shard) Stopped() bool {
	return s.stop.closing && len(s.Players.all) == 0 && s.serving == 0 && s.exchanges.Flushed()
}

// Close abandons every shard's parked turns, and tells the cluster goodbye. No loop may be running.
func (s *Shard) Close() {
	for _, shard := range s.shards {
		shard.tasks.Close()
	}
	s.Cluster.Send(queue.ToAll, &clusterpb.Envelope{Kind: clusterpb.Envelope_GOODBYE})
	for _, shard := range s.shards {
		shard.out.flush(0)
		shard.sched.Close()
	}
}

// unsaved returns an error that names whatever a stop has not saved.
func (s *Shard) unsaved() error {
	var who []string
	for _, shard := range s.shards {
		who = append(who, shard.stop.unsaved...)
		for p := range maps.Keys(shard.Players.all) {
			who = append(who, p.String())
		}
	}
	if len(who) == 0 {
		return nil
	}
	slices.Sort(who)
	who = slices.Compact(who)
	return fmt.Errorf("stopped with %d unsaved: %s", len(who), strings.Join(who, ", "))
}
