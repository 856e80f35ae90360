package hosting

import (
	"crypto/sha256"
	"encoding/binary"
	"slices"

	"github.com/lamina-mmo/lamina/internal/clusterpb"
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

// A Claim is a host's word that a player has earned something.
type Claim struct {
	// ID stands for the room and the claim's key. A room forgets keys after 4,096 more, so
	// store it under a unique index.
	ID int64
	// These are the server's word. Host is a player, or 0 for the server.
	Room, Kind string
	Host       int64
	// These are the host's.
	Reward string
	Amount int64
}

func (p *play) claimed(t *user.Turn, from *lobby.Peer, req *pb.CLGS_HOST_CLAIM_REQ) (*pb.GSCL_HOST_CLAIM_ACK, error) {
	if !p.isHost(from, req.Term) {
		p.metrics.refused.Inc()
		return nil, errNotHost
	}
	return req.NewAck(), p.claim(t, req)
}

func (p *play) claim(t *user.Turn, req *pb.CLGS_HOST_CLAIM_REQ) (err error) {
	switch g := p.guests[req.Player]; {
	case slices.Contains(p.claimKeys, req.Key):
		return nil
	case g == nil || !g.entered:
		err = packets.Errorf(packets.NotFound, "that player is not on the map")
	case len(req.Reward) > maxRewardBytes:
		err = packets.Errorf(packets.BadRequest, "a reward's name has at most %d bytes", maxRewardBytes)
	case g.claims >= maxClaims:
		err = packets.Errorf(packets.RateLimited, "a player can be named in %d claims a second", maxClaims)
	default:
		g.claims++
		p.claimKeys = append(p.claimKeys[max(len(p.claimKeys)+1-keptKeys, 0):], req.Key)
		checked := &pb.CLGS_HOST_CLAIM_REQ{Room: p.room.ID, Key: req.Key, Reward: req.Reward, Amount: req.Amount}
		user.Notify(t, user.Player(g.Player), &clusterpb.GSGS_MAP_CLAIM_NOT{Kind: p.kind.Name, Host: p.host.player(), Claim: checked})
		return nil
	}
	p.metrics.refused.Inc()
	return err
}

// rewarded is a turn of the player whom a claim names, so that the game's writes are that player's.
func (h *Hosting) rewarded(_ *struct{}, t *user.Turn, word *clusterpb.GSGS_MAP_CLAIM_NOT) error {
	if h.reward == nil {
		return nil
	}
	c := word.Claim
	sum := sha256.Sum256(binary.BigEndian.AppendUint64([]byte(c.GetRoom()), c.GetKey()))
	return h.reward(t, Claim{
		ID: int64(binary.BigEndian.Uint64(sum[:])), Room: c.GetRoom(), Kind: word.Kind, Host: word.Host, Reward: c.GetReward(), Amount: c.GetAmount(),
	})
}
