package user

import (
	"math"
	"time"

	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/packets"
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
	// recoveryTime is how long after losing the link or the leader a letter waits
	// for another, in place of failing at once.
	recoveryTime = 1500 * time.Millisecond
)

// cluster is the layer's view of the other members.
type cluster struct {
	incarnation uint64
	self        Member
	leadUntil   time.Time

	up            bool
	beats         int // since the link came up
	nextComplaint int // the beat at which an incompatible member may be logged again
	troubleAt     time.Time
	peers         map[string]*peer
	term          int64 // the highest that any center has claimed
	leader        *peer // nil unless it is alive, and holds that term

	own []*clusterpb.Envelope // letters to ourselves, not yet read

	exchanges    map[uint64]*exchange
	sending      int // how many of them are one-way
	lastExchange uint64
	whereabouts  recent[identity, string] // the shard that last had a player

	serving    int
	served     servedRequests
	broadcasts broadcasts
}

// A peer is another member.
type peer struct {
	Member
	incarnation uint64
	silence     int // in our heartbeats

	// The least difference seen between our clock and its own, in this beat and
	// the one before. It is what a letter that was not held up shows.
	offset, lastOffset int64
}

func (p *peer) alive() bool { return p != nil && p.silence < deadBeats }

func (l *Layer) startCluster(incarnation uint64) {
	c := &l.cluster
	// The shards share an incarnation, so each numbers its exchanges apart.
	c.incarnation, c.lastExchange = incarnation, uint64(l.index)<<56
	c.self = Member{ID: l.cfg.ID, Center: l.cfg.Center, State: Active, Capacity: l.cfg.Capacity, Addresses: l.cfg.Addresses}
	c.self.Shards = queue.ShardIDs(l.cfg.ID, len(l.shards))
	c.peers, c.exchanges = map[string]*peer{}, map[uint64]*exchange{}
	c.served.byID = map[requestID]*servedRequest{}
	l.repeat(heartbeatPause, l.beat)
	l.repeat(forgetServedEvery, l.forgetServed)
	l.repeat(recentAge, func() {
		c.whereabouts.age()
		c.broadcasts.seen.age()
		l.roll.evicted.age()
		l.roll.moved.age()
	})
}

func (l *Layer) beat() {
	c := &l.cluster
	c.beats++
	l.introduce(queue.ToAll)
	c.broadcasts.trim(l.now)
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
	l.depose(p)
	l.logNews(p, "member is gone")
}

func (l *Layer) logNews(p *peer, news string) {
	if l == l.First() {
		l.cfg.Log.Info().Str("member", p.ID).Msg(news)
	}
}

// depose notes that p does not lead.
func (l *Layer) depose(p *peer) {
	if c := &l.cluster; c.leader == p && p != nil {
		c.leader, c.troubleAt = nil, l.now
	}
}

func (l *Layer) recovering() bool { return l.now.Sub(l.cluster.troubleAt) < recoveryTime }

// settled reports whether the servers that we hear are all that there are.
func (c *cluster) settled() bool {
	for _, p := range c.peers {
		if p.silence <= 2 { // so the link does carry letters
			return c.up && c.beats >= settleBeats
		}
	}
	return false
}

func (l *Layer) uptime() time.Duration { return l.now.Sub(l.started) }

func (l *Layer) clock() int64 { return l.uptime().Milliseconds() }

func (l *Layer) delivered(d queue.Delivery) {
	c := &l.cluster
	switch d.Event {
	case queue.Opened:
		c.up, c.beats, c.nextComplaint = true, 0, 0
		l.stats.Connects++
		l.introduce(queue.ToAll)
	case queue.Closed:
		c.up, c.leader, c.troubleAt = false, nil, l.now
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
	from := queue.MemberOf(e.From)
	switch {
	case e.Protocol != clusterProtocol:
		l.heardOtherRelease(e)
		return false
	case from != l.cfg.ID:
	case e.Incarnation == c.incarnation: // another of our shards
		if e.Status != nil {
			c.self.update(e.Status)
		}
		return true
	default:
		l.heardTwin(e)
		return false
	}
	p := c.peers[from]
	if p == nil || p.incarnation != e.Incarnation {
		l.depose(p)
		p = &peer{
			Member:      Member{ID: from, Center: e.FromCenter, State: Passive, Shards: queue.ShardIDs(from, int(e.Shards))},
			incarnation: e.Incarnation, silence: deadBeats, offset: math.MaxInt64, lastOffset: math.MaxInt64,
		}
		c.peers[from] = p
	}
	if e.Kind == clusterpb.Envelope_GOODBYE {
		l.lost(p)
		return false
	}
	if !p.alive() {
		l.logNews(p, "member is here")
		l.introduce(p.ID)
	}
	p.silence = 0
	if e.Status != nil {
		p.update(e.Status)
	}
	offset := l.clock() - e.SentMs
	p.offset = min(p.offset, offset)
	inTime := e.TtlMs == 0 || offset-min(p.offset, p.lastOffset) < e.TtlMs
	return (!p.Center || l.heardCenter(p, e)) && inTime
}

// heardCenter follows who leads, and reports false for a deposed leader's order.
func (l *Layer) heardCenter(p *peer, e *clusterpb.Envelope) bool {
	c := &l.cluster
	p.Term = e.Term
	if e.Term == 0 || e.Term < c.term {
		p.Term = 0
		l.depose(p)
		// A GSGS request is no order, but what any member may ask, as for an operator.
		h, _ := packets.ParseHeader(e.Frame)
		return e.Kind != clusterpb.Envelope_REQUEST || h.Route == packets.GSGS
	}
	if c.up && (c.leader != p || e.Term > c.term) {
		if c.leader != nil && c.leader != p {
			c.leader.Term = 0
		}
		c.term, c.leader = e.Term, p
		for _, fn := range l.registry.onLinked {
			l.spawn("linked", fn)
		}
	}
	return true
}

// mail sends e to one shard, which may be this one, or to all the shards of a member. It reports false
// if e could not be sent. Even a message that was sent may be lost on its way.
func (l *Layer) mail(to string, e *clusterpb.Envelope) (left bool) {
	c := &l.cluster
	if to != queue.ToAll && !c.knows(to) { // NATS closes a connection that uses an invalid subject
		l.stats.Unsent++
		return false
	}
	l.sign(e)
	if to == l.Shard() || to == l.cfg.ID {
		c.own = append(c.own, e)
	}
	if to == l.Shard() {
		return true
	}
	data, _ := e.MarshalVT() // proto3 cannot fail
	l.mailSiblings(to, data)
	return c.local(to) || l.publish(to, data)
}

// sign fills in who sends e.
func (l *Layer) sign(e *clusterpb.Envelope) {
	e.Protocol, e.From, e.Shards, e.Incarnation = clusterProtocol, l.Shard(), uint32(len(l.shards)), l.cluster.incarnation
	e.FromCenter, e.Term, e.SentMs = l.cfg.Center, l.Term(), l.clock()
}

// publish hands an encoded message to the link, and reports whether the link accepted it.
func (l *Layer) publish(to string, data []byte) bool {
	if !l.cluster.up || l.conflict != nil || !l.cfg.Letters.Put(queue.Letter{To: to, Data: data}) {
		l.stats.Unsent++
		return false
	}
	return true
}

// readOwnLetters opens the letters to ourselves, and reports whether there were
// any. They take the same path as others, so local and remote players behave alike.
func (l *Layer) readOwnLetters() bool {
	letters := l.cluster.own
	if len(letters) == 0 {
		return false
	}
	l.cluster.own = nil
	for _, e := range letters {
		l.open(e)
	}
	return true
}
