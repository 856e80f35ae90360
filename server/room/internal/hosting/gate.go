package hosting

import (
	"time"

	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
	"github.com/lamina-mmo/lamina/server/room/internal/lobby"
)

// packTime is how long a gate waits for the host to give up an avatar. It outlasts a silent host.
const packTime = silenceTime + 500*time.Millisecond

// passGate runs on the player's own shard. From its first step the avatar is on no map, and
// the player's next entry puts it on that of whichever room the shard has for it by then.
// So there is never a second, whatever fails.
func (h *Hosting) passGate(t *user.Turn, req *pb.CLGS_HOSTED_GATE_REQ) (*pb.GSCL_HOSTED_GATE_ACK, error) {
	source := h.lobby.Current(t)
	if source == "" {
		return nil, errNotOnMap
	}
	packed, err := lobby.Ask(h.lobby, t, source, &clusterpb.GSGS_MAP_DEPART_REQ{Gate: req.Gate})
	if lobby.IsNoRoom(err) {
		return nil, errNotOnMap
	}
	if err != nil {
		return nil, err
	}
	t.Push(&pb.GSCL_HOSTED_PACKED_NOT{})
	packed.Avatar.Owner = t.Player() // so that the handover is never empty
	handover, err := packed.Avatar.MarshalVT()
	if err != nil {
		return nil, err
	}
	target, err := h.lobby.Match(t, packed.Kind, false, handover)
	return &pb.GSCL_HOSTED_GATE_ACK{Room: target}, err
}

// depart parks an avatar, and returns it once a checkpoint shows it parked in the gate.
func (p *play) depart(t *user.Turn, peer *lobby.Peer, req *clusterpb.GSGS_MAP_DEPART_REQ) (*clusterpb.GSGS_MAP_DEPART_ACK, error) {
	g := p.guest(peer)
	if g == nil || !g.entered {
		return nil, errNotOnMap
	}
	g.gates++
	if g.gates > maxGates {
		return nil, packets.Errorf(packets.RateLimited, "a guest can ask for %d gates a second", maxGates)
	}
	if !g.Parked {
		g.Parked, g.ParkedAt = true, p.version+1
		p.changed()
	}
	version := g.ParkedAt
	if !p.savedOrDismissed.Wait(t, packTime, func() bool { return p.host == nil || p.saved >= version }) {
		return nil, packets.Errorf(packets.Unavailable, "the host has not given up the avatar")
	}
	if p.guest(peer) != g || !g.Parked {
		return nil, errNotOnMap
	}
	if p.host == nil {
		p.checkpoint = p.driver.Checkpoint()
	}
	kind, avatar, err := p.kind.Pass(g.GSCL_HOST_ROSTER_NOT_Guest, p.checkpoint, req.Gate)
	return &clusterpb.GSGS_MAP_DEPART_ACK{Kind: kind, Avatar: avatar}, err
}
