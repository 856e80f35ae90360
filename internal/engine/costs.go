package engine

import (
	"time"

	"github.com/lamina-mmo/lamina/internal/engine/cluster"
	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/internal/engine/rate"
	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/packets"
)

const (
	// These are the rate and the burst of the bytes that other players may send to one player.
	spokenBytesPerSecond = 256 << 10
	spokenBurst          = 1 << 20
	// maxBudgetWait is the longest that a packet is delayed for a budget, before it is refused instead.
	maxBudgetWait = time.Second
)

// costs are the limits on what an account makes the server and the database do. A limit
// on the number of requests cannot tell a cheap one from an expensive one.
type costs struct {
	database *rate.Limit // in microseconds of PostgreSQL's time
	answers  *rate.Limit // in bytes
	spoken   *rate.Limit // in bytes that other players send to the account, which never count against its own requests
}

func (s *Shard) limitCosts() {
	s.rates = rate.NewLedger(s.clock, func(player int64) bool { return s.Players.byID[player] != nil })
	microseconds := int(s.cfg.DatabaseTime.Microseconds())
	s.costs = costs{
		database: s.rates.Add("database time", float64(microseconds), 10*microseconds),
		answers:  s.rates.Add("the size of answers", 0, 0),
		spoken:   s.rates.Add("messages from other players", spokenBytesPerSecond, spokenBurst),
	}
	s.costs.limitAnswers(s.cfg.BytesPerSecond)
}

// NewRate adds a limit that follows each account across logins and servers.
func (r *Registry) NewRate(name string, perSecond float64, burst int) *rate.Limit {
	return r.shard.rates.Add(name, perSecond, burst)
}

// limitAnswers lets a client ask for twice as many bytes as it may send.
func (c *costs) limitAnswers(bytesPerSecond int) {
	c.answers.Set(float64(2*bytesPerSecond), 8*bytesPerSecond)
}

// spend charges database time to whoever has caused it.
func (t *Turn) spend(cost time.Duration) {
	switch {
	case cost <= 0:
	case t.item.served != nil:
		t.item.served.Cost += cost // the asker is told, and charges its own player
	case t.actor != nil && t.actor.phase == loading && len(t.mailbox.items) > 0:
		t.mailbox.items[0].served.Cost += cost // this message has caused the load
	case t.player != nil && (t.item.fromClient || t.item.handler.savesDeferred):
		t.item.handler.usesDatabase = true
		t.shard.costs.database.Charge(t.player.Player, int(cost.Microseconds()))
	}
}

func (t *Turn) chargeAnswer(frame []byte) {
	if len(frame) > cluster.SmallFrame {
		t.item.handler.answersMuch = true
		t.shard.costs.answers.Charge(t.player.Player, len(frame))
	}
}

// awaitBudget delays a client's packet while the account has used up a budget that the packet's
// handler is known to need. It refuses a packet that would have to wait long.
func (t *Turn) awaitBudget() *packets.Error {
	h, c := t.item.handler, &t.shard.costs
	var refusal *packets.Error
	if t.item.fromClient && h.usesDatabase {
		refusal = t.awaitLimit(c.database)
	}
	if t.item.fromClient && h.answersMuch && refusal == nil {
		refusal = t.awaitLimit(c.answers)
	}
	return refusal
}

// awaitLimit parks the turn until its player has used no more than the burst. It is for work whose
// cost is known only afterwards.
func (t *Turn) awaitLimit(limit *rate.Limit) *packets.Error {
	switch wait := limit.Overdraft(t.player.Player, 1); {
	case wait > maxBudgetWait:
		return limit.Refusal(wait)
	case wait > 0:
		t.Sleep(wait)
	}
	return nil
}

// admitSpoken counts a packet that another player sends to this one, and reports whether this
// one can take it. Large packets may use only half of the burst, so that a flood of
// them leaves room for ordinary chat.
func (p *player) admitSpoken(e *clusterpb.Envelope) bool {
	if h, _ := packets.ParseHeader(e.Frame); e.Sender == 0 || e.Sender == p.Player || h.ID == nudgeID {
		return true
	}
	spoken, share := p.shard.costs.spoken, 1.0
	if len(e.Frame) > cluster.SmallFrame {
		share = 0.5
	}
	if spoken.Overdraft(p.Player, share) > 0 {
		return false
	}
	spoken.Charge(p.Player, len(e.Frame))
	return true
}

// announceDebts tells the other servers how much of its limits a player that has left has used, as
// it may log in on any of them.
func (p *player) announceDebts() {
	if debts := p.shard.rates.Debts(p.Player); len(debts) > 0 {
		p.shard.Cluster.Send(queue.ToAll, &clusterpb.Envelope{Kind: clusterpb.Envelope_DEBTS, Player: p.Player, DebtsMs: debts})
	}
}
