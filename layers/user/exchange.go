package user

import (
	"cmp"
	"slices"
	"time"

	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/packets"
)

const (
	maxExchanges = 1 << 16
	// retryPause is the wait for an answer. It grows to four times as much.
	retryPause = 200 * time.Millisecond
	// shortPause is the wait for a link, a leader or a player that is about to be there.
	shortPause = 50 * time.Millisecond
	// takenTimeouts is how many timeouts a member gets for a request that it
	// says it is working on, as it may be waiting for the database.
	takenTimeouts = 5
)

// An exchange is a letter that is sent again until it is answered or time is up.
//
// No member knows where every player is. A letter for one goes to the server that
// had it last time, and failing that to all of them; each answers DONE or ABSENT.
// So a player can be reached the moment that it is listed, the center has no part
// in it, and no table can stay wrong after a loss.
type exchange struct {
	id       uint64
	to       Address
	kind     clusterpb.Envelope_Kind
	frame    []byte
	origin   *clusterpb.Origin
	unsaved  bool // the asker has writes that must come before the request's, and are not stored
	overlaps bool // the same packet goes to other addresses too
	watched  bool // the answer waits for the player's client; see [Layer.SendWatched]
	hurried  bool // it is watched, but its sender cannot wait
	done     func(*clusterpb.Envelope, error)
	deadline time.Time
	retry    *timer

	attempt   uint32
	sentAt    time.Time
	searching bool     // this attempt went to every server, for one player
	silent    []string // the shards that have yet to answer a search or a broadcast
	left      bool     // an attempt has gone to another member
	refusal   error    // of a shard that has refused a broadcast

	takenAt time.Time // when a member first said that it runs the request
	// The members, by their incarnations, that have been sent a request and may have run it.
	suspects []uint64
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
	if x.kind != clusterpb.Envelope_REQUEST {
		c.sending++
	}
	x.deadline = l.now.Add(cmp.Or(x.to.patience, l.cfg.RequestTimeout))
	l.try(x)
}

func (l *Layer) try(x *exchange) {
	switch {
	case !l.now.Before(x.deadline) && x.left:
		l.conclude(x, nil, errUnconfirmed)
	case !l.now.Before(x.deadline):
		l.conclude(x, nil, errUnreachable)
	case x.to.reach == allServers:
		l.tryAll(x)
	default:
		l.tryOne(x)
	}
}

func (l *Layer) tryOne(x *exchange) {
	to, reachable := l.route(x)
	switch {
	case reachable:
		l.beginAttempt(x)
		x.left = x.left || l.cluster.up
		if x.searching = to == queue.ToAll; x.searching {
			if x.silent = slices.DeleteFunc(l.otherShards(), l.outOfReach); l.searchFailed(x) {
				return
			}
		}
		if l.mail(to, l.envelope(x)) {
			l.suspect(x, to)
		}
	default:
		l.cutOff(x)
	}
}

func (l *Layer) outOfReach(shard string) bool { return !l.cluster.reachable(shard) }

// cutOff deals with an exchange that has nowhere to go. A letter that has left may yet
// be answered, and a center that has just gone has a standby. Otherwise it fails at once.
func (l *Layer) cutOff(x *exchange) {
	if x.left || l.recovering() && (x.to.reach != oneServer || !l.cluster.up) {
		l.retryAfter(x, shortPause)
	} else {
		l.conclude(x, nil, errUnreachable)
	}
}

// tryAll sends a broadcast to all at first, and then to those that are silent.
func (l *Layer) tryAll(x *exchange) {
	l.beginAttempt(x)
	if x.attempt == 1 {
		x.silent = append(l.otherShards(), l.Shard())
		l.mail(queue.ToAll, l.envelope(x))
		l.mail(l.Shard(), l.envelope(x))
		return
	}
	for _, id := range x.silent {
		l.mail(id, l.envelope(x))
	}
	l.strike(x, func(id string) bool { return !l.cluster.alive(id) && l.cluster.up })
}

// strike stops waiting for some servers' answers to a broadcast.
func (l *Layer) strike(x *exchange, which func(id string) bool) {
	if x.silent = slices.DeleteFunc(x.silent, which); len(x.silent) == 0 {
		l.conclude(x, nil, x.refusal)
	}
}

func (l *Layer) beginAttempt(x *exchange) {
	if x.attempt > 0 {
		l.stats.Retries++
	}
	x.attempt, x.sentAt = x.attempt+1, l.now
	l.retryAfter(x, retryPause*time.Duration(min(x.attempt, 4)))
}

func (l *Layer) retryAfter(x *exchange, pause time.Duration) {
	l.timers.stop(x.retry)
	x.retry = l.after(min(pause, x.deadline.Sub(l.now)), func() {
		if x.to.reach == onePlayer {
			l.cluster.whereabouts.delete(x.to.who)
		}
		l.try(x)
	})
}

