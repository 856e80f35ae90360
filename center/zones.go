package center

import (
	"cmp"
	"slices"
	"time"

	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/layers/user"
)

// offerTime is how long a server's report says which zones it can run.
const offerTime = 3 * time.Second

// zones gives each zone one shard of a server as its authority. Nothing is stored: servers
// report the assignments that they know, so a new leader learns them.
type zones struct {
	lease    *lease
	assigned map[string]*clusterpb.Assignment // never changed in place
	offers   map[string]offer                 // by server
}

type offer struct {
	at    time.Time
	zones map[string]bool
}

func newZones(lease *lease) *zones {
	return &zones{lease: lease, assigned: map[string]*clusterpb.Assignment{}, offers: map[string]offer{}}
}

func (z *zones) reported(t *user.Turn, req *clusterpb.GSCS_ZONES_REQ) (*clusterpb.CSGS_ZONES_ACK, error) {
	z.offers[req.Server] = offer{at: t.Now(), zones: map[string]bool{}}
	for _, known := range req.Zones {
		z.offers[req.Server].zones[known.Zone] = true
		if old := z.assigned[known.Zone]; old == nil || known.Term > old.Term {
			z.assigned[known.Zone] = known
		}
	}
	servers := liveShards(t)
	// Until all have reported, a zone may be running where we do not know of it.
	informed := z.lease.informed(t) || !slices.ContainsFunc(servers, func(m user.Member) bool { return !z.fresh(t, m.ID) })
	ack := &clusterpb.CSGS_ZONES_ACK{}
	for _, known := range req.Zones {
		if informed {
			z.place(t, known.Zone, servers)
		}
		ack.Zones = append(ack.Zones, z.assigned[known.Zone])
	}
	return ack, nil
}

// liveShards returns each shard of a live game server, as if it were a server.
func liveShards(t *user.Turn) (shards []user.Member) {
	for _, m := range user.Plan(t) {
		if !m.Center && m.State != user.Dead {
			for _, m.ID = range m.Shards {
				shards = append(shards, m)
			}
		}
	}
	return shards
}

func (z *zones) fresh(t *user.Turn, server string) bool {
	return t.Now().Sub(z.offers[server].at) < offerTime
}

// place moves a zone whose server is gone, or drains while another is active. It
// never moves one for balance alone, as a move starts the zone afresh.
func (z *zones) place(t *user.Turn, zone string, servers []user.Member) {
	able := slices.DeleteFunc(slices.Clone(servers), func(m user.Member) bool { return !z.fresh(t, m.ID) || !z.offers[m.ID].zones[zone] })
	if slices.ContainsFunc(able, func(m user.Member) bool { return m.State == user.Active }) {
		able = slices.DeleteFunc(able, func(m user.Member) bool { return m.State != user.Active })
	}
	old := z.assigned[zone]
	if len(able) == 0 || slices.ContainsFunc(able, func(m user.Member) bool { return m.ID == old.Server }) {
		return
	}
	onServer, onShard := map[string]int{}, map[string]int{}
	for _, a := range z.assigned {
		onServer[queue.NodeOf(a.Server)]++
		onShard[a.Server]++
	}
	best := slices.MinFunc(able, func(a, b user.Member) int {
		return cmp.Or(onShard[a.ID]-onShard[b.ID], onServer[queue.NodeOf(a.ID)]-onServer[queue.NodeOf(b.ID)])
	})
	// Counting from the clock keeps terms rising should every member forget at once.
	z.assigned[zone] = &clusterpb.Assignment{Zone: zone, Server: best.ID, Term: max(old.Term+1, t.Now().Unix())}
	t.Log().Info().Str("zone", zone).Str("server", best.ID).Msg("zone is placed")
}
