package clustertest

import (
	"github.com/lamina-mmo/lamina/hostmap"
	"github.com/lamina-mmo/lamina/internal/replica/mapactor"
	"github.com/lamina-mmo/lamina/packets/pb"
)

// HostMap has a player open a hosted map of some kind, enter it and become its host.
func HostMap(p *Player, kind string, atlas *hostmap.Atlas) (room string, term uint32) {
	p.t.Helper()
	room = Call(p, &pb.CLGS_ROOM_CREATE_REQ{Kind: kind}).Room.Id
	Call(p, &pb.CLGS_HOSTED_ENTER_REQ{})
	Call(p, &pb.CLGS_VOLUNTEER_REQ{Atlas: (*mapactor.Atlas)(atlas).Digest(), Capacity: 1})
	p.Send(&pb.CLGS_VOLUNTEER_PROBE_NOT{Nonce: Push[pb.GSCL_VOLUNTEER_PROBE_NOT](p).Nonce})
	return room, Call(p, &pb.CLGS_HOST_TAKE_REQ{Room: Push[pb.GSCL_HOST_OFFER_NOT](p).Room}).Roster.Term
}
