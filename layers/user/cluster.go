package user

import (
	"math"
	"time"

	"github.com/lamina-mmo/lamina/internal/clusterpb"
	"github.com/lamina-mmo/lamina/layers/queue"
)

const (
	heartbeatPause = 500 * time.Millisecond
	// deadBeats is how many of our heartbeats a member may sit out. Counting
	// them, and not time, means that our own stall kills nobody.
	deadBeats = 6
	// forgetBeats is when a dead member's record is dropped.
	forgetBeats = 1200
	// settleBeats is how long after the link comes up others may still be
	// reconnecting, so that their silence proves nothing.
	settleBeats = 3
)

// cluster is the layer's view of the other members.
type cluster struct {
	incarnation uint64
	up          bool
	beats       int // since the link came up
	peers       map[string]*peer
	center      *peer // nil unless it is alive

	own []*clusterpb.Envelope // letters to ourselves, not yet read

	exchanges    map[uint64]*exchange
	lastExchange uint64
	whereabouts  recent[Address, string] // the server that last had a player

	serving   int
	delivered recent[messageID, struct{}]
	replies   recent[requestID, *clusterpb.Envelope] // nil while it is being served
}

// A peer is another member.
type peer struct {
	id          string
	incarnation uint64
	center      bool
	silence     int // in our heartbeats

	// The least difference seen between our clock and its own, in this beat and
	// the one before. It is what a letter that was not held up shows.
	offset, lastOffset int64
}

func (p *peer) alive() bool { return p != nil && p.silence < deadBeats }

func (l *Layer) startCluster() {
	c := &l.cluster
	c.incarnation = l.cfg.Rand.Uint64()
	c.peers, c.exchanges = map[string]*peer{}, map[uint64]*exchange{}
	l.repeat(heartbeatPause, l.beat)
	l.repeat(recentAge, func() {
		c.whereabouts.age()
		c.delivered.age()
		c.replies.age()
		l.roll.evicted.age()
	})
}

func (l *Layer) beat() {
	c := &l.cluster
	c.beats++
	l.mailAll(&clusterpb.Envelope{Kind: clusterpb.Envelope_HEARTBEAT})
	for id, p := range c.peers {
		if p.offset != math.MaxInt64 {
			p.offset, p.lastOffset = math.MaxInt64, p.offset
		}
		switch p.silence++; p.silence {
		case deadBeats:
			l.lost(p)
		case forgetBeats:
			delete(c.peers, id)
		}
	}
}

func (l *Layer) lost(p *peer) {
	p.silence = max(p.silence, deadBeats)
	if l.cluster.center == p {
		l.cluster.center = nil
	}
	l.cfg.Log.Info().Str("member", p.id).Msg("member is gone")
}

// servers returns the other game servers that are alive.
func (l *Layer) servers() []string {
	var ids []string
	for _, p := range l.cluster.peers {
		if p.alive() && !p.center {
			ids = append(ids, p.id)
		}
	}
	return ids
}

// settled reports whether the servers that we hear are all that there are.
func (c *cluster) settled() bool { return c.up && c.beats >= settleBeats }

func (l *Layer) clock() int64 { return l.now.Sub(l.started).Milliseconds() }

func (l *Layer) delivered(d queue.Delivery) {
	c := &l.cluster
	switch d.Event {
	case queue.Opened:
		c.up, c.beats = true, 0
		l.mailAll(&clusterpb.Envelope{Kind: clusterpb.Envelope_HEARTBEAT})
	case queue.Closed:
		c.up, c.center = false, nil
	case queue.Received:
		e := new(clusterpb.Envelope)
		if err := e.UnmarshalVT(d.Data); err != nil {
			l.cfg.Log.Warn().Err(err).Msg("dropped a letter that is no envelope")
			return
		}
		if l.heard(e) {
			l.open(e)
		}
	}
}

// heard notes that e's sender is alive, and reports whether e is still of use.
func (l *Layer) heard(e *clusterpb.Envelope) bool {
	c := &l.cluster
	if e.From == l.cfg.ID {
		if e.Incarnation != c.incarnation && e.Kind == clusterpb.Envelope_HEARTBEAT && c.beats%20 == 1 {
			l.cfg.Log.Error().Str("id", e.From).Msg("another member has the same id as this one; give each its own")
		}
		return false
	}
	p := c.peers[e.From]
	if p == nil || p.incarnation != e.Incarnation {
		p = &peer{id: e.From, incarnation: e.Incarnation, center: e.FromCenter, silence: deadBeats, offset: math.MaxInt64, lastOffset: math.MaxInt64}
		c.peers[e.From] = p
	}
	if e.Kind == clusterpb.Envelope_GOODBYE {
		l.lost(p)
		return false
	}
	if !p.alive() {
		l.cfg.Log.Info().Str("member", p.id).Msg("member is here")
		l.mail(p.id, &clusterpb.Envelope{Kind: clusterpb.Envelope_HEARTBEAT})
	}
	p.silence = 0
	if p.center && c.center != p && c.up {
		c.center = p
		for _, fn := range l.registry.onLinked {
			l.spawn("linked", fn)
		}
	}
	offset := l.clock() - e.SentMs
	p.offset = min(p.offset, offset)
	delay := offset - min(p.offset, p.lastOffset)
	return e.TtlMs == 0 || delay < e.TtlMs
}

// mail sends e to a member, which may be this one. It may be lost.
func (l *Layer) mail(to string, e *clusterpb.Envelope) {
	c := &l.cluster
	e.From, e.Incarnation, e.FromCenter, e.SentMs = l.cfg.ID, c.incarnation, l.cfg.Center, l.clock()
	if to == l.cfg.ID {
		c.own = append(c.own, e)
	} else if data, err := e.MarshalVT(); err == nil && c.up {
		l.cfg.Letters.Put(queue.Letter{To: to, Data: data})
	}
}

func (l *Layer) mailAll(e *clusterpb.Envelope) { l.mail(queue.ToAll, e) }

// readOwnLetters opens the letters to ourselves, and reports whether there were
// any. They take the same path as others, so local and remote players behave alike.
func (l *Layer) readOwnLetters() bool {
	letters := l.cluster.own
	l.cluster.own = nil
	for _, e := range letters {
		l.open(e)
	}
	return len(letters) > 0
}
