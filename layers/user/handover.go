package user

import (
	"slices"
	"time"

	"github.com/lamina-mmo/lamina/internal/engine/assembly"
	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/packets"
)

// A player who moves takes along what only its old server knew: the pushes and
// answers that its client may have missed, and which messages it has had. While
// it is on its way, the old server tells senders to try again.

const (
	// moveTime is how long a player may take from one server's roll to the next's.
	moveTime = 3 * time.Second
	// maxReceived bounds the ids of messages that are kept for one player.
	maxReceived = 1024
	// maxHandedOverAnswers bounds each of the two logs of answers that a player takes along.
	maxHandedOverAnswers = 256 << 10
)

// receivedIDs is the messages that a player has had lately, so that it gets none twice.
type receivedIDs struct {
	ids []uint64
	old int // how many were there at the last call of age
}

func (r *receivedIDs) has(id uint64) bool { return slices.Contains(r.ids, id) }

func (r *receivedIDs) add(id uint64) {
	if r.ids = append(r.ids, id); len(r.ids) > maxReceived {
		r.ids, r.old = r.ids[1:], max(0, r.old-1)
	}
}

func (r *receivedIDs) age() {
	r.ids = append([]uint64(nil), r.ids[r.old:]...)
	r.old = len(r.ids)
}

// noteMove says that p is about to be on another server, or on this one anew.
func (l *Layer) noteMove(p *player) {
	l.roll.moved.put(identity{id: p.Player}, l.now)
	l.roll.moved.put(identity{nameKey: p.nameKey}, l.now)
}

func (l *Layer) moving(who identity) bool {
	at, moved := l.roll.moved.get(who)
	return moved && l.now.Sub(at) < moveTime
}

// ids returns the ids of the broadcasts that are kept.
func (b *broadcasts) ids() []uint64 {
	ids := make([]uint64, len(b.latest))
	for i, one := range b.latest {
		ids[i] = one.id
	}
	return ids
}

// Pack has the turn's player, which is leaving, take data along if it is moving to
// another server. It is for state that is not worth storing: a crash loses it.
func (l *Layer) Pack(t *Turn, name string, data []byte) {
	p := t.mustPlayer()
	if p.luggage == nil {
		p.luggage = map[string][]byte{}
	}
	p.luggage[name] = data
}

// Unpack returns, once, what the turn's player has brought along under a name.
func (l *Layer) Unpack(t *Turn, name string) (data []byte, brought bool) {
	p := t.mustPlayer()
	data, brought = p.luggage[name]
	delete(p.luggage, name)
	return data, brought
}

// handover packs up a player that has gone.
func (l *Layer) handover(p *player) []byte {
	r := &p.requests
	// The latest answer is kept whatever its size, and might not fit a message between servers.
	r.answers.reads.trim(maxHandedOverAnswers)
	r.answers.writes.trim(maxHandedOverAnswers)
	// The next server catches up on broadcasts only as far back as a move usually takes.
	missed := p.exit.missedChannelAt
	data, _ := (&clusterpb.Handover{
		LastPush: p.pushes.last, SeenPush: p.pushes.seen, Unconfirmed: p.pushes.unconfirmed, Pushes: p.pushes.kept.frames(),
		MissedChannel: missed != 0 && l.uptime()-missed > moveTime/2 || p.exit.mayLackChannel && !p.exit.redirected,
		NeedsGoodbye:  p.exit.mayLackChannel && p.exit.redirected,
		HighestSeq:    r.highest, Answered: r.answered[:], Stored: r.stored, Answers: r.answers.reads.frames(), WriteAnswers: r.answers.writes.frames(),
		Luggage: p.luggage, Received: p.received.ids, Broadcasts: p.exit.broadcasts,
	}).MarshalVT() // proto3 cannot fail
	return data
}

// An arrival is what a player that has just moved in has had of broadcasts.
type arrival struct {
	since time.Time // broadcasts from then on may have passed it by
	ids   []uint64  // sorted
}

func (a *arrival) had(id uint64) bool {
	if a == nil {
		return false
	}
	_, found := slices.BinarySearch(a.ids, id)
	return found
}

// restore brings a new player as far as its login had come.
func (l *Layer) restore(p *player, from *assembly.Resumption) assembly.Continuation {
	var h clusterpb.Handover
	handedOver := len(from.Handover) > 0 && h.UnmarshalVT(from.Handover) == nil
	r := &p.requests
	if r.stored = from.Digests; handedOver {
		r.highest, r.stored = h.HighestSeq, h.Stored
		copy(r.answered[:], h.Answered)
		r.answers.reads.frameLog, r.answers.writes.frameLog = logOf(h.Answers), logOf(h.WriteAnswers)
	}
	for _, seq := range from.Stored {
		// Without its digest, a resend could not be told from a different request, so it does not run.
		if r.advance(uint32(seq)); r.stored[uint32(seq)] == nil {
			r.markAnswered(uint32(seq))
		}
	}
	if !handedOver {
		p.pushes.last, p.pushes.seen, p.pushes.unconfirmed = from.LastPush, from.LastPush, true
		return assembly.Continuation{}
	}
	p.luggage, p.received.ids = h.Luggage, h.Received
	p.pushes = pushes{last: h.LastPush, seen: h.SeenPush, kept: logOf(h.Pushes), unconfirmed: h.Unconfirmed}
	slices.Sort(h.Broadcasts)
	p.arrival = &arrival{since: l.now.Add(-moveTime), ids: h.Broadcasts}
	replayed := p.pushes.rewind(from.LastPush)
	noKnownGap := replayed && !from.Missed && !h.MissedChannel
	return assembly.Continuation{Complete: noKnownGap && !h.NeedsGoodbye, Replayed: replayed, NeedsGoodbye: noKnownGap && h.NeedsGoodbye}
}

// catchUp shows a player that has just moved in the broadcasts that it missed.
func (l *Layer) catchUp(p *player) {
	if p.arrival == nil || p.arrival.since.IsZero() {
		return
	}
	latest := l.cluster.broadcasts.latest
	// If the list is full, the old server's may lack its older half.
	for _, b := range latest[max(0, len(latest)-maxKeptBroadcasts/2):] {
		if !b.at.Before(p.arrival.since) && (b.Channel == "" || slices.Contains(p.channels, b.Channel)) {
			l.show(p, b)
		}
	}
	p.arrival.since = time.Time{}
	// Until then, a broadcast that it had there may still be on its way here.
	l.after(max(l.cfg.RequestTimeout, keepBroadcasts), func() { p.arrival = nil })
}

// Moving reports whether the turn's player, which is leaving, may be about to go on elsewhere.
func (l *Layer) Moving(t *Turn) bool {
	code := t.mustPlayer().exit.why.Code
	return code == packets.Replaced || code == packets.ShuttingDown
}
