package user

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/layers/queue"
)

// BeforeStop sets a turn that begins a stop. Play goes on until it returns,
// and only then does StopTimeout start.
func (l *Layer) BeforeStop(fn func(*Turn) error) { l.beforeStop = fn }

// Stop runs the turn given to BeforeStop. Once every shard's has ended, they refuse
// further logins, and have every player leave.
func (l *Layer) Stop() {
	l.stats.Stopping = true
	l.spawn("stop", func(t *Turn) error {
		defer l.Hand(l.First(), l.First().shardIsReady)
		if l.beforeStop == nil {
			return nil
		}
		return l.beforeStop(t)
	})
}

func (l *Layer) shardIsReady() {
	if l.readyToStop++; l.readyToStop < len(l.shards) {
		return
	}
	for _, shard := range l.shards {
		l.Hand(shard, func() {
			shard.stopping = true
			for p := range shard.roll.all {
				shard.leave(p, closeStopping)
			}
		})
	}
}

// Stopped reports whether a Stop has saved every player, and left no member waiting.
func (l *Layer) Stopped() bool {
	return l.stopping && len(l.roll.all) == 0 && l.cluster.serving == 0 && (l.cluster.sending == 0 || !l.cluster.up)
}

// Close abandons every shard's parked turns, and tells the cluster goodbye. No loop may be running.
func (l *Layer) Close() {
	for _, shard := range l.shards {
		shard.tasks.Close()
	}
	l.mail(queue.ToAll, &clusterpb.Envelope{Kind: clusterpb.Envelope_GOODBYE})
	for _, shard := range l.shards {
		shard.flushOutputs()
		shard.abandonTurns()
	}
}

// unsaved returns an error that names the players that a stop has not saved.
func (l *Layer) unsaved() error {
	var who []string
	for _, shard := range l.shards {
		for _, p := range slices.AppendSeq(shard.roll.unsaved, maps.Keys(shard.roll.all)) {
			who = append(who, fmt.Sprintf("%s (%d)", p.Name, p.Player))
		}
	}
	if len(who) == 0 {
		return nil
	}
	slices.Sort(who)
	who = slices.Compact(who)
	return fmt.Errorf("stopped with %d unsaved: %s", len(who), strings.Join(who, ", "))
}
