package world

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// metrics are those of all a server's shards.
type metrics struct {
	tickSeconds                     prometheus.Histogram
	entities, avatars, leading      prometheus.Gauge
	snapshots, snapshotBytes        prometheus.Counter
	syncBytesOut, syncBytesIn       prometheus.Counter
	refusedWrites, refusedMoves     prometheus.Counter
	skippedSnapshots, droppedEvents prometheus.Counter
	moves, failedMoves, cutShort    prometheus.Counter
	instances                       *prometheus.GaugeVec
}

func newMetrics(r prometheus.Registerer) *metrics {
	with := promauto.With(r)
	gauge := func(name, help string) prometheus.Gauge {
		return with.NewGauge(prometheus.GaugeOpts{Name: "lamina_world_" + name, Help: help})
	}
	counter := func(name, help string) prometheus.Counter {
		return with.NewCounter(prometheus.CounterOpts{Name: "lamina_world_" + name + "_total", Help: help})
	}
	return &metrics{
		tickSeconds: with.NewHistogram(prometheus.HistogramOpts{
			Name: "lamina_world_tick_seconds", Help: "Time to make one tick's snapshots.", Buckets: prometheus.ExponentialBuckets(0.00025, 2, 12),
		}),
		entities:      gauge("entities", "Entities in this server's copies of zones."),
		avatars:       gauge("avatars", "Avatars of this server's players."),
		leading:       gauge("zones", "Zones of which this server is the authority."),
		snapshots:     counter("snapshots", "Snapshots sent to clients."),
		snapshotBytes: counter("snapshot_bytes", "Bytes of entities in snapshots for clients."),
		syncBytesOut:  counter("sync_sent_bytes", "Bytes of zone packets sent to other servers."),
		syncBytesIn:   counter("sync_received_bytes", "Bytes of zone packets received from other servers."),
		refusedWrites: counter("refused_writes", "Clients' writes to variables that were not theirs to write."),
		refusedMoves:  counter("refused_moves", "Moves that were too fast, out of bounds or through a wall."),

		skippedSnapshots: counter("skipped_snapshots", "Snapshots that were left out because their zone was too crowded for one tick."),
		droppedEvents:    counter("dropped_events", "Events that were dropped because their zone had too many."),
		moves:            counter("moved_zones", "Zones that have come to this server with their entities."),
		failedMoves:      counter("failed_zone_moves", "Times that this server found a zone's entities not to have moved with it."),
		cutShort:         counter("instances_cut_short", "Instances that a drain had to close."),
		instances: with.NewGaugeVec(prometheus.GaugeOpts{
			Name: "lamina_world_instances", Help: "Instances and overflow copies that live on this server.",
		}, []string{"map"}),
	}
}
