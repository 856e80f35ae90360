package user

import (
	"slices"
	"time"

	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/packets"
)

// mailboxBytes bounds the packets that wait in a mailbox, from each source.
const mailboxBytes = 1 << 20

// messageLead is how much more time other players' messages may take than the client's own
// packets, while the mailbox stays busy. Past it, the client's packets go first.
const messageLead = 100 * time.Millisecond

// A job is a turn that has not started.
type job struct {
	handler    *handler
	packet     packets.Packet // nil for a chore
	seq        int64          // of a client's request, or noSeq
	arrived    time.Duration  // by Config.Clock; 0 stands for when its turn starts
	size       int32          // of the packet's body
	fromClient bool

	// Only for a player's request:
	repeatsWrite bool // it has stored something in an earlier stay
	undigested   bool // digest is not set yet; see digest.go
	tag          uint32
	digest       queue.Digest
}

// isMessage reports whether another turn has sent the job.
func (j *job) isMessage() bool { return j.packet != nil && !j.fromClient }

// nudgeID is the id of the message that makes a player read its friends, blocks and stored whispers again.
// It has no content, so one that waits in a mailbox does the work of any that follow it.
var nudgeID = new(clusterpb.GSGS_SOCIAL_NOT).PacketInfo().ID

// A load is what waits in a mailbox from one source.
type load struct{ jobs, bytes int32 }

// A mailbox runs the jobs of one player, or one guest, one at a time. The client's
// packets, the game's messages and the framework's messages are limited apart, so that
// none crowds out another. Chores are bounded by what causes them.
type mailbox struct {
	turn     Turn // reused by each job
	busy     bool
	jobs     []job
	client   load
	messages load          // the game's
	notices  load          // the framework's messages
	lead     time.Duration // of messages over the client's packets; see messageLead
	begun    time.Duration // its turn, by Config.Clock
	pace     time.Duration // the mean time of its turns, while it is behind; else 0
	excused  time.Duration // by Config.Clock: until when arrivals count as a backlog (see excuseResends), or 0
	heldUp   int32         // how many of the jobs have immediate handlers

	waitExcused bool // see excuseWait
}

func (m *mailbox) loadOf(j *job) *load {
	switch {
	case j.fromClient:
		return &m.client
	case j.handler.info.ID < packets.FirstGameID:
		return &m.notices
	}
	return &m.messages
}

func (m *mailbox) count(j *job, n int32) {
	if j.packet != nil {
		load := m.loadOf(j)
		load.jobs += n
		load.bytes += n * j.size
	}
	if j.handler.immediate {
		m.heldUp += n
	}
}

// runsNow reports whether h may pass p's mailbox. It may not while its feature
// is to be loaded, which would undo its work, nor pass those that waited for that.
func (p *player) runsNow(h *handler) bool {
	return h.immediate && p.phase == playing && p.stale&h.feature.bit() == 0 && p.mailbox.heldUp == 0
}

// find returns the request seq if it is waiting or running, or else nil.
func (m *mailbox) find(seq int64) *job {
	if m.busy && m.turn.job.seq == seq {
		return &m.turn.job
	}
	if i := slices.IndexFunc(m.jobs, func(j job) bool { return j.seq == seq }); i >= 0 {
		return &m.jobs[i]
	}
	return nil
}

// takeAll empties the mailbox, and returns what waited.
func (m *mailbox) takeAll() []job {
	jobs := m.jobs
	m.jobs, m.client, m.messages, m.notices, m.heldUp = nil, load{}, load{}, load{}, 0
	return jobs
}

// post adds j, and reports false if there is no room for it.
func (l *Layer) post(m *mailbox, j *job) bool {
	if !m.busy {
		l.begin(m, j)
		return true
	}
	if load := m.loadOf(j); j.packet != nil && (int(load.jobs) >= l.cfg.Mailbox || load.bytes >= mailboxBytes) {
		if j.handler.info.ID != nudgeID {
			return false
		}
		// A nudge is never refused. Otherwise other players could fill the mailbox, and this player
		// would miss a friend request or a stored whisper.
		if slices.ContainsFunc(m.jobs, func(waiting job) bool { return waiting.handler == j.handler }) {
			return true
		}
	}
	m.count(j, 1)
	m.jobs = append(m.jobs, *j)
	return true
}

// postFirst adds a chore ahead of all that waits.
func (l *Layer) postFirst(m *mailbox, j job) {
	if !m.busy {
		l.begin(m, &j)
		return
	}
	m.jobs = slices.Insert(m.jobs, 0, j)
}

func (l *Layer) begin(m *mailbox, j *job) {
	m.busy, m.begun = true, l.watch.mark
	if m.client.jobs == 0 && m.excused < m.begun {
		m.excused, m.waitExcused = 0, false // the backlog is gone
	}
	m.turn.layer, m.turn.mailbox, m.turn.job = l, m, *j
	l.wake(&m.turn)
}

// turnEnded starts the mailbox's next job.
func (l *Layer) turnEnded(m *mailbox) {
	took := l.watch.mark - m.begun
	if m.turn.job.fromClient {
		m.lead = max(0, m.lead-took)
		l.notePace(m, took)
	} else if m.turn.job.isMessage() {
		m.lead = min(m.lead+took, 2*messageLead)
	}
	m.busy, m.turn.job, m.turn.progress = false, job{}, progress{}
	if c := m.turn.conn; c != nil {
		l.guestTurnEnded(c)
	}
	if len(m.jobs) == 0 {
		m.jobs, m.lead = nil, 0 // a burst's worth of room is not kept for every player
		return
	}
	next := m.takeNext()
	l.begin(m, &next)
}

// takeNext removes the oldest job, or passes over the messages that have had their share.
func (m *mailbox) takeNext() job {
	i := 0
	for m.lead > messageLead && m.client.jobs > 0 && m.jobs[i].isMessage() {
		i++
	}
	j := m.jobs[i]
	copy(m.jobs[1:], m.jobs[:i])
	m.jobs[0], m.jobs = job{}, m.jobs[1:]
	m.count(&j, -1)
	return j
}
