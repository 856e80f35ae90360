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
	stamp    *clusterpb.ReportStamp // of the last report
	reported map[int64]bool         // whether each player was connected
	changes  uint64                 // the count of the players' changes at the last report
}

// Publish has a game server's shard report its players.
func Publish(shard *engine.Shard) {
	p, r := &publisher{players: &shard.Players, reported: map[int64]bool{}}, builtin.Registry(shard)
	r.Every(reportPause, p.report)
	user.Listen(r, p.reportWhole)
}

func (p *publisher) report(t *user.Turn) error {
	report := &clusterpb.GSGS_PRESENCE_NOT{Whole: p.stamp == nil}
	if p.changes != p.players.Changes() {
		p.addChanges(report)
	}
	if p.sender.Due(t, repeatPause, false) {
		p.stamp = p.sender.Stamp(t)
		report.Stamp = p.stamp
		user.Post(t, queue.ToAll, report) // this reaches the centers too, but not the sending shard
		user.Post(t, t.Shard(), report)
	}
	return nil
}

// reportWhole gives one shard the list as of the last report, so that it can follow the next one.
func (p *publisher) reportWhole(t *user.Turn, missed *clusterpb.GSGS_PRESENCE_MISSED_NOT) error {
	if p.stamp == nil {
		return nil
	}
	report := &clusterpb.GSGS_PRESENCE_NOT{Whole: true, Stamp: p.stamp}
	for player, connected := range p.reported {
		add(report, player, connected)
	}
	user.Post(t, missed.Shard, report)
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
		if connected, known := p.reported[session.Player]; !known || connected != session.Connected {
			p.reported[session.Player] = session.Connected
			add(report, session.Player, session.Connected)
		}
	}
}

func add(report *clusterpb.GSGS_PRESENCE_NOT, player int64, connected bool) {
	if connected {
		report.Connected = append(report.Connected, player)
	} else {
		report.Lingering = append(report.Lingering, player)
	}
}
