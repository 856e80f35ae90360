package world

import (
	"cmp"
	"slices"
	"time"

	"github.com/lamina-mmo/lamina/internal/engine"
	"github.com/lamina-mmo/lamina/internal/engine/cluster"
	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/internal/node/reports"
	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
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
	accepted map[string]int64                 // by zone, the latest term that its authority has shown to know
	placedAt map[string]time.Time             // by zone, when this center has last moved it
	copies   directory
	heard    user.Signal // raised by each report
}

// RegisterCenter is for the code that assembles a center. informed reports whether
// that center has led for long enough to have heard from every server.
func RegisterCenter(center *engine.Shard, informed func(*user.Turn) bool) {
	r := builtin.Registry(center)
	a := &zoneAssigner{informed: informed, assigned: map[string]*clusterpb.Assignment{}, accepted: map[string]int64{}, placedAt: map[string]time.Time{}}
	a.copies = directory{offers: reports.NewTable[*offer](r, offerTime), listings: map[string]map[string]*listing{}}
	user.Serve(r, a.reported)
	user.Serve(r, func(t *user.Turn, req *clusterpb.GSCS_FIND_COPY_REQ) (*clusterpb.CSGS_FIND_COPY_ACK, error) {
		if !a.heard.Wait(t, offerTime, func() bool { return a.hasHeardAll(t) }) {
			return nil, packets.Errorf(packets.Unavailable, "the center has not heard from every server yet")
		}
		return a.copies.find(t, req)
	})
	r.Every(reportPause, a.copies.expire)
	r.Every(cluster.RecentAge, func(*user.Turn) error {
		a.copies.opened.Age()
		return nil
	})
}

// hasHeardAll reports whether every shard has reported. Until then, a zone may be running on one that we know nothing of.
func (a *zoneAssigner) hasHeardAll(t *user.Turn) bool {
	return a.informed(t) || !slices.ContainsFunc(builtin.LiveShards(t), func(m user.Member) bool { return a.copies.offers.Get(m.ID) == nil })
}

func (a *zoneAssigner) reported(t *user.Turn, req *clusterpb.GSCS_ZONES_REQ) (*clusterpb.CSGS_ZONES_ACK, error) {
	offered := map[string]bool{}
	for _, known := range req.Zones {
		offered[known.Zone] = true
		if old := a.assigned[known.Zone]; old == nil || known.Term > old.Term {
			a.assigned[known.Zone] = known
		}
		if known.Server == req.Stamp.GetShard() {
			a.accepted[known.Zone] = max(a.accepted[known.Zone], known.Term)
		}
	}
	for _, name := range req.Templates {
		offered[name] = true
	}
	if a.copies.offers.Put(req.Stamp, &offer{names: offered, copies: len(req.Copies), room: int(req.Room), at: t.Now()}) {
		a.copies.reported(t, req.Copies)
	}
	a.heard.Raise()
	shards, informed := builtin.LiveShards(t), a.hasHeardAll(t)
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
// never moves one for balance alone, as its requests wait during a move.
func (a *zoneAssigner) place(t *user.Turn, zone string, shards []user.Member) {
	able := slices.DeleteFunc(slices.Clone(shards), func(m user.Member) bool {
		o := a.copies.offers.Get(m.ID)
		return o == nil || !o.names[zone]
	})
	old, leaderTerm := a.assigned[zone], builtin.Turn(t).Shard().Cluster.Term()
	// A zone that is on its way to a server must arrive before it moves on, or its entities would stay behind.
	underWay := old.Previous != "" && a.accepted[zone] < old.Term
	if underWay && includes(able, old.Server) {
		return
	}
	if slices.ContainsFunc(able, func(m user.Member) bool { return m.State == user.Active }) {
		able = slices.DeleteFunc(able, func(m user.Member) bool { return m.State != user.Active })
	}
	term := max(old.Term+1, leaderTerm<<termCounterBits)
	deposed := leaderTerm == 0 || term>>termCounterBits > leaderTerm // a later leader has placed the zone
	if deposed || len(able) == 0 || includes(able, old.Server) {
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
	next := &clusterpb.Assignment{Zone: zone, Server: best.ID, Term: term}
	// A server that has gone soon after it got the zone may not have fetched the entities yet.
	leftBehind := underWay || !includes(shards, old.Server) && t.Now().Sub(a.placedAt[zone]) < handoverTime
	switch {
	case leftBehind && includes(shards, old.Previous) && best.ID != old.Previous:
		next.Previous, next.PreviousTerm = old.Previous, old.PreviousTerm
	case includes(shards, old.Server):
		next.Previous, next.PreviousTerm = old.Server, old.Term
	case best.ID == old.Previous: // It may not have heard of the move, and must take the zone back instead of counting as deposed.
		next.PreviousTerm = old.PreviousTerm
	}
	a.assigned[zone], a.placedAt[zone] = next, t.Now()
	t.Log().Info().Str("zone", zone).Str("server", best.ID).Msg("zone is placed")
}

func includes(shards []user.Member, id string) bool {
	return slices.ContainsFunc(shards, func(m user.Member) bool { return m.ID == id })
}
