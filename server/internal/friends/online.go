package friends

import (
	"slices"
	"time"

	"github.com/lamina-mmo/lamina/internal/database/procs"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets/pb"
	"github.com/lamina-mmo/lamina/server/internal/social"
)

const (
	announcePause = 500 * time.Millisecond
	// reportLife is how long a server that is cut off believes what the others last reported.
	reportLife = 15 * time.Second
	// grace is how long a player who is connected nowhere still shows as online. It covers a move and a short drop.
	grace = 4 * time.Second
)

// showsOnline leaves out a player whose arrival is yet to be announced, so that no client is told of it twice.
func (f *friends) showsOnline(player int64) bool {
	_, inGrace := f.missing[player]
	return (inGrace || f.connected.Has(player)) && !f.changed[player]
}

func (f *friends) presenceChanged(t *user.Turn, player int64) {
	_, inGrace := f.missing[player]
	switch {
	case !f.connected.Has(player):
		f.missing[player] = t.Now()
	case inGrace:
		delete(f.missing, player)
	default:
		f.changed[player] = true
	}
}

// announce tells each player here which of its friends have come or gone.
func (f *friends) announce(t *user.Turn) error {
	f.forgetDeadServers(t)
	for player, since := range f.missing {
		if t.Now().Sub(since) >= grace {
			delete(f.missing, player)
			f.changed[player] = true
		}
	}
	if len(f.changed) == 0 {
		return nil
	}
	changed := f.changed
	f.changed = map[int64]bool{}
	for session := range f.shard.Players.All {
		var news []procs.Contact
		for _, c := range social.Find(t, session.Player).Contacts {
			if c.Offered && c.Offers && changed[c.ID] {
				news = append(news, c)
			}
		}
		if len(news) > 0 {
			user.Notify(t, user.Player(session.Player), &pb.GSCL_FRIENDS_NOT{Friends: f.entries(news)})
		}
	}
	return nil
}

// forgetDeadServers takes a dead server's players offline sooner than its reports would expire.
func (f *friends) forgetDeadServers(t *user.Turn) {
	nodes := user.Plan(t)
	// If we hear no other node, our own link may be at fault, and the others may be well.
	linked := slices.ContainsFunc(nodes, func(m user.Member) bool { return m.ID != f.shard.NodeID() && m.State != user.Dead })
	for _, m := range nodes {
		if linked && m.State == user.Dead {
			for _, shard := range m.Shards {
				f.connected.Forget(t, shard)
			}
		}
	}
}
