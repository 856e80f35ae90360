package hosting

import (
	"crypto/sha256"
	"maps"
	"math"
	"net/netip"
	"slices"
	"time"

	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
	"github.com/lamina-mmo/lamina/server/room/internal/lobby"
)

const (
	maxCapacity = 8
	// maxVolunteers and maxWishes keep a shard's report to the center small.
	maxVolunteers = 1000
	maxWishes     = 64
	reportPause   = 500 * time.Millisecond
	// A volunteer is probed more slowly than a member once its link is known, as it may wait for hours.
	settleTime, probePause = 2 * time.Second, 2 * time.Second
	// offerTime is how long a volunteer has to take a map, and declineTime how long it is passed over if it does not.
	offerTime, declineTime = time.Second, 5 * time.Second
)

// A volunteer is one of this shard's players, whose client is willing to host.
type volunteer struct {
	*clusterpb.Volunteer
	peer            *lobby.Peer
	link            lobby.Link
	since, probedAt time.Time
}

func (h *Hosting) volunteer(t *user.Turn, req *pb.CLGS_VOLUNTEER_REQ) (*pb.GSCL_VOLUNTEER_ACK, error) {
	switch {
	case req.Capacity == 0:
		return req.NewAck(), h.withdraw(nil, t)
	case req.Capacity > maxCapacity:
		return nil, packets.Errorf(packets.BadRequest, "a client hosts at most %d maps", maxCapacity)
	case req.Atlas != h.digest:
		return nil, packets.Errorf(packets.VersionMismatch, "the client has other maps or classes than the server")
	case req.Port > math.MaxUint16 || req.Port != 0 && len(req.Certificate) != sha256.Size:
		return nil, packets.Errorf(packets.BadRequest, "direct connections need a TCP port, and the SHA-256 of a certificate")
	case len(h.volunteers) >= maxVolunteers && h.volunteers[t.Player()] == nil:
		return nil, packets.Errorf(packets.Busy, "the server has volunteers enough")
	}
	v := h.volunteers[t.Player()]
	if v == nil {
		v = &volunteer{since: t.Now()}
		h.volunteers[t.Player()] = v
	}
	v.Volunteer, v.peer = &clusterpb.Volunteer{Player: t.Player(), Capacity: req.Capacity, Atlas: req.Atlas}, h.lobby.Peer(t)
	// The address is the one that we see, so a host cannot send its guests to somebody else's.
	if req.Port != 0 && t.Addr().IsValid() {
		v.Address, v.Certificate = netip.AddrPortFrom(t.Addr(), uint16(req.Port)).String(), req.Certificate
	}
	return req.NewAck(), nil
}

func (h *Hosting) withdraw(_ *struct{}, t *user.Turn) error {
	if v := h.volunteers[t.Player()]; v != nil && v.peer.Epoch <= h.lobby.Peer(t).Epoch {
		delete(h.volunteers, t.Player())
		h.reports.Changed = true
	}
	return nil
}

func (h *Hosting) echoed(_ *struct{}, t *user.Turn, echo *pb.CLGS_VOLUNTEER_PROBE_NOT) error {
	if v := h.volunteers[t.Player()]; v != nil {
		h.reports.Changed = h.reports.Changed || v.link.HeardAt.IsZero()
		v.link.Echo(t, echo.Nonce)
	}
	return nil
}

// recruit tells the center of our volunteers, and asks it for hosts for the maps that we run.
func (h *Hosting) recruit(t *user.Turn) error {
	h.probe(t)
	if !h.reports.Due(t, reportPause, len(h.volunteers)+len(h.maps) == 0) {
		return nil
	}
	ack, err := user.Ask(t, builtin.Center().Within(reportPause), h.report(t))
	for _, pick := range ack.GetPicks() {
		if p := h.maps[pick.Room]; p != nil && p.host == nil {
			p.offer, p.offeredAt = pick.Volunteer, t.Now()
			user.Notify(t, user.Player(p.offer.Player).Within(offerTime), &pb.GSCL_HOST_OFFER_NOT{Room: pick.Room})
		}
	}
	return err
}

func (h *Hosting) probe(t *user.Turn) {
	for player, v := range h.volunteers {
		if t.Now().Sub(v.since) > settleTime && t.Now().Sub(v.probedAt) < probePause {
			continue
		}
		if nonce := v.link.Probe(t); nonce != 0 {
			v.probedAt = t.Now()
			h.lobby.Shard.Players.Stream(player, &pb.GSCL_VOLUNTEER_PROBE_NOT{Nonce: nonce})
		}
	}
}

func (h *Hosting) report(t *user.Turn) *clusterpb.GSCS_HOSTS_REQ {
	req := &clusterpb.GSCS_HOSTS_REQ{Stamp: h.reports.Stamp(t), Atlas: h.digest}
	for player, v := range h.volunteers {
		if session, _ := h.lobby.Shard.Players.Get(player); session.Connected && t.Now().Sub(v.link.HeardAt) < 2*probePause+probePause/2 {
			v.CostNs, v.UptimeNs = int64(v.link.Cost()), int64(t.Now().Sub(v.since))
			req.Volunteers = append(req.Volunteers, v.Volunteer)
		}
	}
	for _, p := range h.maps {
		if p.offer != nil && t.Now().Sub(p.offeredAt) >= offerTime {
			p.avoid[p.offer.Player], p.offer = t.Now().Add(declineTime), nil
		}
		maps.DeleteFunc(p.avoid, func(_ int64, until time.Time) bool { return t.Now().After(until) })
		switch {
		case p.host != nil:
			req.Hosts = append(req.Hosts, p.host.Player)
		case p.offer != nil:
			req.Hosts = append(req.Hosts, p.offer.Player)
		case len(req.Wishes) < maxWishes: // Go ranges over h.maps in a random order, so no room is always left out
			req.Wishes = append(req.Wishes, &clusterpb.GSCS_HOSTS_REQ_Wish{Room: p.room.ID, Avoid: slices.Collect(maps.Keys(p.avoid))})
		}
	}
	return req
}
