// Package parties implements parties; package server/party is what a game sees of them. A game server passes
// its players' requests to the leading center, and keeps a copy of each player's roster. The center calls the
// procedures that hold the rules, tells the members, and replaces a party's leader who stays offline.
//
// Rosters are stored and have versions. So a copy only moves forward, and one that has missed a
// message is put right by reading it again. Each value belongs to the loop of one shard.
package parties

import (
	"slices"
	"time"

	"github.com/lamina-mmo/lamina/internal/base/settings"
	"github.com/lamina-mmo/lamina/internal/database/procs"
	"github.com/lamina-mmo/lamina/internal/engine"
	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/layers/user"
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

// parties is the feature on one shard of a game server.
type parties struct {
	shard   *engine.Shard
	feature *user.Feature[member]
	none    clusterpb.CSGS_ROSTER_NOT // shared by all players who have never been in a party

	invitations *user.Rate
}

// A member is a player's state, in a party or not.
type member struct {
	roster *clusterpb.CSGS_ROSTER_NOT // of version 0 if it has never been in a party
	// informed says that the first call of enter has no invitation to show. Either the load
	// has found none, or the player has moved here without missing a push.
	informed bool
}

// Register adds a game server's half of the feature.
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

// RosterOf returns the roster of the turn's player. Do not change it.
func RosterOf(t *user.Turn) *clusterpb.CSGS_ROSTER_NOT { return user.StateIn[member](t).roster }

// MembersOf returns the members of the party of any player on the shard, as far as that is known. It never waits. Do not change the result.
func MembersOf(t *user.Turn, player int64) []int64 {
	for _, f := range builtin.Turn(t).Features() {
		if feature, ok := f.Typed.(*user.Feature[member]); ok && feature.Peek(player) != nil {
			return feature.Peek(player).roster.Members
		}
	}
	return nil
}

func (p *parties) load(t *user.Turn) (*member, error) {
	standing, err := user.Await(t, procs.PartyStanding{PlayerID: t.Player()})
	if err != nil {
		return nil, err
	}
	roster := &p.none
	if len(standing.Rosters) > 0 {
		roster = rosterPacket(standing.Rosters[0])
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
	for session := range p.shard.Players.All {
		ids = append(ids, session.Player)
	}
	// Nearly all rosters are current. Reading them all would keep the database so busy that other requests had to wait.
	for group := range slices.Chunk(ids, playersPerCall) {
		versions := make([]int64, len(group))
		for i, id := range group {
			if m := p.feature.Peek(id); m != nil {
				versions[i] = m.roster.Version
			}
		}
		newer, err := user.Await(t, procs.NewerRosters{PlayerIDs: group, Versions: versions})
		if err != nil {
			return err
		}
		for _, r := range newer {
			if m := p.feature.Peek(r.PlayerID); m != nil && r.Version > m.roster.Version {
				SendRosters(t, r)
			}
		}
	}
	return nil
}
