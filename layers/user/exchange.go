package user

import (
	"slices"
	"time"

	"github.com/lamina-mmo/lamina/internal/clusterpb"
	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/packets"
)

const (
	maxExchanges = 1 << 16
	retryPause   = 250 * time.Millisecond
	// takenTimeouts is how many timeouts a member gets for a request that it
	// says it is working on, as it may be waiting for the database.
	takenTimeouts = 5
)

// An exchange is a letter that is sent again until it is answered or time is up.
//
// No member knows where every player is. A message goes to the server that had
// the player last time, and failing that to all of them; each answers DONE or
// ABSENT. So a player can be reached the moment that it is listed, the center
// has no part in it, and no table can stay wrong after a loss.
type exchange struct {
	id       uint64
	to       Address
	kind     clusterpb.Envelope_Kind
	frame    []byte
	origin   *clusterpb.Origin
	done     func(*clusterpb.Envelope, error)
	deadline time.Time
	retry    *timer

	attempt   uint32
	searching bool     // this attempt went to every server
	silent    []string // those that have yet to answer it
	taken     bool
}

// exchange starts x. Its done function is called once, maybe before this returns.
func (l *Layer) exchange(x *exchange) {
	c := &l.cluster
	if len(c.exchanges) >= maxExchanges {
		l.stats.Shed++
		x.done(nil, errClusterBusy)
		return
	}
	c.lastExchange++
	x.id, c.exchanges[c.lastExchange] = c.lastExchange, x
	timeout := l.cfg.RequestTimeout
	if x.to.patience > 0 {
		timeout = x.to.patience
	}
	x.deadline = l.now.Add(timeout)
	l.try(x)
}

func (l *Layer) try(x *exchange) {
	l.timers.stop(x.retry)
	left := x.deadline.Sub(l.now)
	to, reachable := l.route(x)
	if left <= 0 || !reachable && x.attempt == 0 {
		// A letter that has left may still be answered after a reconnect, so
		// only one that never left fails at once.
		if x.taken {
			l.conclude(x, nil, errUnanswered)
		} else {
			l.conclude(x, nil, errUnreachable)
		}
		return
	}
	x.attempt++
	x.retry = l.after(min(left, retryPause*time.Duration(min(x.attempt, 4))), func() {
		l.cluster.whereabouts.delete(x.to)
		l.try(x)
	})
	if x.searching = reachable && to == queue.ToAll; x.searching {
		x.silent = l.servers()
		if l.searchFailed(x) {
			return
		}
	}
	if reachable {
		l.mail(to, &clusterpb.Envelope{
			Kind: x.kind, Exchange: x.id, Attempt: x.attempt, TtlMs: max(1, left.Milliseconds()),
			Player: x.to.player, Name: x.to.nameKey, Frame: x.frame, Origin: x.origin,
		})
	}
}

// route returns where x's next attempt goes.
func (l *Layer) route(x *exchange) (to string, reachable bool) {
	c := &l.cluster
	switch member := x.to.member; {
	case member == l.cfg.ID, member == "" && l.roll.find(x.to.player, x.to.nameKey) != nil:
		return l.cfg.ID, true
	case member == queue.ToCenter:
		return member, c.center != nil
	case member != "":
		return member, c.up && c.peers[member].alive()
	}
	if server, _ := c.whereabouts.get(x.to); c.peers[server].alive() {
		return server, c.up
	}
	return queue.ToAll, c.up
}

// searchFailed concludes x if every server has denied having its player.
func (l *Layer) searchFailed(x *exchange) bool {
	// Only a heard center shows that the link carries letters at all.
	heard := l.cfg.Center || l.cluster.center != nil && l.cluster.center.silence <= 2
	if len(x.silent) > 0 || !l.cluster.settled() || !heard || l.roll.find(x.to.player, x.to.nameKey) != nil {
		return false
	}
	l.conclude(x, nil, errOffline)
	return true
}

// answered takes an ABSENT, a TAKEN or a DONE.
func (l *Layer) answered(e *clusterpb.Envelope) {
	x := l.cluster.exchanges[e.Exchange]
	if x == nil || e.ToIncarnation != l.cluster.incarnation {
		return
	}
	switch e.Kind {
	case clusterpb.Envelope_TAKEN:
		if !x.taken && x.to.patience == 0 {
			x.deadline = l.now.Add(takenTimeouts * l.cfg.RequestTimeout)
		}
		x.taken = true
	case clusterpb.Envelope_ABSENT:
		switch {
		case e.Attempt != x.attempt:
		case x.searching:
			x.silent = slices.DeleteFunc(x.silent, func(id string) bool { return id == e.From })
			l.searchFailed(x)
		default:
			l.cluster.whereabouts.delete(x.to)
			l.try(x)
		}
	default:
		if x.searching {
			l.cluster.whereabouts.put(x.to, e.From)
		}
		if e.Code != "" {
			l.conclude(x, e, &packets.Error{Code: e.Code, Message: e.Message})
		} else {
			l.conclude(x, e, nil)
		}
	}
}

func (l *Layer) conclude(x *exchange, reply *clusterpb.Envelope, err error) {
	l.timers.stop(x.retry)
	delete(l.cluster.exchanges, x.id)
	x.done(reply, err)
}

// exchangeAll runs the exchanges side by side, and parks t until all have ended.
func (t *Turn) exchangeAll(done func(*clusterpb.Envelope, error), exchanges ...*exchange) {
	t.mustWait()
	open, parked := len(exchanges), false
	for _, x := range exchanges {
		x.done = func(reply *clusterpb.Envelope, err error) {
			done(reply, err)
			if open--; open == 0 && parked {
				t.layer.wake(t)
			}
		}
		t.layer.exchange(x)
	}
	if parked = open > 0; parked {
		t.park()
	}
}

// exchange runs x, and parks t until it has ended.
func (t *Turn) exchange(x *exchange) (reply *clusterpb.Envelope, err error) {
	t.exchangeAll(func(r *clusterpb.Envelope, e error) { reply, err = r, e }, x)
	return reply, err
}
