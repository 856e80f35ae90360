package db

import (
	"fmt"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/lamina-mmo/lamina/layers/queue"
)

type metrics struct {
	all       *prometheus.Registry // makes them one collector, which is registered whole or not at all
	calls     *prometheus.CounterVec
	seconds   *prometheus.HistogramVec
	batchSize prometheus.Histogram
	alone     prometheus.Counter
	reruns    prometheus.Counter
	replays   prometheus.Counter
	pruned    prometheus.Counter
	busy      prometheus.Counter
	open      prometheus.Gauge
	up        prometheus.Gauge
}

func newMetrics(calls *queue.Queue[*queue.Call]) *metrics {
	all := prometheus.NewRegistry()
	with := promauto.With(all)
	with.NewGaugeFunc(prometheus.GaugeOpts{Name: "lamina_db_queued_calls", Help: "Calls not yet taken."},
		func() float64 { return float64(calls.Len()) })
	counter := func(name, help string) prometheus.Counter {
		return with.NewCounter(prometheus.CounterOpts{Name: name, Help: help})
	}
	return &metrics{
		all: all,
		calls: with.NewCounterVec(prometheus.CounterOpts{
			Name: "lamina_db_calls_total", Help: "Calls answered, by outcome: ok, error, or a refusal's code.",
		}, []string{"packet", "outcome"}),
		seconds: with.NewHistogramVec(prometheus.HistogramOpts{
			Name: "lamina_db_call_seconds", Help: "Time from taking a call to answering it.",
			Buckets: prometheus.ExponentialBuckets(0.001, 3, 9),
		}, []string{"packet"}),
		batchSize: with.NewHistogram(prometheus.HistogramOpts{
			Name: "lamina_db_batch_calls", Help: "Calls in each shared transaction.",
			Buckets: []float64{1, 2, 4, 8, 16, 32, maxBatch},
		}),
		alone:   counter("lamina_db_alone_total", "Transactions of one call that could not share a commit."),
		reruns:  counter("lamina_db_reruns_total", "Times that a call came back from a transaction unanswered."),
		replays: counter("lamina_db_replays_total", "Calls answered from an earlier call's receipt."),
		pruned:  counter("lamina_db_pruned_receipts_total", "Receipts that this process deleted."),
		busy:    counter("lamina_db_busy_seconds_total", "Time that workers have spent on batches, summed over them."),
		open:    with.NewGauge(prometheus.GaugeOpts{Name: "lamina_db_open_calls", Help: "Calls taken and not yet answered."}),
		up:      with.NewGauge(prometheus.GaugeOpts{Name: "lamina_db_up", Help: "1 while the database takes writes."}),
	}
}

func (m *metrics) register(with prometheus.Registerer) error {
	if with == nil {
		return nil
	}
	if err := with.Register(m.all); err != nil {
		return fmt.Errorf("registering metrics: %w", err)
	}
	return nil
}

func (m *metrics) unregister(from prometheus.Registerer) {
	if from != nil {
		from.Unregister(m.all)
	}
}
