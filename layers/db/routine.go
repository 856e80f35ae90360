package db

import (
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/lamina-mmo/lamina/layers/queue"
)

const (
	quickCall = 5 * time.Millisecond  // only a routine this fast shares savepoints
	slowCall  = 25 * time.Millisecond // a routine slower than this should run alone
	// slowStreak is how many slow calls in a row make a routine slow. One proves
	// nothing on a busy machine.
	slowStreak = 3
	slowFor    = time.Second // after its last slow call
	// reliableStreak is how many calls in a row must succeed before a routine's
	// calls share savepoints, which cost about as much as a small write.
	reliableStreak = 500
	// refusingFor is for how many calls after a refusal a routine is expected to refuse again.
	refusingFor = 16

	// Reading PostgreSQL's clock adds much to the cost of a small write. So a routine that is faster than
	// alwaysTimed has only its first calls timed, and then one in timeEvery.
	alwaysTimed = 500 * time.Microsecond
	timeEvery   = 32
	// untriedCall is how long a call is expected to take while its routine's speed is in question.
	untriedCall = batchBudget / 5
)

// A routine is what the layer knows of one stored procedure. Workers read only
// its names.
type routine struct {
	name     string
	bare     string // without its schema, and in lower case
	req, ack string // as in DB_UPDATE_HP_REQ
	reserved bool   // see Config.Reserved

	price     price
	started   int  // attempts
	trusted   bool // it has been timed since it was last in a slow round trip
	streak    int
	slowUntil time.Time
	blocked   bool // a lock, and not its own work, was the cause when it was last slow in a shared batch
	successes int  // since a call last had to be undone
	refusing  int  // for how many more calls it counts as one that refuses

	succeeded prometheus.Counter
	seconds   prometheus.Observer
}

func newRoutine(name string, m *metrics) *routine {
	r := &routine{name: name, req: queue.CallName(name) + "_REQ", ack: queue.CallName(name) + "_ACK"}
	r.bare = strings.ToLower(strings.Trim(name[strings.LastIndexByte(name, '.')+1:], `"`))
	r.succeeded = m.calls.WithLabelValues(r.ack, "ok")
	r.seconds = m.seconds.WithLabelValues(r.req)
	return r
}

func (r *routine) slow(now time.Time) bool { return r.streak >= slowStreak && now.Before(r.slowUntil) }

func (r *routine) reliable() bool {
	return r.trusted && r.price.usual < quickCall && r.successes >= reliableStreak
}

// expected returns how much of a batch's time to set aside for one call.
func (r *routine) expected() time.Duration {
	if !r.trusted || r.streak > 0 {
		return max(untriedCall, r.price.usual)
	}
	return r.price.usual
}

// start counts an attempt, and reports whether to time it.
func (r *routine) start() (timed bool) {
	r.started++
	return r.expected() >= alwaysTimed || r.price.timed.count < timeEvery || r.started%timeEvery == 0
}

// observe learns from one attempt at a job, and adds it to the call's cost.
func (r *routine) observe(j *job, b *batch, now time.Time) {
	a := j.attempt
	if a.undone {
		r.successes = 0
	} else if j.done {
		r.successes++
	}
	if a.refused {
		r.refusing = refusingFor
	} else if a.ran {
		r.refusing = max(0, r.refusing-1)
	}
	if j.kind == barrier {
		r.trusted = true // It has no statement to time.
	}
	if !a.ran {
		return
	}
	locked := a.fault == blocked || a.fault == conflict
	j.blocked = j.blocked || locked
	took := max(a.took, a.atMost)
	slow := took >= slowCall || a.fault == tooSlow || a.fault == blocked
	if slow && !b.alone {
		r.blocked = locked
	}
	if locked && b.overlapped {
		// The call most likely waited for another batch's lock, and batches take turns from now on. If that
		// made its routine count as slow, all calls that use hot rows would run alone, and deadlock.
		slow = false
	}
	j.call.Cost += r.price.charge(a, locked || b.alone && (j.blocked || r.blocked))

	switch {
	case slow:
		r.streak++
		r.slowUntil = now.Add(slowFor)
	case took > 0 && !locked:
		r.streak, r.trusted = 0, true
	case a.suspect:
		r.trusted = false
	}
}
