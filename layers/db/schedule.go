package db

import (
	"context"
	"slices"
	"time"
)

const (
	// maxBatch leaves room under the 64 subtransactions that PostgreSQL tracks cheaply.
	maxBatch = 48

	// While calls keep coming, a batch that is not full starts no sooner than
	// gatherFor after the one before, or overtakeAfter if that is still in flight.
	gatherFor     = 3 * time.Millisecond
	overtakeAfter = 8 * time.Millisecond
	// For contendedFor after a batch ran into another's lock, even a full batch
	// overtakes only one that is stuck.
	contendedFor = 3 * time.Second
	stuckAfter   = 50 * time.Millisecond

	restFor = 250 * time.Millisecond // for a worker that could not connect
)

// A batch is the jobs of one transaction.
type batch struct {
	jobs   []*job
	alone  bool // one job, with the full timeouts
	worker *worker
	uptime context.Context

	// The worker's findings.
	contended   bool
	unconnected bool
}

// A schedule holds the jobs that are free to run, and decides which run next.
// It is part of the dispatcher.
type schedule struct {
	workers int
	idle    []*worker // the last used is on top, so that the others need not connect

	// Writes of no player do not share a commit with those of players. A login is
	// one, and the player's lock would not keep it apart from a write in its own
	// transaction.
	owned, unowned []*job
	slow           []*job // to run alone

	sharedInFlight, aloneInFlight int
	lastStart                     time.Time // of a shared batch
	streaming                     bool      // the last shared batch had company
	contendedUntil                time.Time
}

func (s *schedule) ready() int { return len(s.owned) + len(s.unowned) }

func (s *schedule) laneOf(j *job) *[]*job {
	switch {
	case j.alone:
		return &s.slow
	case j.kind == write && j.key.Player < 0:
		return &s.unowned
	}
	return &s.owned
}

func (s *schedule) add(j *job) {
	lane := s.laneOf(j)
	*lane = append(*lane, j)
}

// putBack returns jobs that have had a turn. Those that can still share go first.
func (s *schedule) putBack(jobs []*job) {
	first := make(map[*[]*job][]*job)
	for _, j := range jobs {
		if j.alone {
			s.add(j)
		} else {
			first[s.laneOf(j)] = append(first[s.laneOf(j)], j)
		}
	}
	for lane, jobs := range first {
		*lane = append(jobs, *lane...)
	}
}

// remove takes out and returns the jobs that match.
func (s *schedule) remove(match func(*job) bool) []*job {
	return slices.Concat(extract(&s.owned, match), extract(&s.unowned, match), extract(&s.slow, match))
}

func extract(lane *[]*job, match func(*job) bool) (matched []*job) {
	*lane = slices.DeleteFunc(*lane, func(j *job) bool {
		if !match(j) {
			return false
		}
		matched = append(matched, j)
		return true
	})
	return matched
}

func pop(lane *[]*job) *job {
	j := (*lane)[0]
	(*lane)[0], *lane = nil, (*lane)[1:]
	return j
}

// reconsider lets jobs share again that were set aside for a routine that is no longer slow.
func (s *schedule) reconsider(now time.Time) {
	s.putBack(extract(&s.slow, func(j *job) bool { return !j.alone && !j.routine.slow(now) }))
}

// nextBatch returns a batch that should start now, or else how long to wait.
func (s *schedule) nextBatch(now time.Time) (*batch, time.Duration) {
	wait := sweepEvery
	if len(s.idle) == 0 || now.Before(s.idle[len(s.idle)-1].restUntil) {
		return nil, wait
	}
	for s.ready() > 0 && s.sharedInFlight < s.workers {
		if delay := s.lastStart.Add(s.spacing(now)).Sub(now); delay > 0 {
			wait = delay
			break
		}
		if jobs := s.gather(now); len(jobs) > 0 {
			s.sharedInFlight++
			s.lastStart = now
			return s.assign(&batch{jobs: jobs}), 0
		}
	}
	// Slow calls may borrow half of the shared batches' connections.
	if len(s.slow) > 0 && s.aloneInFlight < s.workers+s.workers/2 {
		s.aloneInFlight++
		return s.assign(&batch{jobs: []*job{pop(&s.slow)}, alone: true}), 0
	}
	return nil, wait
}

// spacing returns how long after the last shared batch the next may start.
func (s *schedule) spacing(now time.Time) time.Duration {
	switch {
	case s.sharedInFlight > 0 && now.Before(s.contendedUntil):
		return stuckAfter
	case s.ready() >= maxBatch:
		return 0
	case s.sharedInFlight > 0:
		return overtakeAfter
	case s.streaming:
		return gatherFor
	}
	return 0
}

// gather takes a batch from the lane that has waited longest, and sets the
// calls of slow routines aside.
func (s *schedule) gather(now time.Time) []*job {
	lane := &s.owned
	if len(s.owned) == 0 || len(s.unowned) > 0 && s.unowned[0].id < s.owned[0].id {
		lane = &s.unowned
	}
	jobs := make([]*job, 0, min(len(*lane), maxBatch))
	for len(*lane) > 0 && len(jobs) < maxBatch {
		if j := pop(lane); j.routine.slow(now) {
			s.slow = append(s.slow, j)
		} else {
			jobs = append(jobs, j)
		}
	}
	return jobs
}

func (s *schedule) assign(b *batch) *batch {
	top := len(s.idle) - 1
	b.worker, s.idle = s.idle[top], s.idle[:top]
	for _, j := range b.jobs {
		j.timed, j.pace = b.alone || !j.routine.trusted, paceUnknown
	}
	return b
}

// release notes that a batch has ended.
func (s *schedule) release(b *batch, now time.Time) {
	if b.alone {
		s.aloneInFlight--
	} else {
		s.sharedInFlight--
		s.streaming = len(b.jobs) > 1 || s.ready() > 0
	}
	if b.contended {
		s.contendedUntil = now.Add(contendedFor)
	}
	if b.unconnected {
		b.worker.restUntil = now.Add(restFor)
		s.idle = slices.Insert(s.idle, 0, b.worker)
	} else {
		s.idle = append(s.idle, b.worker)
	}
}
