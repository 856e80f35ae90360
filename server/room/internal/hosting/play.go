package hosting

import (
	"time"

	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/internal/replica/mapactor"
	"github.com/lamina-mmo/lamina/internal/replica/ticket"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
	"github.com/lamina-mmo/lamina/server/room/internal/lobby"
)

// These are how many a second a guest can ask for. Each entry costs the host a roster, and each gate a checkpoint.
const maxEntries, maxGates = 5, 2

// A play is one map, at its room's home. It always has a host: a client, or else the server.
type play struct {
	*Hosting
	room *lobby.Room
	kind *mapactor.Kind

	// version numbers the rosters. Seats and views take their numbers from it.
	version uint32
	guests  map[int64]*guest
	ticks   int

	term   uint32
	serial uint64          // that the term's entities count on from
	host   *host           // nil while the server hosts
	driver *mapactor.Actor // while it does

	checkpoint       mapactor.Checkpoint
	saved            uint32      // the version of the roster that the checkpoint was made under
	savedOrDismissed user.Signal // the host has sent a checkpoint, or is no longer the host

	// These hold how far it has come in finding a host.
	offer     *clusterpb.Volunteer
	offeredAt time.Time
	avoid     map[int64]time.Time // until when, by player

	usedKeys []*usedKey // of the latest claims
}

// A guest is a member of the room.
type guest struct {
	*pb.GSCL_HOST_ROSTER_NOT_Guest
	member *lobby.Member
	// It is on the roster only once its own server, which has one room for each player, has
	// let it enter. So a room that has taken it without that server's knowledge shows no avatar.
	entered bool
	// In this second: its entries, gates and claims, and the bytes relayed from it and to it.
	entries, gates, claims, sent, received int
}

func (h *Hosting) open(t *user.Turn, r *lobby.Room, k *mapactor.Kind) *play {
	// Short on the wire, and yet unlike the views of a room that a guest has just left.
	p := &play{Hosting: h, room: r, kind: k, version: t.Rand().Uint32N(8000), guests: map[int64]*guest{}, avoid: map[int64]time.Time{}}
	p.runHere(t)
	h.maps[r.ID] = p
	return p
}

func (p *play) Joined(_ *user.Turn, m *lobby.Member, again bool, handover []byte) {
	if again && len(handover) == 0 {
		return
	}
	g := &guest{GSCL_HOST_ROSTER_NOT_Guest: &pb.GSCL_HOST_ROSTER_NOT_Guest{Player: m.Player, Name: m.Name, Seat: p.version + 1}, member: m}
	if arrival := new(pb.MapEntity); len(handover) > 0 && arrival.UnmarshalVT(handover) == nil {
		g.Arrival = arrival
	}
	p.guests[m.Player] = g
	p.changed()
}

func (p *play) Left(_ *user.Turn, m *lobby.Member) {
	delete(p.guests, m.Player)
	p.changed()
}

func (p *play) Closed(t *user.Turn) {
	delete(p.maps, p.room.ID)
	p.reports.Changed = true
	if p.host != nil {
		p.dismiss(t, p.host.peer, p.term)
	}
}

func (p *play) Tick(t *user.Turn) {
	p.ticks++
	if p.ticks%int(time.Second/mapactor.TickTime) == 0 {
		for _, g := range p.guests {
			g.entries, g.gates, g.claims, g.sent, g.received = 0, 0, 0, 0, 0
		}
	}
	if p.host != nil {
		p.watchHost(t)
		return
	}
	parcels, claims := p.driver.Tick(t.Now())
	p.deliver(t, parcels)
	for _, claim := range claims {
		p.claim(t, claim)
	}
}

// changed makes a new version of the roster.
func (p *play) changed() {
	p.version++
	if p.host == nil {
		p.driver.Seat(p.roster())
	}
}

func (p *play) roster() *pb.GSCL_HOST_ROSTER_NOT {
	roster := &pb.GSCL_HOST_ROSTER_NOT{Room: p.room.ID, Term: p.term, Version: p.version, Serial: p.serial}
	for _, m := range p.room.Members() {
		if g := p.guests[m.Player]; g != nil && g.entered {
			roster.Guests = append(roster.Guests, g.GSCL_HOST_ROSTER_NOT_Guest)
		}
	}
	return roster
}

// guest returns the guest that a peer is, or nil.
func (p *play) guest(peer *lobby.Peer) *guest {
	if p.room.Member(peer) == nil {
		return nil
	}
	return p.guests[peer.Player]
}

func (p *play) enter(t *user.Turn, from *lobby.Peer, req *pb.CLGS_HOSTED_ENTER_REQ) (*pb.GSCL_HOSTED_ENTER_ACK, error) {
	g := p.guest(from)
	if g == nil {
		return nil, errNotOnMap
	}
	g.entries++
	if g.entries > maxEntries {
		return nil, packets.Errorf(packets.RateLimited, "a guest can enter %d times a second", maxEntries)
	}
	g.entered, g.Parked = true, false
	p.changed()
	ack := &pb.GSCL_HOSTED_ENTER_ACK{Room: p.room.ID, Term: p.term, Host: p.host.player(), Zone: p.kind.Zone()}
	ack.Zone.View, ack.Zone.Avatar = p.version, uint64(g.Player)
	if p.host != nil && req.Direct && p.host.Address != "" {
		ack.Address, ack.Certificate = p.host.Address, p.host.Certificate
		ack.Ticket = ticket.Seal(&pb.CLCL_HOSTED_TICKET_NOT{Room: p.room.ID, Term: p.term, Player: g.Player, View: p.version}, p.host.key, t.Now())
	}
	return ack, nil
}
