package user

import (
	"time"

	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/packets"
)

const (
	// A frame of up to smallFrame bytes is cheap enough for the limit on the number of requests to cover it.
	smallFrame = 512
	// These are the rate and the burst of the bytes that other players may send to one player.
	spokenBytesPerSecond = 256 << 10
	spokenBurst          = 1 << 20
)

// costs are the limits on what an account makes the server and the database do. A limit
// on the number of requests cannot tell a cheap one from an expensive one.
type costs struct {
	database *Rate // in microseconds of PostgreSQL's time
	answers  *Rate // in bytes
	spoken   *Rate // in bytes that other players send to the account, which never count against its own requests
}

func (l *Layer) limitCosts() {
	r, microseconds := &l.registry, int(l.cfg.DatabaseTime.Microseconds())
	l.costs = costs{
		database: NewRate(r, "database time", float64(microseconds), 10*microseconds),
		answers:  NewRate(r, "the size of answers", 0, 0),
		spoken:   NewRate(r, "messages from other players", spokenBytesPerSecond, spokenBurst),
	}
	l.limitAnswers(l.cfg.BytesPerSecond)
}

// limitAnswers lets a client ask for twice as many bytes as it may send.
func (l *Layer) limitAnswers(bytesPerSecond int) {
	l.costs.answers.set(float64(2*bytesPerSecond), 8*bytesPerSecond)
}

// spend charges database time to whoever has caused it.
func (t *Turn) spend(cost time.Duration) {
	switch {
	case cost <= 0:
	case t.served != nil:
		t.served.cost += cost // the asker is told, and charges its own player
	case t.player != nil && (t.job.fromClient || t.job.handler.savesBehind):
		t.job.handler.usesDatabase = true
		t.layer.costs.database.charge(t.player.Player, int(cost.Microseconds()))
	}
}

func (l *Layer) chargeAnswer(t *Turn, frame []byte) {
	if len(frame) > smallFrame {
		t.job.handler.answersMuch = true
		l.costs.answers.charge(t.player.Player, len(frame))
	}
}

// awaitBudget delays a client's packet while the account has used up a budget that the packet's
// handler is known to need. It refuses a packet that would have to wait long.
func (t *Turn) awaitBudget() *packets.Error {
	h, c := t.job.handler, &t.layer.costs
	var refusal *packets.Error
	if t.job.fromClient && h.usesDatabase {
		refusal = c.database.await(t)
	}
	if t.job.fromClient && h.answersMuch && refusal == nil {
		refusal = c.answers.await(t)
	}
	return refusal
}

// admitSpoken counts a packet that one player sends to another, and reports whether the
// receiver can take it. Large ones may use only half of the burst, so that a flood of
// them leaves room for ordinary chat.
func (l *Layer) admitSpoken(to *player, e *clusterpb.Envelope) bool {
	if h, _ := packets.ParseHeader(e.Frame); e.Sender == 0 || e.Sender == to.Player || h.ID == nudgeID {
		return true
	}
	spoken := l.costs.spoken
	limit := spoken.burst
	if len(e.Frame) > smallFrame {
		limit /= 2
	}
	if spoken.owed(to.Player) > limit {
		return false
	}
	spoken.charge(to.Player, len(e.Frame))
	return true
}
