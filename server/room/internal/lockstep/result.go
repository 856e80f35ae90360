package lockstep

import (
	"maps"
	"slices"
	"time"

	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets/pb"
	"github.com/lamina-mmo/lamina/server/room/internal/lobby"
)

const (
	// disputeTime is how long a match goes on after half of its players have reported an end, while no result has
	// a majority. It lets a player who was out of sync load the right state, and report again.
	disputeTime = 15 * time.Second
	// absenceTime is how long players who are away or catching up can put that off, so that a loser cannot do so for ever.
	absenceTime = 2 * time.Minute
)

// A poll collects the results that a match's players report.
type poll struct {
	reports map[int64]string // by player
	doubted map[int64]bool   // seated players who remain voters, even if they leave, but whose reports are no votes
	halfAt  time.Time        // since when half have reported and no seat is held, or zero
	stuckAt time.Time        // since when, besides that, nobody is absent
}

func (p *poll) hasHeard(player int64) bool {
	_, reported := p.reports[player]
	return reported || p.doubted[player]
}

// heard counts the players who have reported, or whose report would change nothing.
func (p *poll) heard() int {
	n := len(p.doubted)
	for player := range p.reports {
		if !p.doubted[player] {
			n++
		}
	}
	return n
}

// Doubted leaves the vote of a player who has already reported.
func (r *room) Doubted(player int64) {
	if !r.poll.hasHeard(player) {
		r.poll.doubted[player] = true
	}
}

// vouches reports whether a member's result counts: it plays, and its checksums up to the end have been the majority's.
func (m *Match) vouches(player int64, report *pb.CLGS_LOCKSTEP_RESULT_NOT) bool {
	i, found := m.index(player)
	if !found {
		return false
	}
	p := m.members[i]
	return p.inMatch && p.holding && p.sync == report.Sync && report.Frame <= min(p.reported, m.judged)
}

func (m *Match) plays(player int64) bool {
	i, found := m.index(player)
	return found && m.members[i].inMatch
}

func reported(_ *user.Turn, r *lobby.Room, from *lobby.Peer, report *pb.CLGS_LOCKSTEP_RESULT_NOT) {
	own, ok := r.Play.(*room)
	if !ok || r.Member(from) == nil || len(report.Result) > lobby.MaxResultBytes || !own.match.vouches(from.Player, report) {
		return
	}
	// A seated player's first report stands, as a later one could come from a snapshot.
	if _, again := own.poll.reports[from.Player]; !again || !r.Seated() {
		own.poll.reports[from.Player] = string(report.Result)
	}
}

// settle ends the room when a result has a majority. It ends it as disputed when none has had one for disputeTime, or when everybody has left.
func (r *room) settle(t *user.Turn) {
	p, now := &r.poll, t.Now()
	if len(p.reports) == 0 || r.lobby.Over() {
		p.halfAt = time.Time{}
		return
	}
	voters, absent := r.voters()
	votes := map[string]int{}
	for player, result := range p.reports {
		if !p.doubted[player] {
			votes[result]++
		}
		if 2*votes[result] > voters {
			r.end(t, lobby.Result{Data: []byte(result), Reported: true})
			return
		}
	}
	switch {
	case len(r.lobby.Awaited()) > 0 || 2*p.heard() < voters:
		p.halfAt = time.Time{}
	case p.halfAt.IsZero() && len(r.members) > 0:
		p.halfAt, p.stuckAt = now, now
	case absent && now.Sub(p.halfAt) < absenceTime:
		p.stuckAt = now
	case len(r.members) == 0 || now.Sub(p.stuckAt) >= disputeTime:
		t.Log().Warn().Str("room", r.lobby.ID).Int("players", voters).Int("results", len(votes)).Msg("the players of a match do not agree on its result")
		r.end(t, lobby.Result{Reported: true, Disputed: true})
	}
}

// end ends the room. The result's players include all who have reported, even those who have left since.
func (r *room) end(t *user.Turn, result lobby.Result) {
	result.Players = slices.Sorted(maps.Keys(r.poll.reports))
	r.lobby.End(t, result)
}

// voters counts the players who have a say, and reports whether one who has not reported is away or catching up.
// Those count too, as do held seats, so that nobody can decide a match alone while the other reloads or is on the way.
func (r *room) voters() (n int, absent bool) {
	n = r.poll.heard() + len(r.lobby.Awaited())
	for player, m := range r.members {
		if !r.poll.hasHeard(player) && !m.Spectator && (r.lobby.Seated() || r.match.plays(player)) {
			n++
			absent = absent || m.Away || r.match.catchesUp(player)
		}
	}
	return n, absent
}