func (l *Layer) envelope(x *exchange) *clusterpb.Envelope {
	return &clusterpb.Envelope{
		Kind: x.kind, Exchange: x.id, Attempt: x.attempt, TtlMs: max(1, x.deadline.Sub(l.now).Milliseconds()),
		ForPlayer: x.to.reach == onePlayer, Player: x.to.who.id, Name: x.to.who.nameKey, Channel: x.to.channel, Sender: x.to.sender,
		Frame: x.frame, Origin: x.origin, Overlapping: x.overlaps, ReadOnly: x.to.readOnly, Unsaved: x.unsaved,
		Watched: x.watched, Hurried: x.hurried,
	}
}

// route returns where the next attempt goes, for a letter to one player or member.
func (l *Layer) route(x *exchange) (to string, reachable bool) {
	c := &l.cluster
	switch a := x.to; {
	case a.reach == leader && c.leader == nil:
		return "", false
	case a.reach == leader:
		return c.leader.ID, true
	case a.reach == oneServer:
		return home(c.shardsAt(a.member), a.resident), c.reachable(a.member)
	case l.roll.find(a.who) != nil:
		return l.Shard(), true
	}
	if shard, _ := c.whereabouts.get(x.to.who); c.reachable(shard) {
		return shard, true
	}
	return queue.ToAll, c.up || len(l.shards) > 1
}

// searchFailed ends an attempt, and reports true, if every shard has denied having its player.
func (l *Layer) searchFailed(x *exchange) bool {
	if len(x.silent) > 0 {
		return false
	}
	if l.roll.find(x.to.who) != nil || l.moving(x.to.who) {
		l.retryAfter(x, shortPause)
		return false
	}
	if !l.cluster.up {
		l.cutOff(x)
		return true
	}
	if !l.cluster.settled() {
		return false
	}
	l.conclude(x, nil, errOffline)
	return true
}

// answered takes an answer to one of our letters.
func (l *Layer) answered(e *clusterpb.Envelope) {
	x := l.cluster.exchanges[e.Exchange]
	if x == nil || e.ToIncarnation != l.cluster.incarnation {
		return
	}
	x.acquit(e)
	from := func(id string) bool { return id == e.From }
	switch {
	case x.to.reach == allServers:
		if e.Code != "" && slices.ContainsFunc(x.silent, from) {
			x.refusal = &packets.Error{Code: e.Code, Message: e.Message}
		}
		l.strike(x, from)
	case e.Kind == clusterpb.Envelope_DONE:
		l.finish(x, e)
	case e.Kind == clusterpb.Envelope_TAKEN:
		l.noteTaken(x)
	case e.Attempt != x.attempt:
	case e.Kind == clusterpb.Envelope_LATER:
		l.retryAfter(x, shortPause)
	case x.searching:
		x.silent = slices.DeleteFunc(x.silent, from)
		l.searchFailed(x)
	default: // the player has left the server that had it
		l.cluster.whereabouts.delete(x.to.who)
		l.try(x)
	}
}

func (l *Layer) noteTaken(x *exchange) {
	if x.to.reach == leader && x.attempt == 1 {
		l.cluster.self.Delay += (l.now.Sub(x.sentAt) - l.cluster.self.Delay) / 8
	}
	first := x.takenAt.IsZero()
	if first {
		x.takenAt = l.now
	}
	switch {
	case x.to.longest > 0:
		x.deadline = l.now.Add(min(cmp.Or(x.to.patience, l.cfg.RequestTimeout), x.takenAt.Add(x.to.longest).Sub(l.now)))
	case first && x.to.patience == 0:
		x.deadline = l.now.Add(takenTimeouts * l.cfg.RequestTimeout)
	}
}

func (l *Layer) finish(x *exchange, e *clusterpb.Envelope) {
	if x.searching {
		l.cluster.whereabouts.put(x.to.who, e.From)
	}
	if x.kind == clusterpb.Envelope_REQUEST && x.to.reach != onePlayer && len(e.Frame) > smallFrame {
		l.mail(e.From, &clusterpb.Envelope{Kind: clusterpb.Envelope_RECEIVED, Exchange: x.id})
	}
	if e.Code != "" {
		l.conclude(x, e, &packets.Error{Code: e.Code, Message: e.Message})
	} else {
		l.conclude(x, e, nil)
	}
}

func (l *Layer) conclude(x *exchange, reply *clusterpb.Envelope, err error) {
	l.timers.stop(x.retry)
	delete(l.cluster.exchanges, x.id)
	if x.kind != clusterpb.Envelope_REQUEST {
		l.cluster.sending--
	}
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
		l, began := t.layer, t.layer.watch.mark
		t.park("the cluster", exchanges[0].to.describe())
		if t.mailbox != nil && t.mailbox.client.jobs > 0 && l.watch.mark-began > l.cfg.RequestWait {
			l.excuseWait(t.mailbox)
		}
	}
}

// exchange runs x, and parks t until it has ended.
func (t *Turn) exchange(x *exchange) (reply *clusterpb.Envelope, err error) {
	t.exchangeAll(func(r *clusterpb.Envelope, e error) { reply, err = r, e }, x)
	return reply, err
}
