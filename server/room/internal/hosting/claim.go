package hosting

import (
	"slices"

	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
	"github.com/lamina-mmo/lamina/server/room/internal/lobby"
)

const (
	// maxClaims is how many a second one guest can be named in, so that a host cannot fill its mailbox.
	maxClaims = 10
	// keptKeys is how many claims back a room knows a repeat.
	keptKeys       = 4096
	maxRewardBytes = 64
)

// A Claim is a host's statement that a player has earned something.
type Claim struct {
	// ID stands for the room and the claim's key. A room forgets keys after 4,096 more, so
	// store it under a unique index.
	ID int64
	// The server vouches for these. Host is a player, or 0 for the server.
	Room, Kind string
	Host       int64
	// These are whatever the host has said.
	Reward string
	Amount int64
}

// A usedKey is the key of a claim that has been admitted. unsure says that the claim may never have
// reached its player's server.
type usedKey struct {
	key    uint64
	unsure bool
}

var errClaimUnknown = packets.Errorf(packets.OutcomeUnknown, "the player's server has not answered, so the claim may or may not be paid")

// claimed answers a client's claim once the player's server has taken it. After a plain refusal its key is free again.
func (p *play) claimed(t *user.Turn, from *lobby.Peer, req *pb.CLGS_HOST_CLAIM_REQ) (*pb.GSCL_HOST_CLAIM_ACK, error) {
	if !p.isHost(from, req.Term) {
		p.metrics.refused.Inc()
		return nil, errNotHost
	}
	if used := p.used(req.Key); used != nil {
		if used.unsure {
			return nil, errClaimUnknown
		}
		return req.NewAck(), nil
	}
	notice, err := p.admitClaim(req)
	if err != nil {
		return nil, err
	}
	used := p.use(req.Key)
	used.unsure = true
	ack, err := user.Ask(t, user.Player(req.Player), &clusterpb.GSGS_MAP_OFFER_CLAIM_REQ{Claim: notice})
	switch {
	case err == nil && ack.Refusal == "":
		used.unsure = false
		return req.NewAck(), nil
	case err == nil:
		err = packets.Errorf(packets.Unavailable, "%s", ack.Refusal)
	case packets.CodeOf(err) != packets.NotFound:
		return nil, errClaimUnknown
	}
	p.usedKeys = slices.DeleteFunc(p.usedKeys, func(other *usedKey) bool { return other == used })
	return nil, err
}

// claim passes on a claim from a map that the server runs. A refusal is only counted, because the
// map's logic could not act on it.
func (p *play) claim(t *user.Turn, req *pb.CLGS_HOST_CLAIM_REQ) {
	if p.used(req.Key) != nil {
		return
	}
	if notice, err := p.admitClaim(req); err == nil {
		p.use(req.Key)
		user.Notify(t, user.Player(req.Player), notice)
	}
}

// admitClaim checks a claim, counts it against its guest, and returns what to tell that guest's server.
func (p *play) admitClaim(req *pb.CLGS_HOST_CLAIM_REQ) (_ *clusterpb.GSGS_MAP_CLAIM_NOT, err error) {
	switch g := p.guests[req.Player]; {
	case g == nil || !g.entered:
		err = packets.Errorf(packets.NotFound, "that player is not on the map")
	case len(req.Reward) > maxRewardBytes:
		err = packets.Errorf(packets.BadRequest, "a reward's name has at most %d bytes", maxRewardBytes)
	case g.claims >= maxClaims:
		err = packets.Errorf(packets.RateLimited, "a player can be named in %d claims a second", maxClaims)
	default:
		g.claims++
		checked := &pb.CLGS_HOST_CLAIM_REQ{Room: p.room.ID, Key: req.Key, Reward: req.Reward, Amount: req.Amount}
		return &clusterpb.GSGS_MAP_CLAIM_NOT{Kind: p.kind.Name, Host: p.host.player(), Claim: checked}, nil
	}
	p.metrics.refused.Inc()
	return nil, err
}

func (p *play) used(key uint64) *usedKey {
	if i := slices.IndexFunc(p.usedKeys, func(used *usedKey) bool { return used.key == key }); i >= 0 {
		return p.usedKeys[i]
	}
	return nil
}

func (p *play) use(key uint64) *usedKey {
	used := &usedKey{key: key}
	p.usedKeys = append(p.usedKeys[max(len(p.usedKeys)+1-keptKeys, 0):], used)
	return used
}
