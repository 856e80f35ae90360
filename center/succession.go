package center

import (
	"slices"
	"time"

	"github.com/lamina-mmo/lamina/internal/database/procs"
	"github.com/lamina-mmo/lamina/internal/node/presence"
	"github.com/lamina-mmo/lamina/internal/node/rosters"
	"github.com/lamina-mmo/lamina/layers/user"
)

const (
	successionPause = 250 * time.Millisecond
	// minGrace is the shortest time that a party's leader may seem offline before it is replaced. Servers report their
	// players once a second, so a player who has just logged in or changed servers seems offline until the next report.
	minGrace = 3 * time.Second
)

// succession gives a party whose leader stays offline to a member who is online.
// It looks at a player's party once the grace has passed since it came or went.
type succession struct {
	grace  time.Duration
	online *presence.Tracker
	lease  *lease
	due    map[int64]time.Time
	term   int64
}

func (s *succession) watch(t *user.Turn, player int64) {
	if s.term != 0 {
		s.due[player] = t.Now().Add(max(s.grace, minGrace))
	}
}

// led notes who leads a party after a change, which may have picked an absent heir.
func (s *succession) led(t *user.Turn, leader int64) {
	if _, watched := s.due[leader]; leader != 0 && !watched && !s.online.Has(leader) {
		s.watch(t, leader)
	}
}

func (s *succession) sweep(t *user.Turn) error {
	if term := s.lease.shard.Cluster.Term(); term != s.term {
		s.term = term
		clear(s.due)
		for player := range s.online.All() {
			s.watch(t, player)
		}
	}
	if !s.lease.informed(t) {
		return nil
	}
	var players []int64
	for id, at := range s.due {
		if !at.After(t.Now()) {
			players = append(players, id)
			delete(s.due, id)
		}
	}
	err := rosters.Each(t, players, func(r procs.Roster) error { return s.replaceLeader(t, r) })
	if err != nil {
		for _, id := range players {
			s.watch(t, id)
		}
	}
	return err
}

func (s *succession) replaceLeader(t *user.Turn, r procs.Roster) error {
	_, inGrace := s.due[r.LeaderID]
	heir := slices.IndexFunc(r.MemberIDs, s.online.Has)
	if heir < 0 || inGrace || s.online.Has(r.LeaderID) {
		return nil
	}
	changed, err := user.Await(t, procs.PartyHandOver{LeaderID: r.LeaderID, HeirID: r.MemberIDs[heir]})
	for _, roster := range changed {
		rosters.Send(t, roster)
	}
	return err
}
