package friends

import (
	"slices"
	"time"

	"github.com/lamina-mmo/lamina/internal/engine"
	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/layers/user"
)

const (
	tickPause = 500 * time.Millisecond
	// repeatPause is how often a list that has not changed is sent, unless it is empty.
	repeatPause = 5 * time.Second
	// reportLife is how long a list holds if it is not repeated.
	reportLife = 3 * repeatPause
	// grace is how long a player that no server lists still shows as online. It
	// covers a move and a short drop.
	grace = 4 * time.Second
)

// online is which players with friends are connected, anywhere. Each server sends
// its whole list to all, so the next list makes up for any that was lost.
type online struct {
	shard    *engine.Shard
	local    func() []int64
	announce func(t *user.Turn, changed map[int64]bool)

	sent   []int64
	sentAt time.Time
	asked  bool // another server wants our list

	reports map[string]report
	listed  map[int64]int       // by how many servers
	missing map[int64]time.Time // since when, for those in their grace
	changed map[int64]bool      // since the last announcement
}

type report struct {
	*clusterpb.GSGS_ONLINE_NOT
	heard time.Time
}

func newOnline(shard *engine.Shard, local func() []int64, announce func(*user.Turn, map[int64]bool)) *online {
	o := &online{
		shard: shard, local: local, announce: announce,
		reports: map[string]report{}, listed: map[int64]int{}, missing: map[int64]time.Time{}, changed: map[int64]bool{},
	}
	r := builtin.Registry(shard)
	user.Listen(r, o.reported)
	r.Every(tickPause, o.tick)
	r.OnLinked(func(t *user.Turn) error {
		o.send(t, o.sent, true)
		return nil
	})
	return o
}

func (o *online) has(player int64) bool {
	_, inGrace := o.missing[player]
	return inGrace || o.listed[player] > 0
}

func (o *online) tick(t *user.Turn) error {
	players := o.local()
	slices.Sort(players)
	if !slices.Equal(players, o.sent) || len(players) > 0 && (o.asked || t.Now().Sub(o.sentAt) >= repeatPause) {
		o.send(t, players, false)
	}
	o.dropSilent(t)
	for player, since := range o.missing {
		if t.Now().Sub(since) >= grace {
			delete(o.missing, player)
			o.changed[player] = true
		}
	}
	o.flush(t)
	return nil
}

func (o *online) flush(t *user.Turn) {
	if len(o.changed) > 0 {
		o.announce(t, o.changed)
		clear(o.changed)
	}
}

func (o *online) send(t *user.Turn, players []int64, asking bool) {
	o.sent, o.sentAt, o.asked = players, t.Now(), false
	user.Notify(t, user.AllServers(), &clusterpb.GSGS_ONLINE_NOT{
		Server: o.shard.ID(), MadeNs: t.Now().UnixNano(), Players: players, Asking: asking,
	})
}

func (o *online) reported(t *user.Turn, list *clusterpb.GSGS_ONLINE_NOT) error {
	o.asked = o.asked || list.Asking
	if list.MadeNs < o.reports[list.Server].GetMadeNs() {
		return nil
	}
	for _, player := range list.Players {
		if !o.has(player) {
			o.changed[player] = true
		}
		o.listed[player]++
		delete(o.missing, player)
	}
	o.drop(t, list.Server)
	o.reports[list.Server] = report{list, t.Now()}
	return nil
}

// drop takes back what a server has reported.
func (o *online) drop(t *user.Turn, server string) {
	for _, player := range o.reports[server].GetPlayers() {
		if o.listed[player]--; o.listed[player] == 0 {
			delete(o.listed, player)
			o.missing[player] = t.Now()
		}
	}
	delete(o.reports, server)
}

// dropSilent drops the lists of dead servers, and those that were not repeated.
func (o *online) dropSilent(t *user.Turn) {
	if len(o.reports) == 0 {
		return
	}
	plan := user.Plan(t)
	// If we hear nobody, the fault may be the link's, and the others may be well.
	linked := slices.ContainsFunc(plan, func(m user.Member) bool { return m.ID != o.shard.NodeID() && m.State != user.Dead })
	for _, m := range plan {
		if linked && m.State == user.Dead {
			for _, shard := range m.Shards {
				o.drop(t, shard)
			}
		}
	}
	for server, r := range o.reports {
		if t.Now().Sub(r.heard) > reportLife {
			o.drop(t, server)
		}
	}
}
