// Package party is a game server's side of parties. It passes requests to the
// center, and keeps a copy of each player's roster.
//
// Rosters are stored and versioned, so a copy only moves forward, and one that a
// lost message has left behind is put right by reading it again.
//
// All of it runs in the user layer's turns.
package party

import (
	"slices"
	"time"

	"github.com/lamina-mmo/lamina/internal/base/settings"
	"github.com/lamina-mmo/lamina/internal/database/procs"
	"github.com/lamina-mmo/lamina/internal/engine"
	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/internal/node/rosters"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

const (
	// catchUpPause is the longest time for which a roster can stay out of date while the cluster link is up.
	catchUpPause = 30 * time.Second
	// invitationBurst is how many invitations a player may send at once, unless a party is larger.
	invitationBurst = 60
	// maxShown is how many open invitations a player is shown when it enters.
	maxShown = 32
)

// parties is the feature on one user layer.
type parties struct {
	shard   *engine.Shard
	feature *user.Feature[member]
	none    clusterpb.CSGS_ROSTER_NOT // shared by all who have never been in one

	invitations *user.Rate
}

// A member is a player's state, in a party or not.
type member struct {
	roster *clusterpb.CSGS_ROSTER_NOT // of version 0 if it has never been in one
	// informed says that the first call of enter has no invitation to show. Either the load
	// has found none, or the player has moved here without missing a push.
	informed bool
}

// Register adds the feature. It is for the code that assembles a server.
func Register(shard *engine.Shard, cfg settings.Party) {
	r := builtin.Registry(shard)
	p := &parties{shard: shard, invitations: user.NewRate(r, "party invitations", float64(cfg.InvitesPerSecond), max(invitationBurst, cfg.MaxSize))}
	p.feature = user.NewFeature(r, p.load)
	p.feature.OnEnter((*member).enter)
	user.ReceiveNow(p.feature, (*member).changed)
	user.Handle(p.feature, p.invite)
	user.Handle(p.feature, (*member).withdraw)
	user.Handle(p.feature, (*member).join)
	user.Handle(p.feature, (*member).decline)
	user.Handle(p.feature, (*member).leave)
	user.Handle(p.feature, (*member).kick)
	user.Handle(p.feature, (*member).promote)
	r.OnLinked(p.catchUp)
	r.Every(catchUpPause, p.catchUp)
}

// Members returns the ids in the party of the turn's player, or none.
func Members(t *user.Turn) []int64 { return slices.Clone(user.StateIn[member](t).roster.Members) }

// Send is [user.Send] from the turn's player to those in its party who are online,
// itself too. It fails with NOT_IN_PARTY if there is no party.
func Send(t *user.Turn, p packets.Packet) error {
	var to []user.Address
	for _, id := range Members(t) {
		to = append(to, user.Player(id).From(t.Player()))
	}
	if len(to) == 0 {
		return procs.ErrNotInParty
	}
	return user.SendAll(t, p, to...)
}

func (p *parties) load(t *user.Turn) (*member, error) {
	standing, err := user.Await(t, procs.PartyStanding{PlayerID: t.Player()})
	if err != nil {
		return nil, err
	}
	roster := &p.none
	if len(standing.Rosters) > 0 {
		roster = rosters.Packet(standing.Rosters[0])
	}
	if m := p.feature.Peek(t.Player()); m != nil {
		// This may come before the center's message, which then changes nothing.
		return m, m.changed(t, roster)
	}
	// With NeedsGoodbye, only channel lines are in doubt. The client gets every numbered push, and so every invitation.
	arrival := builtin.Turn(t).Connection().Arrival
	return &member{roster: roster, informed: !standing.Invited || arrival.Complete || arrival.NeedsGoodbye}, nil
}

func (m *member) enter(t *user.Turn, resumed bool) error {
	// A client that resumes may still show a party that it has since left.
	if m.roster.PartyId != 0 || resumed && m.roster.Version > 0 {
		m.push(t)
	}
	if m.informed {
		m.informed = false
		return nil
	}
	open, err := user.Await(t, procs.PartyInvitations{PlayerID: t.Player(), Most: maxShown})
	for _, invitation := range open {
		t.Push(&pb.GSCL_PARTY_INVITE_NOT{PartyId: invitation.PartyID, From: invitation.Inviter})
	}
	return err
}

func (m *member) changed(t *user.Turn, roster *clusterpb.CSGS_ROSTER_NOT) error {
	if roster.Version > m.roster.Version {
		m.roster = roster
		m.push(t)
	}
	return nil
}

func (m *member) push(t *user.Turn) {
	shown := &pb.GSCL_PARTY_NOT{PartyId: m.roster.PartyId, Members: m.roster.Names}
	if i := slices.Index(m.roster.Members, m.roster.Leader); i >= 0 {
		shown.Leader = m.roster.Names[i]
	}
	t.Push(shown)
}

// catchUp finds the rosters that have changed without our hearing of it.
func (p *parties) catchUp(t *user.Turn) error {
	var ids []int64
	for stay := range p.shard.Players.All {
		ids = append(ids, stay.Player)
	}
	return rosters.Each(t, ids, func(r procs.Roster) error {
		if m := p.feature.Peek(r.PlayerID); m != nil && r.Version > m.roster.Version {
			rosters.Send(t, r)
		}
		return nil
	})
}
