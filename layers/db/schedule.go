package db

import (
	"context"
	"math"
	"slices"
	"time"
)

const (
	// maxBatch is the most calls in a batch. One that needs a savepoint of its own
	// counts twice, which leaves room under the 64 subtransactions that PostgreSQL
	// tracks cheaply.
	maxBatch = 96

	// While calls keep coming, a batch that is not full starts no sooner than
	// gatherFor after the one before in its lane, or overtakeAfter if that is still
	// in flight. Writes of no player, which are mostly logins, can wait for longer.
	gatherFor        = 5 * time.Millisecond
	gatherUnownedFor = 20 * time.Millisecond
	overtakeAfter    = 8 * time.Millisecond
	// For contendedFor after a batch ran into another's lock, even a full batch
	// overtakes only one that is stuck.
	contendedFor = 3 * time.Second
	stuckAfter   = 50 * time.Millisecond

	restFor = 250 * time.Millisecond // for a worker that could not connect
)

// A batch is the jobs of one transaction.
type batch struct {
	jobs   []*job
	alone  bool  // one job, with the full timeouts
	lane   *lane // unless it is alone
	worker *worker
	uptime context.Context

	// The worker's findings.
	contended   bool
	unconnected bool
}

// A lane is the jobs that may share a commit with one another. Each keeps its own
// pace, so that a stream of logins does not hold up the players' calls.
type lane struct {
	jobs      []*job
	gatherFor time.Duration
	inFlight  int
	lastStart time.Time
	streaming bool // its last batch had company
}

// spacing returns how long after the lane's last batch the next may start.
func (l *lane) spacing() time.Duration {
	switch {
	case len(l.jobs) >= maxBatch, len(l.jobs) >= maxBatch/2 && !l.jobs[0].routine.reliable():
		return 0
	case l.inFlight > 0:
		return max(overtakeAfter, l.gatherFor)
	case l.streaming:
		return l.gatherFor
	}
	return 0
}

// A schedule holds the jobs that are free to run, and decides which run next.
// It is part of the dispatcher.
type schedule struct {
	workers int
	idle    []*worker // the last used is on top, so that the others need not connect

	// Writes of no player do not share a commit with those of players. A login is
	// one, and the player's lock would not keep it apart from a write in its own
	// transaction.
	owned, unowned lane
	slow           []*job // to run alone

	sharedInFlight, aloneInFlight int
	lastStart                     time.Time // of a shared batch
	contendedUntil                time.Time
}

func newSchedule(workers int) schedule {
	return schedule{workers: workers, owned: lane{gatherFor: gatherFor}, unowned: lane{gatherFor: gatherUnownedFor}}
}

func (s *schedule) ready() int { return len(s.owned.jobs) + len(s.unowned.jobs) }

func (s *schedule) lineOf(j *job) *[]*job {
	switch {
	case j.alone:
		return &s.slow
	case j.kind == write && j.key.Player < 0:
		return &s.unowned.jobs
	}
	return &s.owned.jobs
}

func (s *schedule) add(j *job) {
	line := s.lineOf(j)
	*line = append(*line, j)
}

// putBack returns jobs that have had a turn. Those that can still share go first.
func (s *schedule) putBack(jobs []*job) {
	first := make(map[*[]*job][]*job)
	for _, j := range jobs {
		if j.alone {
			s.add(j)
		} else {
			first[s.lineOf(j)] = append(first[s.lineOf(j)], j)
		}
	}
	for line, jobs := range first {
		*line = append(jobs, *line...)
	}
}

// remove takes out and returns the jobs that match.
func (s *schedule) remove(match func(*job) bool) []*job {
	return slices.Concat(extract(&s.owned.jobs, match), extract(&s.unowned.jobs, match), extract(&s.slow, match))
}

func extract(line *[]*job, match func(*job) bool) (matched []*job) {
	*line = slices.DeleteFunc(*line, func(j *job) bool {
		if !match(j) {
			return false
		}
		matched = append(matched, j)
		return true
	})
	return matched
}

func pop(line *[]*job) *job {
	j := (*line)[0]
	(*line)[0], *line = nil, (*line)[1:]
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
		l, delay := s.nextLane(now)
		if delay > 0 {
			wait = delay
			break
		}
		if jobs := s.gather(l, now); len(jobs) > 0 {
			s.sharedInFlight++
			l.inFlight++
			s.lastStart, l.lastStart = now, now
			return s.assign(&batch{jobs: jobs, lane: l}), 0
		}
	}
	// Slow calls may borrow half of the shared batches' connections.
	if len(s.slow) > 0 && s.aloneInFlight < s.workers+s.workers/2 {
		s.aloneInFlight++
		return s.assign(&batch{jobs: []*job{pop(&s.slow)}, alone: true}), 0
	}
	return nil, wait
}

// nextLane returns the lane that is due first, and in how long. Of two that are
// due, it is the one that has waited longest. One of them must have jobs.
func (s *schedule) nextLane(now time.Time) (*lane, time.Duration) {
	owned, unowned := s.delay(&s.owned, now), s.delay(&s.unowned, now)
	if unowned < owned || unowned == owned && s.unowned.jobs[0].id < s.owned.jobs[0].id {
		return &s.unowned, unowned
	}
	return &s.owned, owned
}

// delay returns how long it is until the lane's next batch may start.
func (s *schedule) delay(l *lane, now time.Time) time.Duration {
	switch {
	case len(l.jobs) == 0:
		return math.MaxInt64
	case s.sharedInFlight > 0 && now.Before(s.contendedUntil):
		return max(0, s.lastStart.Add(stuckAfter).Sub(now))
	}
	return max(0, l.lastStart.Add(l.spacing()).Sub(now))
}

// gather takes a batch from the lane, and sets the calls of slow routines aside.
func (s *schedule) gather(l *lane, now time.Time) []*job {
	jobs := make([]*job, 0, min(len(l.jobs), maxBatch))
	for room, budget := maxBatch, batchBudget; len(l.jobs) > 0 && room > 0 && budget > 0; {
		if j := pop(&l.jobs); j.routine.slow(now) {
			s.slow = append(s.slow, j)
		} else {
			jobs = append(jobs, j)
			budget -= j.routine.expected()
			if room--; !j.routine.reliable() {
				room--
			}
		}
	}
	return jobs
}

func (s *schedule) assign(b *batch) *batch {
	top := len(s.idle) - 1
	b.worker, s.idle = s.idle[top], s.idle[:top]
	for _, j := range b.jobs {
		j.timed, j.reliable, j.attempt = j.routine.start() || b.alone, j.routine.reliable(), attempt{}
	}
	return b
}

// release notes that a batch has ended.
func (s *schedule) release(b *batch, now time.Time) {
	if b.alone {
		s.aloneInFlight--
	} else {
		s.sharedInFlight--
		b.lane.inFlight--
		b.lane.streaming = len(b.jobs) > 1 || len(b.lane.jobs) > 0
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
