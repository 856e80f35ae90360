package db

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/lamina-mmo/lamina/layers/queue"
)

const (
	quickCall = 5 * time.Millisecond  // a routine this fast is sent without timing it
	slowCall  = 25 * time.Millisecond // a routine slower than this should run alone
	// slowStreak is how many slow calls in a row make a routine slow. One proves
	// nothing on a busy machine.
	slowStreak = 3
	slowFor    = time.Second // after its last slow call
	// reliableStreak is how many calls in a row must succeed before a routine's
	// calls share savepoints, which cost about as much as a small write.
	reliableStreak = 500
)

// A pace is what one attempt showed of a routine's speed.
type pace uint8

const (
	paceUnknown pace = iota
	paceQuick
	paceFair
	paceSlow
	paceSuspect // it was one of several in a slow round trip
)

func paceOf(took time.Duration) pace {
	switch {
	case took < quickCall:
		return paceQuick
	case took < slowCall:
		return paceFair
	}
	return paceSlow
}

// A routine is what the layer knows of one stored procedure. Workers read only
// its names.
type routine struct {
	name     string
	req, ack string // as in DB_UPDATE_HP_REQ

	trusted   bool // it was quick when last timed
	streak    int
	slowUntil time.Time
	successes int // since a call last had to be undone

	succeeded prometheus.Counter
	seconds   prometheus.Observer
}

func newRoutine(name string, m *metrics) *routine {
	r := &routine{name: name, req: queue.CallName(name) + "_REQ", ack: queue.CallName(name) + "_ACK"}
	r.succeeded = m.calls.WithLabelValues(r.ack, "ok")
	r.seconds = m.seconds.WithLabelValues(r.req)
	return r
}

func (r *routine) slow(now time.Time) bool { return r.streak >= slowStreak && now.Before(r.slowUntil) }

func (r *routine) reliable() bool { return r.trusted && r.successes >= reliableStreak }

// observe learns from one attempt at a job.
func (r *routine) observe(j *job, now time.Time) {
	if j.undone {
		r.successes = 0
	} else if j.done {
		r.successes++
	}
	p := j.pace
	switch p {
	case paceUnknown:
		return
	case paceSuspect:
		r.trusted = false
	case paceSlow:
		r.streak++
		r.slowUntil = now.Add(slowFor)
	case paceQuick, paceFair:
		r.streak = 0
	}
	if j.timed {
		r.trusted = p == paceQuick
	}
}
