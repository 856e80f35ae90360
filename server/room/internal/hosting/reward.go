package hosting

import (
	"crypto/sha256"
	"encoding/binary"
	"slices"
	"time"

	"github.com/lamina-mmo/lamina/internal/engine"
	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/internal/engine/writes"
	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
)

const (
	// maxUnpaid is how many claims may wait for one player.
	maxUnpaid = 256
	// keptIDs is how many claim ids are remembered for a player, to drop repeats. It covers all the claims
	// that the player can get during the time in which one may be resent.
	keptIDs     = 128
	rewardPause = time.Second
)

// rewards has the game decide the claims that name this shard's players. Each is decided in a
// turn of its player, so that the game's writes are that player's.
//
// A host's answer cannot wait for that turn, as the host may be that very player. So a claim
// that has been taken is kept until the game has decided it, and is part of its player's save.
type rewards struct {
	feature *user.Feature[struct{}]
	decide  func(*user.Turn, Claim) error
	earners *user.SessionState[earner]
}

// An earner holds the claims that name one player. It has no exported field, so it does not follow
// the player to another server: its claims are paid before the player leaves.
type earner struct {
	unpaid  []*debt
	recent  []int64 // the ids of the latest claims
	stalled bool    // the last try found the database away
	timer   *user.Timer
}

// A debt is a claim that the game has yet to decide.
type debt struct {
	claim  Claim
	errand engine.Errand
}

func registerRewards(registry *user.Registry, decide func(*user.Turn, Claim) error) {
	r := &rewards{feature: user.NewFeature[struct{}](registry, nil), decide: decide, earners: user.NewSessionState[earner](registry, "lamina.rewards")}
	user.Answer(r.feature, r.offered)
	user.ReceiveNow(r.feature, r.told)
	r.feature.OnLeave(r.payAll)
}

// offered accepts a claim that a client has made, unless it cannot be paid now.
func (r *rewards) offered(_ *struct{}, t *user.Turn, req *clusterpb.GSGS_MAP_OFFER_CLAIM_REQ) (*clusterpb.GSGS_MAP_OFFER_CLAIM_ACK, error) {
	return &clusterpb.GSGS_MAP_OFFER_CLAIM_ACK{Refusal: r.take(t, req.Claim, false)}, nil
}

// told accepts a claim from a map that the server runs. There is nobody to tell of a refusal, so
// during an outage the claim waits for the database.
func (r *rewards) told(_ *struct{}, t *user.Turn, notice *clusterpb.GSGS_MAP_CLAIM_NOT) error {
	if refusal := r.take(t, notice, true); refusal != "" {
		t.Log().Warn().Str("room", notice.Claim.GetRoom()).Msg("a claim was dropped, as " + refusal)
	}
	return nil
}

// take accepts a claim and returns "", or returns the reason for refusing it.
func (r *rewards) take(t *user.Turn, notice *clusterpb.GSGS_MAP_CLAIM_NOT, patient bool) (refusal string) {
	if r.decide == nil {
		return ""
	}
	e := r.earners.Of(t)
	c := notice.GetClaim()
	sum := sha256.Sum256(binary.BigEndian.AppendUint64([]byte(c.GetRoom()), c.GetKey()))
	id := int64(binary.BigEndian.Uint64(sum[:]))
	r.payAfter(t, e, 0)
	switch {
	case slices.Contains(e.recent, id):
		return ""
	case e.stalled && !patient:
		return "the database is out of reach"
	case len(e.unpaid) >= maxUnpaid:
		return "too many rewards wait for this player"
	}
	e.recent = append(e.recent[max(len(e.recent)+1-keptIDs, 0):], id)
	e.unpaid = append(e.unpaid, &debt{claim: Claim{
		ID: id, Room: c.GetRoom(), Kind: notice.GetKind(), Host: notice.GetHost(), Reward: c.GetReward(), Amount: c.GetAmount(),
	}})
	return ""
}

func (r *rewards) payAfter(t *user.Turn, e *earner, pause time.Duration) {
	e.timer.Stop()
	e.timer = r.feature.After(t, pause, func(_ *struct{}, t *user.Turn) error { return r.payNext(t, e) })
}

// payNext has the game decide the oldest claim. While the database is away it tries again in a
// later turn, so that the player plays on.
func (r *rewards) payNext(t *user.Turn, e *earner) error {
	if len(e.unpaid) == 0 {
		return nil
	}
	d := e.unpaid[0]
	e.unpaid = e.unpaid[1:] // first, so that a claim which makes the game panic is not tried for ever
	e.stalled = r.pay(t, d)
	if e.stalled {
		e.unpaid = slices.Insert(e.unpaid, 0, d)
		r.payAfter(t, e, rewardPause)
	} else {
		r.payAfter(t, e, 0)
	}
	return nil
}

// payAll is part of the player's last turn, whose calls wait for the database by themselves.
func (r *rewards) payAll(_ *struct{}, t *user.Turn) error {
	e := r.earners.Of(t)
	unpaid := e.unpaid
	e.unpaid = nil // so that none is paid again if this part of the save is retried
	for _, d := range unpaid {
		r.pay(t, d)
	}
	return nil
}

// pay runs the game's function once, and reports whether it failed because the database was unavailable.
func (r *rewards) pay(t *user.Turn, d *debt) (stalled bool) {
	var err error
	if builtin.Turn(t).Try(&d.errand, func() { err = r.decide(t, d.claim) }) && writes.Transient(err) {
		return true
	}
	if writes.Transient(err) || err != nil && packets.RefusalOf(err) == nil {
		t.Log().Error().Err(err).Str("room", d.claim.Room).Msg("a reward has failed")
	}
	return false
}
