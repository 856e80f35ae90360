package lockstep

import (
	"maps"
	"slices"
	"time"

	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets/pb"
	"github.com/lamina-mmo/lamina/server/room/internal/lobby"
)

// disputeTime is how long a match goes on after half of its players have reported an end, while no result has
// a majority. It lets a player who was out of sync load the right state, and report again.
const disputeTime = 15 * time.Second

// A poll collects the results that a match's players report.
type poll struct {
	reports map[int64]string // by player
	stuckAt time.Time        // since when half have reported and nobody is absent, or zero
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
	if ok && r.Member(from) != nil && len(report.Result) <= lobby.MaxResultBytes && own.match.vouches(from.Player, report) {
		own.poll.reports[from.Player] = string(report.Result)
	}
}

// settle ends the room when a result has a majority. It ends it as disputed when none has had one for disputeTime, or when everybody has left.
func (r *room) settle(t *user.Turn) {
	if len(r.poll.reports) == 0 || r.lobby.Over() {
		r.poll.stuckAt = time.Time{}
		return
	}
	voters := r.Voters()
	votes := map[string]int{}
	for _, result := range r.poll.reports {
		votes[result]++
		if 2*votes[result] > voters {
			end := lobby.Result{Data: []byte(result), Reported: true}
			if r.match.doubted && r.lobby.Seated() {
				end.Data, end.Disputed = nil, true
			}
			r.end(t, end)
			return
		}
	}
	switch {
	case r.someoneIsAbsent(t.Now()) || 2*len(r.poll.reports) < voters:
		r.poll.stuckAt = time.Time{}
	case r.poll.stuckAt.IsZero() && len(r.members) > 0:
		r.poll.stuckAt = t.Now()
	case len(r.members) == 0 || t.Now().Sub(r.poll.stuckAt) >= disputeTime:
		t.Log().Warn().Str("room", r.lobby.ID).Int("players", voters).Int("results", len(votes)).Msg("the players of a match do not agree on its result")
		r.end(t, lobby.Result{Reported: true, Disputed: true})
	}
}

// end ends the room. The result's players include all who have reported, even those who have left since.
func (r *room) end(t *user.Turn, result lobby.Result) {
	result.Players = slices.Sorted(maps.Keys(r.poll.reports))
	r.lobby.End(t, result)
}

// Voters counts the players who have a say. Those who are absent count too, so that nobody can decide a match alone while the other reloads or is on the way.
func (r *room) Voters() int {
	n := len(r.poll.reports) + len(r.lobby.Awaited())
	for _, m := range r.members {
		if r.owesReport(m) {
			n++
		}
	}
	return n
}

func (r *room) owesReport(m *lobby.Member) bool {
	_, voted := r.poll.reports[m.Player]
	return !voted && !m.Spectator && (r.lobby.Seated() || r.match.plays(m.Player))
}

// someoneIsAbsent reports whether a voter who has not reported is away, is catching up, or has yet to enter.
func (r *room) someoneIsAbsent(now time.Time) bool {
	for _, m := range r.members {
		if r.owesReport(m) && (m.Away || r.match.catchesUp(now, m.Player)) {
			return true
		}
	}
	return len(r.lobby.Awaited()) > 0
}
