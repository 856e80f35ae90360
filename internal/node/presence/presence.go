// Package presence tracks who is online in the whole cluster. Each shard of a game server tells all nodes
// which of its players have come, dropped or gone, so no center is needed. A node that has missed one of these
// reports asks the shard for its whole list.
//
// Its values belong to the loop of one shard.
package presence

import (
	"time"

	"github.com/lamina-mmo/lamina/internal/engine"
	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/internal/node/reports"
	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/layers/user"
)

// A shard reports its changes every reportPause. With no changes it reports every repeatPause, to show that it is alive.
const reportPause, repeatPause = 500 * time.Millisecond, time.Second

// A publisher reports the players of one shard.
type publisher struct {
	players  *engine.PlayerIndex
	sender   reports.Sender
	reported map[int64]bool // whether each player was connected; nil if the next report must be whole
	changes  uint64         // the count of the players' changes at the last report
}

// Publish has a game server's shard report its players.
func Publish(shard *engine.Shard) {
	p, r := &publisher{players: &shard.Players}, builtin.Registry(shard)
	r.Every(reportPause, p.report)
	user.Listen(r, func(*user.Turn, *clusterpb.GSGS_PRESENCE_MISSED_NOT) error {
		p.reported = nil
		return nil
	})
}

func (p *publisher) report(t *user.Turn) error {
	report := &clusterpb.GSGS_PRESENCE_NOT{Whole: p.reported == nil}
	if report.Whole {
		p.reported = map[int64]bool{}
	}
	if report.Whole || p.changes != p.players.Changes() {
		p.addChanges(report)
	}
	if p.sender.Due(t, repeatPause, false) {
		report.Stamp = p.sender.Stamp(t)
		user.Post(t, queue.ToAll, report) // this reaches the centers too, but not the sending shard
		user.Post(t, t.Shard(), report)
	}
	return nil
}

func (p *publisher) addChanges(report *clusterpb.GSGS_PRESENCE_NOT) {
	p.changes, p.sender.Changed = p.players.Changes(), true
	for id := range p.reported {
		if _, here := p.players.Get(id); !here {
			report.Gone = append(report.Gone, id)
			delete(p.reported, id)
		}
	}
	for session := range p.players.All {
		if connected, known := p.reported[session.Player]; known && connected == session.Connected {
			continue
		}
		p.reported[session.Player] = session.Connected
		if session.Connected {
			report.Connected = append(report.Connected, session.Player)
		} else {
			report.Lingering = append(report.Lingering, session.Player)
		}
	}
}
