package loadtest

import (
	"fmt"
	"strings"
)

// A WorldReport is what the robots saw of the world. The means are over the time of play.
type WorldReport struct {
	EntitiesInView     float64 `json:"entities_in_view"`
	SnapshotsPerSecond float64 `json:"snapshots_per_second"` // for one robot
	// BytesPerMove is the size of all snapshots' frames, headers included, over
	// the number of times that they moved an entity.
	BytesPerMove float64 `json:"bytes_per_move"`

	Kills      int64 `json:"kills"`
	Deaths     int64 `json:"deaths"`
	ViewsRight int   `json:"views_right"` // in the audit at the end
	// Refused counts lost races by operation and code. They are not in the report's Errors.
	Refused map[string]int64 `json:"refused"`

	Servers []WorldServer `json:"servers,omitempty"`
}

// A WorldServer is one server's work during play. Traffic is in bytes a second.
type WorldServer struct {
	Admin          string  `json:"admin"`
	TicksPerSecond float64 `json:"ticks_per_second"`
	TickMillis     float64 `json:"tick_ms"` // the mean
	ToClients      float64 `json:"to_clients"`
	FromClients    float64 `json:"from_clients"`
	ToServers      float64 `json:"to_servers"` // zone packets, without the link's own framing
	FromServers    float64 `json:"from_servers"`
}

// sightings are sums over snapshots, and over looks at the view.
type sightings struct{ snapshots, bytes, moved, looks, entities int64 }

func (s *sightings) add(more sightings) {
	s.snapshots += more.snapshots
	s.bytes += more.bytes
	s.moved += more.moved
	s.looks += more.looks
	s.entities += more.entities
}

func (w *WorldReport) describe(s sightings, robotSeconds float64) {
	w.EntitiesInView = float64(s.entities) / float64(max(s.looks, 1))
	w.SnapshotsPerSecond = float64(s.snapshots) / robotSeconds
	w.BytesPerMove = float64(s.bytes) / float64(max(s.moved, 1))
}

// worldUsage leaves out the nodes that have no world, or gave no figures.
func worldUsage(before, after []sample) (servers []WorldServer) {
	for i, last := range after {
		first := before[i]
		rate := func(name string) float64 { return last.rate(first, name) }
		ticks := rate("lamina_world_tick_seconds_count")
		if first.err != nil || last.err != nil || ticks <= 0 {
			continue
		}
		servers = append(servers, WorldServer{
			Admin: last.admin, TicksPerSecond: ticks, TickMillis: 1000 * rate("lamina_world_tick_seconds_sum") / ticks,
			ToClients: rate("lamina_network_sent_bytes_total"), FromClients: rate("lamina_network_received_bytes_total"),
			ToServers: rate("lamina_world_sync_sent_bytes_total"), FromServers: rate("lamina_world_sync_received_bytes_total"),
		})
	}
	return servers
}

func (w *WorldReport) summary() string {
	if w == nil {
		return ""
	}
	var text strings.Builder
	fmt.Fprintf(&text, "\nEach robot had %.1f entities in view, and %.1f snapshots a second, at %.2f bytes for each entity moved.\n",
		w.EntitiesInView, w.SnapshotsPerSecond, w.BytesPerMove)
	fmt.Fprintf(&text, "%d kills, %d deaths, and %d views right at the end. Races lost, and not counted as errors: %s.\n",
		w.Kills, w.Deaths, w.ViewsRight, listCounts(w.Refused))
	for _, s := range w.Servers {
		fmt.Fprintf(&text, "%s: %.1f ticks a second, of %.1f ms. kB/s out and in: clients %.0f and %.0f, servers %.0f and %.0f.\n",
			s.Admin, s.TicksPerSecond, s.TickMillis, s.ToClients/1e3, s.FromClients/1e3, s.ToServers/1e3, s.FromServers/1e3)
	}
	return text.String()
}
