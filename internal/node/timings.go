package node

import (
	"strconv"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/lamina-mmo/lamina/internal/engine/meter"
	"github.com/lamina-mmo/lamina/layers/queue"
)

func (n *Node) measureQueues(outputs []*queue.Queue[*queue.Output]) {
	n.outputs = outputs
	n.calls.Measure(queue.Clock)
	n.messages.Measure(queue.Clock)
	for shard := range n.Arrivals {
		n.Arrivals[shard].Measure(queue.Clock)
		n.deliveries[shard].Measure(queue.Clock)
	}
	for _, output := range outputs {
		output.Measure(queue.Clock)
	}
}

// Queues returns the figures of each queue between the layers, by name. It does not need the loop.
func (n *Node) Queues() map[string]queue.Stats {
	pulse := n.shard.Pulse()
	queues := map[string]queue.Stats{
		"arrivals": together(n.Arrivals), "database": n.calls.Stats(), "results": pulse.Results,
		"letters": n.messages.Stats(), "deliveries": together(n.deliveries), "tasks": pulse.Tasks,
	}
	for loop, output := range n.outputs {
		queues["output-"+strconv.Itoa(loop)] = output.Stats()
	}
	return queues
}

func together[T any](shards []*queue.Queue[T]) (sum queue.Stats) {
	for _, q := range shards {
		sum.Merge(q.Stats())
	}
	return sum
}

// A family makes the series of one metric.
type family struct{ desc *prometheus.Desc }

func describe(name, help string, labels ...string) family {
	return family{prometheus.NewDesc("lamina_"+name, help, labels, nil)}
}

func (f family) gauge(value float64, labels ...string) prometheus.Metric {
	return prometheus.MustNewConstMetric(f.desc, prometheus.GaugeValue, value, labels...)
}

func (f family) counter(value float64, labels ...string) prometheus.Metric {
	return prometheus.MustNewConstMetric(f.desc, prometheus.CounterValue, value, labels...)
}

func (f family) histogram(h queue.Histogram, labels ...string) prometheus.Metric {
	buckets := map[float64]uint64{}
	for bound, count := range h.Buckets {
		buckets[bound.Seconds()] = count
	}
	return prometheus.MustNewConstHistogram(f.desc, h.Count, h.Sum.Seconds(), buckets, labels...)
}

var (
	queueDepth   = describe("queue_depth", "Items that wait between two layers.", "queue")
	queueOldest  = describe("queue_oldest_seconds", "How long the first item in a queue has waited so far.", "queue")
	queueWait    = describe("queue_wait_seconds", "How long the first item of each batch waited.", "queue")
	queueRefused = describe("queue_refused_total", "Items that found a queue full.", "queue")

	loopUp      = describe("user_loop_up", "1 if the user loop answered this scrape.")
	loopBusy    = describe("user_busy_seconds_total", "Time that the user loop has worked, on average over the shards.")
	loopStalls  = describe("user_stalls_total", "Times that the user loop was blocked for user.watchdog.")
	dbWorkers   = describe("db_workers", "Database workers, of which half are for calls that run alone.")
	linkDropped = describe("link_dropped_letters_total", "Messages that the link could not publish, or had no room to receive.")

	packetSeconds  = describe("packet_seconds", "Time from a packet's arrival to the end of its turn.", "packet")
	packetOutcomes = describe("packet_outcomes_total", "Packets by outcome: ok, or a refusal's code.", "packet", "outcome")
	handlerBusy    = describe("handler_busy_seconds_total", "Time that a handler has had the user loop.", "handler")
)

// collectAside gives the metrics that do not need the loop.
func (n *Node) collectAside(out chan<- prometheus.Metric) {
	for name, q := range n.Queues() {
		out <- queueDepth.gauge(float64(q.Depth), name)
		out <- queueOldest.gauge(q.Oldest.Seconds(), name)
		out <- queueWait.histogram(q.Waits, name)
		out <- queueRefused.counter(float64(q.Refused), name)
	}
	pulse := n.shard.Pulse()
	out <- loopBusy.counter(pulse.Busy.Seconds())
	out <- loopStalls.counter(float64(pulse.Stalls))
	out <- dbWorkers.gauge(float64(2 * n.settings.Database.Workers))
	out <- linkDropped.counter(float64(n.link.Dropped()))
}

func collectTiming(out chan<- prometheus.Metric, t *meter.Timing) {
	out <- handlerBusy.counter(t.OnLoop.Seconds(), t.Name)
	if !t.Packet {
		return
	}
	out <- packetSeconds.histogram(t.Latency, t.Name)
	out <- packetOutcomes.counter(float64(t.OK), t.Name, "ok")
	for code, count := range t.Refusals {
		out <- packetOutcomes.counter(float64(count), t.Name, code)
	}
}
