package jobs

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/lamina-mmo/lamina/internal/database/procs"
)

// Metrics are those of all a server's shards.
type Metrics struct {
	attempts     *prometheus.CounterVec
	failed, late *prometheus.GaugeVec
}

// NewMetrics adds the metrics to r.
func NewMetrics(r prometheus.Registerer) *Metrics {
	with := promauto.With(r)
	gauge := func(name, help string) *prometheus.GaugeVec {
		return with.NewGaugeVec(prometheus.GaugeOpts{Name: name, Help: help}, []string{"kind"})
	}
	return &Metrics{
		attempts: with.NewCounterVec(prometheus.CounterOpts{
			Name: "lamina_job_attempts_total", Help: "Attempts at jobs on this server, by outcome: done, retried or failed.",
		}, []string{"kind", "outcome"}),
		failed: gauge("lamina_jobs_failed", "Jobs in the whole cluster that are kept for an operator, counted up to 1,000."),
		late:   gauge("lamina_jobs_late_seconds", "How long the oldest job that is due has waited, in the whole cluster."),
	}
}

// add makes a kind's series start at 0, because a series that first appears at 1 hides that increase from a query.
func (m *Metrics) add(kind string) {
	for _, outcome := range []string{"done", "retried", "failed"} {
		m.attempts.WithLabelValues(kind, outcome)
	}
}

func (m *Metrics) polled(row procs.PollJobsRow) {
	m.failed.WithLabelValues(row.Kind).Set(float64(row.Failed))
	m.late.WithLabelValues(row.Kind).Set(max(0, -row.DueInSeconds))
}
