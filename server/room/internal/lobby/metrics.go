package lobby

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// Metrics are those of all a server's shards.
type Metrics struct {
	rooms, members *prometheus.GaugeVec
	cutShort       *prometheus.CounterVec
}

// NewMetrics adds the metrics to r.
func NewMetrics(r prometheus.Registerer) *Metrics {
	gauge := func(name, help string) *prometheus.GaugeVec {
		return promauto.With(r).NewGaugeVec(prometheus.GaugeOpts{Name: name, Help: help}, []string{"kind"})
	}
	return &Metrics{
		rooms:   gauge("lamina_rooms", "Rooms that live on this server."),
		members: gauge("lamina_room_members", "Players and spectators in those rooms."),
		cutShort: promauto.With(r).NewCounterVec(prometheus.CounterOpts{
			Name: "lamina_rooms_cut_short_total", Help: "Rooms that a drain or a stop has ended before they had finished.",
		}, []string{"kind"}),
	}
}
