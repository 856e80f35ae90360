package node

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/lamina-mmo/lamina/internal/engine"
	"github.com/lamina-mmo/lamina/internal/node/claims"
	"github.com/lamina-mmo/lamina/internal/node/jobs"
)

// StartSharedState connects each shard's actors and jobs to the database. Call it once the game has registered its own.
func (n *Node) StartSharedState() {
	metrics := jobs.NewMetrics(n.Metrics)
	for _, shard := range n.shard.Shards() {
		runner := jobs.Register(shard, claims.Register(shard).Lease, metrics, n.fakeClock)
		if shard == shard.First() {
			n.Jobs = runner
		}
	}
}

var (
	actorsLive    = describe("actors", "Actors that are live on this server.", "kind")
	actorsWaiting = describe("actor_messages_waiting", "Messages in their mailboxes.", "kind")
	actorLoads    = describe("actor_loads_total", "Actors that have been loaded.", "kind")
	actorUnloads  = describe("actor_unloads_total", "Actors that have left memory, by cause.", "kind", "cause")
)

func collectActors(out chan<- prometheus.Metric, kinds map[string]engine.ActorStats) {
	for kind, s := range kinds {
		out <- actorsLive.gauge(float64(s.Live), kind)
		out <- actorsWaiting.gauge(float64(s.Waiting), kind)
		out <- actorLoads.counter(float64(s.Loads), kind)
		for cause, n := range s.Unloads {
			out <- actorUnloads.counter(float64(n), kind, cause)
		}
	}
}
