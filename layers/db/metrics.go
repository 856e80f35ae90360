package db

import (
	"fmt"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/lamina-mmo/lamina/layers/queue"
)

type metrics struct {
	calls     *prometheus.CounterVec
	seconds   *prometheus.HistogramVec
	batchSize prometheus.Histogram
	alone     prometheus.Counter
	reruns    prometheus.Counter
	replays   prometheus.Counter
	pruned    prometheus.Counter
	busy      prometheus.Counter
	open      prometheus.Gauge
	queued    prometheus.GaugeFunc
	up        prometheus.Gauge
}

func newMetrics(calls *queue.Queue[*queue.Call]) *metrics {
	counter := func(name, help string) prometheus.Counter {
		return prometheus.NewCounter(prometheus.CounterOpts{Name: name, Help: help})
	}
	return &metrics{
		calls: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "lamina_db_calls_total", Help: "Calls answered, by outcome: ok, error, or a refusal's code.",
		}, []string{"packet", "outcome"}),
		seconds: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "lamina_db_call_seconds", Help: "Time from taking a call to answering it.",
			Buckets: prometheus.ExponentialBuckets(0.001, 3, 9),
		}, []string{"packet"}),
		batchSize: prometheus.NewHistogram(prometheus.HistogramOpts{
			Name: "lamina_db_batch_calls", Help: "Calls in each shared transaction.",
			Buckets: []float64{1, 2, 4, 8, 16, 32, maxBatch},
		}),
		alone:   counter("lamina_db_alone_total", "Transactions of one call that could not share a commit."),
		reruns:  counter("lamina_db_reruns_total", "Times that a call came back from a transaction unanswered."),
		replays: counter("lamina_db_replays_total", "Calls answered from an earlier call's receipt."),
		pruned:  counter("lamina_db_pruned_receipts_total", "Receipts that this process deleted."),
		busy:    counter("lamina_db_busy_seconds_total", "Time that workers have spent on batches, summed over them."),
		open:    prometheus.NewGauge(prometheus.GaugeOpts{Name: "lamina_db_open_calls", Help: "Calls taken and not yet answered."}),
		up:      prometheus.NewGauge(prometheus.GaugeOpts{Name: "lamina_db_up", Help: "1 while the database takes writes."}),
		queued: prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: "lamina_db_queued_calls", Help: "Calls not yet taken."},
			func() float64 { return float64(calls.Len()) }),
	}
}

func (m *metrics) all() []prometheus.Collector {
	return []prometheus.Collector{m.calls, m.seconds, m.batchSize, m.alone, m.reruns, m.replays, m.pruned, m.busy, m.open, m.queued, m.up}
}

// Describe and Collect make the metrics one collector, which is registered whole or not at all.
func (m *metrics) Describe(to chan<- *prometheus.Desc) {
	for _, c := range m.all() {
		c.Describe(to)
	}
}

func (m *metrics) Collect(to chan<- prometheus.Metric) {
	for _, c := range m.all() {
		c.Collect(to)
	}
}

func (m *metrics) register(with prometheus.Registerer) error {
	if with == nil {
		return nil
	}
	if err := with.Register(m); err != nil {
		return fmt.Errorf("registering metrics: %w", err)
	}
	return nil
}

func (m *metrics) unregister(from prometheus.Registerer) {
	if from != nil {
		from.Unregister(m)
	}
}
