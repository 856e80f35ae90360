package member

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"

	"github.com/lamina-mmo/lamina/layers/user"
)

// A figure is a metric whose value the user layer's loop owns.
type figure struct {
	desc  *prometheus.Desc
	kind  prometheus.ValueType
	value func(user.Stats) float64
}

func gauge(name, help string, value func(user.Stats) int) figure {
	return figure{prometheus.NewDesc("lamina_"+name, help, nil, nil), prometheus.GaugeValue, func(s user.Stats) float64 { return float64(value(s)) }}
}

func counter(name, help string, value func(user.Stats) uint64) figure {
	return figure{prometheus.NewDesc("lamina_"+name, help, nil, nil), prometheus.CounterValue, func(s user.Stats) float64 { return float64(value(s)) }}
}

// Gauge adds a metric before Run. value is called on the user layer's loop.
func (m *Member) Gauge(name, help string, value func() int) {
	m.figures = append(m.figures, gauge(name, help, func(user.Stats) int { return value() }))
}

// Counter is Gauge for a count that only rises.
func (m *Member) Counter(name, help string, value func() uint64) {
	m.figures = append(m.figures, counter(name, help, func(user.Stats) uint64 { return value() }))
}

// QueueDepths returns how many items wait in each queue between the layers.
func (m *Member) QueueDepths() map[string]int {
	return map[string]int{
		"arrivals": m.Arrivals.Len(), "database": m.calls.Len(), "letters": m.letters.Len(), "deliveries": m.deliveries.Len(),
	}
}

func (m *Member) registerMetrics() {
	figures := append([]figure{
		gauge("players_online", "Players with a connection.", func(s user.Stats) int { return s.Online }),
		gauge("players_lingering", "Players whose connection has dropped.", func(s user.Stats) int { return s.Lingering }),
		gauge("guests", "Connections that have not logged in.", func(s user.Stats) int { return s.Guests }),
		gauge("turns_parked", "Turns that wait.", func(s user.Stats) int { return s.Parked }),
		gauge("servers", "Game servers that this member hears.", func(s user.Stats) int { return s.Servers }),
		counter("packets_total", "Packets from clients.", func(s user.Stats) uint64 { return s.Packets }),
		counter("logins_total", "Players loaded, for a LOGIN or a RESUME.", func(s user.Stats) uint64 { return s.Logins }),
		counter("resumes_total", "Connections given to a player that was still here.", func(s user.Stats) uint64 { return s.Resumes }),
		counter("shed_total", "Packets and calls that the user layer refused with BUSY.", func(s user.Stats) uint64 { return s.Shed }),
		counter("panics_total", "Panics in handlers.", func(s user.Stats) uint64 { return s.Panics }),
	}, m.figures...)
	depth := prometheus.NewDesc("lamina_queue_depth", "Items that wait between two layers.", []string{"queue"}, nil)

	m.Metrics.MustRegister(
		collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		prometheus.NewGaugeFunc(prometheus.GaugeOpts{
			Name: "lamina_peak_resident_memory_bytes", Help: "The most memory that the process has had resident.",
		}, peakResidentBytes),
		prometheus.CollectorFunc(func(out chan<- prometheus.Metric) {
			for name, n := range m.QueueDepths() {
				out <- prometheus.MustNewConstMetric(depth, prometheus.GaugeValue, float64(n), name)
			}
			for _, metric := range m.readFigures(figures) {
				out <- metric
			}
		}),
	)
}

// readFigures returns nothing if the loop does not answer.
func (m *Member) readFigures(figures []figure) []prometheus.Metric {
	ctx, cancel := context.WithTimeout(context.Background(), loopPatience)
	defer cancel()
	metrics, _ := user.Do(ctx, m.layer, func(*user.Turn) (metrics []prometheus.Metric, _ error) {
		stats := m.layer.Stats()
		for _, f := range figures {
			metrics = append(metrics, prometheus.MustNewConstMetric(f.desc, f.kind, f.value(stats)))
		}
		return metrics, nil
	})
	return metrics
}
