package placement

import (
	"time"

	"github.com/lamina-mmo/lamina/internal/engine"
	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

const (
	// noticePause is how often a waiting login is told its position, and looks for room on other servers.
	noticePause = time.Second
	reportPause = time.Second
	// keepPlace is how long a place in the queue waits for a client whose connection has dropped.
	keepPlace = time.Minute
)

var (
	errFull       = packets.Errorf(packets.ServerFull, "the server and its login queue are full")
	errRedirected = packets.Errorf(packets.ServerFull, "this server has no place for you; follow the redirect")
	errReplaced   = packets.Errorf(packets.Replaced, "a later login of this account has taken over its place in the queue")
)

// Admit parks an anonymous connection's turn until it holds a place here for the player. If another
// server has one sooner, it redirects the connection and fails.
func (p *Placement) Admit(t *user.Turn, player int64, resuming bool) error {
	first, turn := p.first, builtin.Turn(t)
	if reserved, err := turn.Reserve(player, func() bool { return first.active() && first.Waiting() == 0 }); reserved || err != nil {
		return err
	}
	if p.redirectLogin(t, player) {
		return errRedirected
	}
	w, now := &waiter{player: player, resuming: resuming, shard: p.shard}, t.Now()
	if err := engine.On(turn, first.shard, func() error { return first.queue.join(w, now) }); err != nil {
		return err
	}
	defer func() {
		// The place is kept only if the client's connection has dropped.
		keepUntil := time.Time{}
		if !turn.Connection().Open {
			keepUntil = t.Now().Add(keepPlace)
		}
		p.shard.Hand(first.shard, func() { first.queue.leave(w, keepUntil) })
	}()
	return p.awaitPlace(t, w)
}

// awaitPlace sleeps until the first shard calls the waiter, or until its next notice is due.
func (p *Placement) awaitPlace(t *user.Turn, w *waiter) error {
	first, turn := p.first, builtin.Turn(t)
	told, noticeAt := 0, t.Now()
	for {
		w.woken = false
		now := engine.On(turn, first.shard, w.answerCall)
		switch {
		case now.position == 0 && now.byResume:
			return queue.ErrResumed
		case now.position == 0:
			return errReplaced
		}
		if reserved, err := turn.Reserve(w.player, func() bool { return first.hasPlaceFor(w) }); reserved || err != nil {
			return err
		}
		if !t.Now().Before(noticeAt) {
			noticeAt = t.Now().Add(noticePause)
			if now.position != told {
				told = now.position
				turn.Tell(&pb.GSCL_QUEUE_NOT{Position: uint32(told)})
			}
			if now.position <= vacanciesElsewhere(t, p.shard.NodeID()) && p.redirectLogin(t, w.player) {
				return errRedirected
			}
		}
		w.signal.Wait(t, noticeAt.Sub(t.Now()), func() bool { return w.woken })
	}
}

// hasPlaceFor reports whether it is a waiter's turn. Call it on the first shard.
func (p *Placement) hasPlaceFor(w *waiter) bool {
	return w.position > 0 && w.position <= p.shard.Seats.Vacancies() && p.active()
}

func (p *Placement) callWaiters(*user.Turn) error {
	for _, w := range p.queue.waiting {
		if p.hasPlaceFor(w) {
			w.call()
		}
	}
	return nil
}

// reportQueue tells the center how many logins wait. It does so even if none do, because this
// request is also what measures the server's round trip to the leader.
func (p *Placement) reportQueue(t *user.Turn) error {
	_, err := user.Ask(t, builtin.Center(), &clusterpb.GSCS_LOGIN_QUEUE_REQ{Stamp: p.reports.Stamp(t), Waiting: uint32(p.Waiting())})
	return err
}
