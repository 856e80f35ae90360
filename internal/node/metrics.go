package node

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"

	"github.com/lamina-mmo/lamina/internal/base/build"
	"github.com/lamina-mmo/lamina/internal/engine"
	"github.com/lamina-mmo/lamina/internal/engine/meter"
)

// A figure is a metric whose value the user layer's loop owns.
type figure struct {
	desc  *prometheus.Desc
	kind  prometheus.ValueType
	value func(meter.Stats) float64
}

func gauge(name, help string, value func(meter.Stats) int) figure {
	return figure{prometheus.NewDesc("lamina_"+name, help, nil, nil), prometheus.GaugeValue, func(s meter.Stats) float64 { return float64(value(s)) }}
}

func counter(name, help string, value func(meter.Stats) uint64) figure {
	return figure{prometheus.NewDesc("lamina_"+name, help, nil, nil), prometheus.CounterValue, func(s meter.Stats) float64 { return float64(value(s)) }}
}

// Gauge adds a metric before Run. value is called on the first shard's loop.
func (n *Node) Gauge(name, help string, value func() int) {
	n.figures = append(n.figures, gauge(name, help, func(meter.Stats) int { return value() }))
}

// QueueDepths returns how many items wait in each queue between the layers.
func (n *Node) QueueDepths() map[string]int {
	return map[string]int{
		"arrivals": together(n.Arrivals).Depth, "database": n.calls.Len(), "letters": n.messages.Len(), "deliveries": together(n.deliveries).Depth,
	}
}

func (n *Node) registerMetrics() {
	figures := append([]figure{
		gauge("players_online", "Players with a connection.", func(s meter.Stats) int { return s.Online }),
		gauge("players_lingering", "Players whose connection has dropped.", func(s meter.Stats) int { return s.Lingering }),
		gauge("guests", "Connections that have not logged in.", func(s meter.Stats) int { return s.Anonymous }),
		gauge("turns_parked", "Turns that wait.", func(s meter.Stats) int { return s.Parked }),
		gauge("servers", "Game servers that this node hears.", func(s meter.Stats) int { return s.Servers }),
		counter("packets_total", "Packets from clients.", func(s meter.Stats) uint64 { return s.Packets }),
		counter("logins_total", "Players loaded, for a LOGIN or a RESUME.", func(s meter.Stats) uint64 { return s.Logins }),
		counter("resumes_total", "Connections given to a player that was still here.", func(s meter.Stats) uint64 { return s.Resumes }),
		counter("shed_total", "Packets and calls that the user layer refused with BUSY.", func(s meter.Stats) uint64 { return s.Shed }),
		counter("panics_total", "Panics in handlers.", func(s meter.Stats) uint64 { return s.Panics }),
		counter("lost_saves_total", "Deferred writes and OnLeave saves that could not be stored.", func(s meter.Stats) uint64 { return s.LostSaves }),
		gauge("link_up", "1 while the cluster link is connected.", func(s meter.Stats) int { return oneIf(s.LinkUp) }),
		gauge("link_leader_heard", "1 while a leading center is heard, or is this node.", func(s meter.Stats) int { return oneIf(s.Leader) }),
		counter("link_reconnects_total", "Times that the link came up again.", func(s meter.Stats) uint64 { return max(s.Connects, 1) - 1 }),
		counter("link_retries_total", "Messages sent again for want of an answer.", func(s meter.Stats) uint64 { return s.Retries }),
		counter("link_unsent_letters_total", "Messages dropped as the link was down, or its queue full.", func(s meter.Stats) uint64 { return s.Unsent }),
		{
			describe("link_round_trip_seconds", "Of a request to the leading center, smoothed.").desc, prometheus.GaugeValue,
			func(s meter.Stats) float64 { return s.RoundTrip.Seconds() },
		},
	}, n.figures...)

	n.Metrics.MustRegister(
		prometheus.NewGaugeFunc(prometheus.GaugeOpts{
			Name: "lamina_build_info", Help: "Always 1. Its labels say which build this node runs.",
			ConstLabels: prometheus.Labels{"build": n.role.Build, "lamina": build.Framework()},
		}, func() float64 { return 1 }),
		collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		prometheus.NewGaugeFunc(prometheus.GaugeOpts{
			Name: "lamina_peak_resident_memory_bytes", Help: "The most memory that the process has had resident.",
		}, peakResidentBytes),
		unchecked(n.collectAside),
		unchecked(func(out chan<- prometheus.Metric) { n.collectFromLoop(out, figures) }),
	)
}

var dataInfo = describe("data_info", "Always 1. Its label is the version of the game's data that this server has.", "version")

// An unchecked collector describes nothing beforehand, as its series come and go.
type unchecked func(chan<- prometheus.Metric)

func (unchecked) Describe(chan<- *prometheus.Desc)       {}
func (c unchecked) Collect(out chan<- prometheus.Metric) { c(out) }

// collectFromLoop has the loop copy its numbers, and makes series of them elsewhere.
func (n *Node) collectFromLoop(out chan<- prometheus.Metric, figures []figure) {
	type reading struct {
		values  []float64
		timings meter.Timings
		actors  map[string]engine.ActorStats
		data    *engine.Data
	}
	read, err := AskLoop(context.Background(), n.shard, func(t *engine.Turn) reading {
		r, stats := reading{timings: t.NodeTimings(), actors: t.ActorStats(), data: t.Data()}, t.NodeStats()
		for _, f := range figures {
			r.values = append(r.values, f.value(stats))
		}
		return r
	})
	out <- loopUp.gauge(float64(oneIf(err == nil)))
	for i, value := range read.values {
		out <- prometheus.MustNewConstMetric(figures[i].desc, figures[i].kind, value)
	}
	collectActors(out, read.actors)
	if read.data != nil {
		out <- dataInfo.gauge(1, read.data.Version)
	}
	for _, timing := range read.timings.Handlers {
		collectTiming(out, timing)
	}
}

func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}
