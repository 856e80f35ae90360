// Package session holds what a server remembers of one login, so that its client can resend and
// resume without loss: the requests that were answered, the pushes that may not have arrived, and
// the messages that it has had. It also packs that memory for a move to another server.
//
// It runs no turn and touches no connection. Its values belong to the loop of the player's shard.
package session

import (
	"net/netip"
	"slices"

	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/layers/queue"
)

const (
	// maxReceived bounds the ids of messages that are kept for one player.
	maxReceived = 1024
	// maxHandedOverAnswers bounds each of the two logs of answers that a player takes to another server.
	maxHandedOverAnswers = 256 << 10
)

// A Login says which session of which player this is.
type Login struct {
	Player int64
	Name   string
	Epoch  int64 // raised each time that a server takes the player
	First  int64 // the epoch at LOGIN; a resume keeps it
}

// Info describes a session at one instant.
type Info struct {
	Login
	Connected bool // false while the player lingers
	Confirmed bool // its client is known to have read the answer to its latest LOGIN or RESUME
	Addr      netip.Addr
	Transport queue.Transport
	Version   queue.ClientVersion
}

// A Resumption is how far a login had come on the server before this one.
type Resumption struct {
	LastPush uint32
	Stored   []int64 // the seqs of its latest requests that have receipts
	Handover []byte  // from that server, if it answered
	Missed   bool    // that server knows that the client may lack something
	// Digests has those requests' digests, by seq. It is needed only without a handover.
	Digests map[uint32][]byte
}

// A Continuation says what a client that resumes can be given of what it has missed.
type Continuation struct {
	Complete bool // it can be given everything
	Replayed bool // it can be given every numbered push, under the number that the push had before
	// NeedsGoodbye says that Complete is false only because the client's old connection might have died unnoticed.
	// A client that reads that connection to its end has missed nothing.
	NeedsGoodbye bool
	// Doubtful says that the client may lack a watched push, such as a whisper, although its last_push covers that push.
	// That can happen once this login's pushes have been renumbered.
	Doubtful bool
}

// Memory is all that a session remembers of its client.
type Memory struct {
	Requests Requests
	Pushes   Pushes

	received    []uint64 // the ids of the latest messages
	oldReceived int      // how many of them were there at the last call of Age
}

// HasReceived reports whether the player has lately had the message with this id.
func (m *Memory) HasReceived(id uint64) bool { return slices.Contains(m.received, id) }

// MarkReceived notes that the player has had a message.
func (m *Memory) MarkReceived(id uint64) {
	m.received = append(m.received, id)
	if len(m.received) > maxReceived {
		m.received, m.oldReceived = m.received[1:], max(0, m.oldReceived-1)
	}
}

// Age drops what was already there when it was last called.
func (m *Memory) Age() {
	m.Requests.age()
	m.Pushes.kept.age()
	m.received = append([]uint64(nil), m.received[m.oldReceived:]...)
	m.oldReceived = len(m.received)
}

// Handover packs the memory of a session that has ended, for the player's next server.
func (m *Memory) Handover() *clusterpb.Handover {
	r, p := &m.Requests, &m.Pushes
	// The latest answer is kept whatever its size, and might not fit a message between servers.
	r.answers.reads.trim(maxHandedOverAnswers)
	r.answers.writes.trim(maxHandedOverAnswers)
	h := &clusterpb.Handover{
		LastPush: p.last, SeenPush: p.seen, Unconfirmed: p.unconfirmed, Renumbered: p.renumbered, Pushes: p.kept.frames(), Received: m.received,
		HighestSeq: r.highest, Answered: r.answered[:], Stored: r.stored, Answers: r.answers.reads.frames(), WriteAnswers: r.answers.writes.frames(),
	}
	if w := p.WatchedAfter(0); w != nil {
		h.FirstWatched = w.seq
	}
	return h
}

// Restore brings a new session as far as its login had come. h is the decoded handover, or nil if there is none.
func (m *Memory) Restore(from *Resumption, h *clusterpb.Handover) Continuation {
	r := &m.Requests
	r.stored = from.Digests
	if h != nil {
		r.highest, r.stored = h.HighestSeq, h.Stored
		copy(r.answered[:], h.Answered)
		r.answers.reads.frameLog, r.answers.writes.frameLog = logOf(h.Answers), logOf(h.WriteAnswers)
	}
	for _, seq := range from.Stored {
		r.Advance(uint32(seq))
		// Without its digest, a resend could not be told from a different request, so it does not run.
		if r.stored[uint32(seq)] == nil {
			r.markAnswered(uint32(seq))
		}
	}
	if h == nil {
		m.Pushes = Pushes{last: from.LastPush, seen: from.LastPush, unconfirmed: true, renumbered: true}
		return Continuation{}
	}
	m.received = h.Received
	m.Pushes = Pushes{last: h.LastPush, seen: h.SeenPush, kept: logOf(h.Pushes), unconfirmed: h.Unconfirmed, renumbered: h.Renumbered}
	replayed := m.Pushes.rewind(from.LastPush)
	noKnownGap := replayed && !from.Missed && !h.MissedChannel
	doubtful := h.FirstWatched != 0 && h.FirstWatched <= from.LastPush && h.Renumbered
	return Continuation{Complete: noKnownGap && !h.NeedsGoodbye, Replayed: replayed, Doubtful: doubtful, NeedsGoodbye: noKnownGap && h.NeedsGoodbye}
}
