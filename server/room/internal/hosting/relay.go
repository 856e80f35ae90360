package hosting

import (
	"github.com/lamina-mmo/lamina/internal/replica/mapactor"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets/pb"
	"github.com/lamina-mmo/lamina/server/room/internal/lobby"
)

const (
	// maxPath is the most coordinates in an input that a host would read.
	maxPath = 32
	// These are the bytes in a second from one guest and to it, so that neither side can flood
	// the other's link. A packet counts as leastBytes or more.
	maxSent, maxReceived, leastBytes = 16 << 10, 32 << 10, 160
)

// up takes a guest's packet to the host, under the name that its server vouches for.
func (p *play) up(t *user.Turn, from *lobby.Peer, up *pb.CLCL_HOSTED_UP_NOT) {
	g := p.guest(from)
	if g == nil || !g.entered || len(up.Command) > mapactor.MaxCommand || len(up.Input.GetPath()) > maxPath {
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
	if !p.isHost(from, down.Term) || len(down.Parcels) > p.kind.Capacity {
		p.metrics.refused.Inc()
		return
	}
	p.metrics.relayed.Add(float64(len(down.Parcels)))
	p.deliver(t, down.Parcels)
}

func (p *play) deliver(t *user.Turn, parcels []*pb.CLCL_HOSTED_DOWN_NOT_Parcel) {
	for _, parcel := range parcels {
		switch g, size := p.guests[parcel.Player], parcel.SizeVT(); {
		case size > mapactor.MaxParcel:
			p.metrics.refused.Inc()
		case g != nil && g.entered && g.received < maxReceived:
			g.received += max(size, leastBytes)
			p.room.Stream(t, &pb.CLCL_HOSTED_DOWN_NOT{Parcels: []*pb.CLCL_HOSTED_DOWN_NOT_Parcel{repack(parcel)}}, g.member)
		}
	}
}

// repack copies what a guest reads of a parcel. A field that we do not know could be one
// that our decoder skips and a browser's fails on, which would end the guest's session.
func repack(parcel *pb.CLCL_HOSTED_DOWN_NOT_Parcel) *pb.CLCL_HOSTED_DOWN_NOT_Parcel {
	known := new(pb.CLCL_HOSTED_DOWN_NOT_Parcel)
	if s := parcel.Start; s != nil {
		known.Start = &pb.GSCL_ZONE_NOT{View: s.View, X: s.X, Y: s.Y}
	}
	if s := parcel.Snapshot; s != nil {
		known.Snapshot = &pb.GSCL_SNAPSHOT_NOT{View: s.View, Seq: s.Seq, Tick: s.Tick, Input: s.Input, Corrections: s.Corrections, Records: s.Records}
	}
	return known
}
