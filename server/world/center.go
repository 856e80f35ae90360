package world

import (
	"cmp"
	"slices"
	"time"

	"github.com/lamina-mmo/lamina/internal/engine"
	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/internal/node/reports"
	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/layers/user"
)

const (
	// offerTime is how long the center believes a shard's report of the zones that it can run.
	offerTime = 3 * time.Second
	// A zone's term is the leading center's term, followed by termCounterBits that count the zone's moves under that leader.
	// PostgreSQL gives each leader a higher term than the last, so zones' terms rise, and no two leaders give the same one.
	termCounterBits = 28
)

// A zoneAssigner is the center's half of the world. It makes one shard the authority of each zone.
// Nothing is stored: shards report the assignments that they know, so a new leader learns them.
type zoneAssigner struct {
	informed func(*user.Turn) bool
	assigned map[string]*clusterpb.Assignment // by zone; never changed in place
	offers   *reports.Table[map[string]bool]  // the zones that each shard can run
}

// RegisterCenter is for the code that assembles a center. informed reports whether
// that center has led for long enough to have heard from every server.
func RegisterCenter(center *engine.Shard, informed func(*user.Turn) bool) {
	r := builtin.Registry(center)
	a := &zoneAssigner{informed: informed, assigned: map[string]*clusterpb.Assignment{}, offers: reports.NewTable[map[string]bool](r, offerTime)}
	user.Serve(r, a.reported)
}

func (a *zoneAssigner) reported(t *user.Turn, req *clusterpb.GSCS_ZONES_REQ) (*clusterpb.CSGS_ZONES_ACK, error) {
	offered := map[string]bool{}
	for _, known := range req.Zones {
		offered[known.Zone] = true
		if old := a.assigned[known.Zone]; old == nil || known.Term > old.Term {
			a.assigned[known.Zone] = known
		}
	}
	a.offers.Put(req.Stamp, offered)
	shards := builtin.LiveShards(t)
	// Until every shard has reported, a zone may be running on one that we know nothing of.
	informed := a.informed(t) || !slices.ContainsFunc(shards, func(m user.Member) bool { return a.offers.Get(m.ID) == nil })
	ack := req.NewAck()
	for _, known := range req.Zones {
		if informed {
			a.place(t, known.Zone, shards)
		}
		ack.Zones = append(ack.Zones, a.assigned[known.Zone])
	}
	return ack, nil
}

// place moves a zone whose server is gone, or drains while another is active. It
// never moves one for balance alone, as a move starts the zone afresh.
func (a *zoneAssigner) place(t *user.Turn, zone string, shards []user.Member) {
	able := slices.DeleteFunc(slices.Clone(shards), func(m user.Member) bool { return !a.offers.Get(m.ID)[zone] })
	if slices.ContainsFunc(able, func(m user.Member) bool { return m.State == user.Active }) {
		able = slices.DeleteFunc(able, func(m user.Member) bool { return m.State != user.Active })
	}
	old, leaderTerm := a.assigned[zone], builtin.Turn(t).Shard().Cluster.Term()
	term := max(old.Term+1, leaderTerm<<termCounterBits)
	deposed := leaderTerm == 0 || term>>termCounterBits > leaderTerm // a later leader has placed the zone
	if deposed || len(able) == 0 || slices.ContainsFunc(able, func(m user.Member) bool { return m.ID == old.Server }) {
		return
	}
	onServer, onShard := map[string]int{}, map[string]int{}
	for _, other := range a.assigned {
		onServer[queue.NodeOf(other.Server)]++
		onShard[other.Server]++
	}
	best := slices.MinFunc(able, func(x, y user.Member) int {
		return cmp.Or(onShard[x.ID]-onShard[y.ID], onServer[queue.NodeOf(x.ID)]-onServer[queue.NodeOf(y.ID)])
	})
	a.assigned[zone] = &clusterpb.Assignment{Zone: zone, Server: best.ID, Term: term}
	t.Log().Info().Str("zone", zone).Str("server", best.ID).Msg("zone is placed")
}
