package user

import (
	"slices"
	"time"

	"github.com/lamina-mmo/lamina/packets"
)

// mailboxBytes bounds the packets that wait in a mailbox, from either source.
const mailboxBytes = 1 << 20

// A job is a turn that has not started.
type job struct {
	handler    *handler
	packet     packets.Packet // nil for a chore
	seq        int64          // of a client's request, or noSeq
	arrived    time.Duration  // by Config.Clock; 0 stands for when its turn starts
	size       int32          // of the packet's body
	fromClient bool
}

// A load is what waits in a mailbox from one source.
type load struct{ jobs, bytes int32 }

// A mailbox runs the jobs of one player, or one guest, one at a time. The
// client's packets and other players' messages are limited apart, so that
// neither crowds out the other. Chores are bounded by what causes them.
type mailbox struct {
	turn     Turn // reused by each job
	busy     bool
	jobs     []job
	client   load
	messages load
	begun    time.Duration // its turn, by Config.Clock
	pace     time.Duration // the mean time of its turns, while it is behind; else 0
	heldUp   int32         // how many of the jobs have immediate handlers
}

func (m *mailbox) loadOf(j job) *load {
	if j.fromClient {
		return &m.client
	}
	return &m.messages
}

func (m *mailbox) count(j job, n int32) {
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

// holds reports whether the request seq is waiting or running.
func (m *mailbox) holds(seq int64) bool {
	return m.busy && m.turn.job.seq == seq || slices.ContainsFunc(m.jobs, func(j job) bool { return j.seq == seq })
}

// takeAll empties the mailbox, and returns what waited.
func (m *mailbox) takeAll() []job {
	jobs := m.jobs
	m.jobs, m.client, m.messages, m.heldUp = nil, load{}, load{}, 0
	return jobs
}

// post adds j, and reports false if there is no room for it.
func (l *Layer) post(m *mailbox, j job) bool {
	if !m.busy {
		l.begin(m, j)
		return true
	}
	if load := m.loadOf(j); j.packet != nil && (int(load.jobs) >= l.cfg.Mailbox || load.bytes >= mailboxBytes) {
		return false
	}
	m.count(j, 1)
	m.jobs = append(m.jobs, j)
	return true
}

// postFirst adds a chore ahead of all that waits.
func (l *Layer) postFirst(m *mailbox, j job) {
	if !m.busy {
		l.begin(m, j)
		return
	}
	m.jobs = slices.Insert(m.jobs, 0, j)
}

func (l *Layer) begin(m *mailbox, j job) {
	m.busy, m.begun = true, l.watch.mark
	m.turn.layer, m.turn.mailbox, m.turn.job, m.turn.progress = l, m, j, progress{}
	l.wake(&m.turn)
}

// turnEnded starts the mailbox's next job.
func (l *Layer) turnEnded(m *mailbox) {
	m.busy, m.turn.job = false, job{}
	l.notePace(m)
	if c := m.turn.conn; c != nil {
		l.guestTurnEnded(c)
	}
	if len(m.jobs) == 0 {
		m.jobs = nil // a burst's worth of room is not kept for every player
		return
	}
	j := m.jobs[0]
	m.jobs[0], m.jobs = job{}, m.jobs[1:]
	m.count(j, -1)
	l.begin(m, j)
}
