package hosting

import (
	"slices"

	"github.com/lamina-mmo/lamina/hostmap"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets/pb"
	"github.com/lamina-mmo/lamina/server/room/internal/lobby"
)

const (
	// maxPath is the most coordinates in an input that a host would read.
	maxPath = 32
	// maxParcel is twice a full snapshot.
	maxParcel = 2048
	// These are the bytes in a second from one guest and to it, so that neither side can flood
	// the other's link. A packet counts as leastBytes or more.
	maxSent, maxReceived, leastBytes = 16 << 10, 32 << 10, 160
)

// up takes a guest's packet to the host, under the name that its server vouches for.
func (p *play) up(t *user.Turn, from *lobby.Peer, up *pb.CLCL_HOSTED_UP_NOT) {
	g := p.guest(from)
	if g == nil || !g.entered || len(up.Command) > hostmap.MaxCommand || len(up.Input.GetPath()) > maxPath {
		return
	}
	// Made anew, so that a guest cannot load the host's link with fields that we do not know.
	stamped := &pb.CLCL_HOSTED_UP_NOT{Room: p.room.ID, Player: g.Player, Term: up.Term, Start: up.Start, Command: up.Command}
	if in := up.Input; in != nil {
		stamped.Input = &pb.CLGS_INPUT_NOT{View: in.View, Ack: in.Ack, Corrections: in.Corrections, Path: in.Path, Input: in.Input}
	}
	switch {
	case up.Term != p.term:
		p.room.Stream(t, &pb.GSCL_HOSTED_TERM_NOT{Room: p.room.ID, Term: p.term}, g.member)
	case p.host == nil:
		p.driver.Hear(t.Now(), stamped)
	case g.sent < maxSent:
		g.sent += max(stamped.SizeVT(), leastBytes)
		p.metrics.relayed.Inc()
		p.lobby.StreamTo(t, stamped, p.host.peer)
	}
}

func (p *play) down(t *user.Turn, from *lobby.Peer, down *pb.CLCL_HOSTED_DOWN_NOT) {
	oversized := func(parcel *pb.CLCL_HOSTED_DOWN_NOT_Parcel) bool { return parcel.SizeVT() > maxParcel }
	if !p.isHost(from, down.Term) || len(down.Parcels) > p.kind.Capacity || slices.ContainsFunc(down.Parcels, oversized) {
		p.metrics.refused.Inc()
		return
	}
	p.metrics.relayed.Add(float64(len(down.Parcels)))
	p.deliver(t, down.Parcels)
}

func (p *play) deliver(t *user.Turn, parcels []*pb.CLCL_HOSTED_DOWN_NOT_Parcel) {
	for _, parcel := range parcels {
		if g := p.guests[parcel.Player]; g != nil && g.entered && g.received < maxReceived {
			g.received += max(parcel.SizeVT(), leastBytes)
			parcel.Player = 0
			p.room.Stream(t, &pb.CLCL_HOSTED_DOWN_NOT{Parcels: []*pb.CLCL_HOSTED_DOWN_NOT_Parcel{parcel}}, g.member)
		}
	}
}
