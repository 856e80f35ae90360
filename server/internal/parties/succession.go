package parties

import (
	"slices"
	"time"

	"github.com/lamina-mmo/lamina/internal/database/procs"
	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/layers/user"
)

const (
	successionPause = 250 * time.Millisecond
	// minGrace is the shortest time that a party's leader may seem offline before it is replaced. Servers report their
	// players twice a second, so a player who has just logged in or changed servers seems offline until the next report.
	minGrace = 3 * time.Second
)

// A party whose leader stays offline is given to a member who is online.

// watch has a player's party checked once the grace has passed. It is called when the player comes or goes.
func (c *center) watch(t *user.Turn, player int64) {
	if c.term != 0 {
		c.due[player] = t.Now().Add(max(c.cfg.LeaderGrace, minGrace))
	}
}

// watchLeader follows a change to a party, which may have made an offline member its leader.
func (c *center) watchLeader(t *user.Turn, leader int64) {
	if _, watched := c.due[leader]; leader != 0 && !watched && !c.online.Has(leader) {
		c.watch(t, leader)
	}
}

func (c *center) checkLeaders(t *user.Turn) error {
	// A center that begins to lead does not know what the last one had left to do, so it watches everybody.
	if term := builtin.Turn(t).Shard().Cluster.Term(); term != c.term {
		c.term = term
		clear(c.due)
		for player := range c.online.All() {
			c.watch(t, player)
		}
	}
	if !c.informed(t) {
		return nil
	}
	var players []int64
	for id, at := range c.due {
		if !at.After(t.Now()) {
			players = append(players, id)
			delete(c.due, id)
		}
	}
	err := eachRoster(t, players, func(r procs.Roster) error { return c.replaceLeader(t, r) })
	if err != nil {
		for _, id := range players {
			c.watch(t, id)
		}
	}
	return err
}

func (c *center) replaceLeader(t *user.Turn, r procs.Roster) error {
	_, inGrace := c.due[r.LeaderID]
	heir := slices.IndexFunc(r.MemberIDs, c.online.Has)
	if heir < 0 || inGrace || c.online.Has(r.LeaderID) {
		return nil
	}
	changed, err := user.Await(t, procs.PartyHandOver{LeaderID: r.LeaderID, HeirID: r.MemberIDs[heir]})
	SendRosters(t, changed...)
	return err
}
