package engine

import (
	"slices"
	"time"

	"github.com/lamina-mmo/lamina/internal/engine/cluster"
	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/packets"
)

// mailboxBytes bounds the packets that wait in a mailbox, from each source.
const mailboxBytes = 1 << 20

// messageLead is how much more time other players' messages may take than the client's own
// packets, while the mailbox stays busy. Past it, the client's packets go first.
const messageLead = 100 * time.Millisecond

// An item is what one turn is to do.
type item struct {
	handler    *Handler
	packet     packets.Packet // nil for a chore
	seq        int64          // of a client's request, or noSeq
	arrived    time.Duration  // by Config.Clock; 0 stands for when its turn starts
	size       int32          // of the packet's body
	fromClient bool

	// Only for a request of another turn, and for any message to an actor:
	envelope *clusterpb.Envelope
	served   *cluster.Request // the record of it that still awaits its answer; nil for a request to a player

	// Only for a player's request:
	repeatsWrite bool // it has stored something in an earlier session
	undigested   bool // digest is not set yet; see digest.go
	tag          uint32
	digest       queue.Digest
}

func choreItem(name string, f *Feature, fn func(*Turn) error) *item {
	return &item{handler: chore(name, f, fn), seq: noSeq}
}

// isMessage reports whether another turn has sent the item.
func (it *item) isMessage() bool { return it.packet != nil && !it.fromClient }

// nudgeID is the id of the message that makes a player read its friends, blocks and stored whispers again.
// It has no content, so one that waits in a mailbox does the work of any that follow it.
var nudgeID = new(clusterpb.GSGS_SOCIAL_NOT).PacketInfo().ID

// A backlog is what waits in a mailbox from one source.
type backlog struct{ items, bytes int32 }

// A mailbox runs the turns of one player, one actor or one anonymous connection, one at a time. For a
// player, the client's packets, the game's messages and the framework's messages have separate limits,
// so that none crowds out another. An actor has limits of its own. Chores are bounded by what causes them.
type mailbox struct {
	turn     Turn // reused by each item
	busy     bool
	items    []item
	client   backlog
	messages backlog       // the game's
	notices  backlog       // the framework's messages
	lead     time.Duration // of messages over the client's packets; see messageLead
	begun    time.Duration // its turn, by Config.Clock
	pace     time.Duration // the mean time of its turns, while it is behind; else 0
	excused  time.Duration // by Config.Clock: until when arrivals are no sign of overload (see excuseResends), or 0
	heldUp   int32         // how many of the items have handlers that would usually run at once

	waitExcused bool // see excuseWait
}

func (m *mailbox) init(s *Shard) { m.turn.shard, m.turn.mailbox = s, m }

func (m *mailbox) now() time.Duration { return m.turn.shard.watch.Mark }

func (m *mailbox) backlogOf(it *item) *backlog {
	switch {
	case it.fromClient:
		return &m.client
	case it.handler.Info.ID < packets.FirstGameID:
		return &m.notices
	}
	return &m.messages
}

func (m *mailbox) count(it *item, n int32) {
	if it.packet != nil {
		b := m.backlogOf(it)
		b.items += n
		b.bytes += n * it.size
	}
	if it.handler.AtOnce {
		m.heldUp += n
	}
}

// find returns the request seq if it is waiting or running, or else nil.
func (m *mailbox) find(seq int64) *item {
	if m.busy && m.turn.item.seq == seq {
		return &m.turn.item
	}
	if i := slices.IndexFunc(m.items, func(it item) bool { return it.seq == seq }); i >= 0 {
		return &m.items[i]
	}
	return nil
}

// holds reports whether an item for h is waiting.
func (m *mailbox) holds(h *Handler) bool {
	return slices.ContainsFunc(m.items, func(it item) bool { return it.handler == h })
}

// takeAll empties the mailbox, and returns what waited.
func (m *mailbox) takeAll() []item {
	items := m.items
	m.items, m.client, m.messages, m.notices, m.heldUp = nil, backlog{}, backlog{}, backlog{}, 0
	return items
}

// post adds an item, and reports false if there is no room for it.
func (m *mailbox) post(it *item) bool {
	if !m.busy {
		m.begin(it)
		return true
	}
	if b := m.backlogOf(it); it.packet != nil && (int(b.items) >= m.turn.shard.cfg.Mailbox || b.bytes >= mailboxBytes) {
		if it.handler.Info.ID != nudgeID {
			return false
		}
		// A nudge is never refused. Otherwise other players could fill the mailbox, and this player
		// would miss a friend request or a stored whisper.
		if m.holds(it.handler) {
			return true
		}
	}
	m.add(it)
	return true
}

// add is post without a limit.
func (m *mailbox) add(it *item) {
	if !m.busy {
		m.begin(it)
		return
	}
	m.count(it, 1)
	m.items = append(m.items, *it)
}

// running returns the name of the handler whose turn is in progress, or "".
func (m *mailbox) running() string {
	if h := m.turn.item.handler; m.busy && h != nil {
		return h.Info.Name
	}
	return ""
}

// postFirst adds a chore ahead of all that waits.
func (m *mailbox) postFirst(it *item) {
	if m.busy {
		m.items = slices.Insert(m.items, 0, *it)
	} else {
		m.begin(it)
	}
}

func (m *mailbox) begin(it *item) {
	m.busy, m.begun = true, m.now()
	if m.client.items == 0 && m.excused < m.begun {
		m.excused, m.waitExcused = 0, false // the backlog is gone
	}
	m.turn.item = *it
	m.turn.wake()
}

// turnEnded starts the mailbox's next item.
func (m *mailbox) turnEnded() {
	took := m.now() - m.begun
	if m.turn.item.fromClient {
		m.lead = max(0, m.lead-took)
		m.notePace(took)
	} else if m.turn.item.isMessage() {
		m.lead = min(m.lead+took, 2*messageLead)
	}
	m.busy, m.turn.item, m.turn.progress = false, item{}, progress{}
	if c := m.turn.conn; c != nil {
		c.anonymousTurnEnded()
	}
	if len(m.items) == 0 {
		m.items, m.lead = nil, 0 // a burst's worth of room is not kept for every player
		return
	}
	next := m.takeNext()
	m.begin(&next)
}

// takeNext removes the oldest item, but skips messages once they have had their share.
func (m *mailbox) takeNext() item {
	i := 0
	for m.lead > messageLead && m.client.items > 0 && m.items[i].isMessage() {
		i++
	}
	it := m.items[i]
	copy(m.items[1:], m.items[:i])
	m.items[0], m.items = item{}, m.items[1:]
	m.count(&it, -1)
	return it
}
