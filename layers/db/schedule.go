package db

import (
	"math"
	"slices"
	"time"
)

const (
	// maxBatch is the most calls in a batch. One that needs a savepoint of its own
	// counts twice, which leaves room under the 64 subtransactions that PostgreSQL
	// tracks cheaply.
	maxBatch = 96

	// A transaction costs as much CPU as ten small writes. Below busyRate calls a second there is CPU to
	// spare, and few calls could share a commit anyway, so calls start at once.
	busyRate   = 750
	rateWindow = 250 * time.Millisecond
	// Above that rate, a batch that is not full starts at least gatherFor after the previous one in its
	// lane, or overtakeAfter if the previous one is still in flight. Writes that belong to no player,
	// which are mostly logins, can wait longer.
	gatherFor        = 5 * time.Millisecond
	gatherUnownedFor = 20 * time.Millisecond
	overtakeAfter    = 8 * time.Millisecond
	// A batch's overhead is its duration minus the time that its calls ran. If the usual overhead is much greater than
	// the smallest, batches are probably waiting for a CPU or a disk. Fewer and larger batches relieve both. So while a
	// lane is streaming and its last batch did not overflow, a batch that is not full starts at least strainFactor times
	// that difference after the previous one. That wait is capped at maxStrain, and is skipped if it is below gatherFor.
	strainFactor = 3
	maxStrain    = 20 * time.Millisecond

	restFor = 250 * time.Millisecond // for a worker that could not connect
)

// A batch is the jobs of one transaction.
type batch struct {
	jobs   []*job
	alone  bool  // one job, with the full timeouts
	lane   *lane // unless it is alone
	worker *worker
	began  time.Time
	uptime *uptime
	// overlapped says that it is a shared batch of writes, and that another has run at the same time.
	// Only the dispatcher touches it.
	overlapped bool

	// The worker's findings.
	contended   bool
	unconnected bool
}

// A lane is the jobs that may share a commit with one another. Each keeps its own
// pace, so that a stream of logins does not hold up the players' calls.
type lane struct {
	jobs       []*job
	gatherFor  time.Duration
	inFlight   int
	lastStart  time.Time
	streaming  bool // its last batch had company
	overflowed bool // its last batch had no room for all of its jobs
	arrivals   rate
	durations  window        // of its batches
	overheads  window        // of its batches; see strainFactor
	strain     time.Duration // the least time between batches that are not full, or 0; see strainFactor
}

// noteDuration learns from how long a batch has taken.
func (l *lane) noteDuration(b *batch, took time.Duration) {
	l.durations.add(took)
	overhead := took
	for _, j := range b.jobs {
		overhead -= j.routine.price.work(j.attempt)
	}
	if overhead <= 0 {
		return // The estimates of its calls were too high.
	}
	l.overheads.add(overhead)
	if l.strain = min(strainFactor*(l.overheads.typical()-l.overheads.least()), maxStrain); l.strain < gatherFor {
		l.strain = 0
	}
}

// A rate is a moving average of events a second.
type rate struct {
	perSecond float64
	at        time.Time
}

func (r *rate) value(now time.Time) float64 {
	return r.perSecond * math.Exp(-now.Sub(r.at).Seconds()/rateWindow.Seconds())
}

func (r *rate) count(now time.Time) {
	if !now.Equal(r.at) {
		r.perSecond, r.at = r.value(now), now
	}
	r.perSecond += 1 / rateWindow.Seconds()
}

// A schedule holds the jobs that are free to run, and decides which run next.
// It is part of the dispatcher.
type schedule struct {
	workers int
	idle    []*worker // the last used is on top, so that the others need not connect

	// Writes that belong to no player do not share a commit with players' writes. A login is such a write,
	// and the player's lock could not keep it apart from that player's write in the same transaction.
	// Reads share read-only transactions.
	owned, unowned, reads lane
	slow                  []*job // to run alone

	reserve         *worker // nil without Config.Reserved
	reserved        []*job
	reserveInFlight bool

	aloneInFlight int
	lastWrites    *batch // the shared batch of writes that started last
	contention    contention
}

func newSchedule(workers int) schedule {
	return schedule{
		workers: workers,
		owned:   lane{gatherFor: gatherFor}, unowned: lane{gatherFor: gatherUnownedFor}, reads: lane{gatherFor: gatherFor},
	}
}

func (s *schedule) ready() int { return len(s.owned.jobs) + len(s.unowned.jobs) + len(s.reads.jobs) }

func (s *schedule) laneOf(j *job) *lane {
	switch {
	case j.kind == read:
		return &s.reads
	case j.kind == write && j.key.Player < 0:
		return &s.unowned
	}
	return &s.owned
}

func (s *schedule) lineOf(j *job) *[]*job {
	switch {
	case j.reserved:
		return &s.reserved
	case j.alone:
		return &s.slow
	}
	return &s.laneOf(j).jobs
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
	return slices.Concat(extract(&s.owned.jobs, match), extract(&s.unowned.jobs, match), extract(&s.reads.jobs, match),
		extract(&s.slow, match), extract(&s.reserved, match))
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
	if b := s.nextReserved(now); b != nil {
		return b, 0
	}
	wait := sweepEvery
	if len(s.idle) == 0 || now.Before(s.idle[len(s.idle)-1].restUntil) {
		return nil, wait
	}
	for l, delay := s.nextLane(now); l != nil; l, delay = s.nextLane(now) {
		if delay > 0 {
			wait = delay
			break
		}
		if jobs := s.gather(l, now); len(jobs) > 0 {
			return s.startShared(l, jobs, now), 0
		}
	}
	// Slow calls may borrow half of the shared batches' connections.
	if len(s.slow) > 0 && s.aloneInFlight < s.workers+s.workers/2 {
		s.aloneInFlight++
		return s.assign(&batch{jobs: []*job{pop(&s.slow)}, alone: true}), 0
	}
	return nil, wait
}

// startShared makes a batch of jobs from the lane, and counts it as in flight.
func (s *schedule) startShared(l *lane, jobs []*job, now time.Time) *batch {
	b := &batch{jobs: jobs, lane: l, began: now}
	if l != &s.reads {
		if s.writesInFlight() > 0 { // Any that are older than the last have been marked already.
			b.overlapped, s.lastWrites.overlapped = true, true
		}
		s.lastWrites = b
	}
	l.inFlight++
	l.lastStart = now
	return s.assign(b)
}

func (s *schedule) writesInFlight() int { return s.owned.inFlight + s.unowned.inFlight }

// nextReserved returns a batch for the reserved connection, if it has work and is free.
// While it cannot connect, its jobs go the usual way.
func (s *schedule) nextReserved(now time.Time) *batch {
	for len(s.reserved) > 0 && !s.reserveInFlight {
		j := pop(&s.reserved)
		if now.Before(s.reserve.restUntil) {
			j.reserved = false
			s.add(j)
			continue
		}
		s.reserveInFlight = true
		return arm(&batch{jobs: []*job{j}, alone: true, worker: s.reserve})
	}
	return nil
}

// nextLane returns the lane that is due first, and how long it is until then. If several are due, it
// picks the one that has waited longest. It returns nil if no lane has both jobs and room.
func (s *schedule) nextLane(now time.Time) (next *lane, soonest time.Duration) {
	for _, l := range []*lane{&s.owned, &s.unowned, &s.reads} {
		if len(l.jobs) == 0 || !s.hasRoom(l) {
			continue
		}
		if delay := s.delay(l, now); next == nil || delay < soonest || delay == soonest && l.jobs[0].id < next.jobs[0].id {
			next, soonest = l, delay
		}
	}
	return next, soonest
}

// hasRoom reports whether the lane may have another batch in flight. The first batch of reads does not
// count against the limit, as it takes no locks and only one round trip. But it borrows a connection
// from the calls that run alone, so it must not take the last one if they have none.
func (s *schedule) hasRoom(l *lane) bool {
	if len(s.slow) > 0 && s.aloneInFlight == 0 && len(s.idle) == 1 {
		return false
	}
	return l == &s.reads && l.inFlight == 0 || s.writesInFlight()+max(s.reads.inFlight-1, 0) < s.workers
}

// delay returns how long it is until the lane's next batch may start.
func (s *schedule) delay(l *lane, now time.Time) time.Duration {
	if l != &s.reads && s.writesInFlight() > 0 && s.contention.takingTurns(now) {
		return max(0, s.lastWrites.began.Add(max(stuckAfter, 2*l.durations.least())).Sub(now))
	}
	return max(0, l.lastStart.Add(s.spacing(l, now)).Sub(now))
}

// spacing returns how long after the lane's last batch the next may start.
func (s *schedule) spacing(l *lane, now time.Time) (spacing time.Duration) {
	if len(l.jobs) >= maxBatch || len(l.jobs) >= maxBatch/2 && !l.jobs[0].routine.reliable() {
		return 0
	}
	if l.inFlight > 0 {
		// With a distant database, this keeps the workers from all leaving at once.
		spacing = l.durations.least() / time.Duration(s.workers)
	}
	if l.streaming && !l.overflowed {
		spacing = max(spacing, l.strain)
	}
	perSecond := max(l.arrivals.value(now), s.owned.arrivals.value(now))
	if perSecond <= busyRate || l.inFlight == 0 && !l.streaming {
		return spacing
	}
	if l.inFlight > 0 {
		spacing = max(spacing, overtakeAfter)
	}
	return max(spacing, l.gatherFor)
}

// gather takes a batch from the lane, and sets the calls of slow routines aside.
func (s *schedule) gather(l *lane, now time.Time) []*job {
	jobs := make([]*job, 0, min(len(l.jobs), maxBatch))
	for room, budget := maxBatch, batchBudget; len(l.jobs) > 0 && room > 0 && budget > 0; {
		// A batch of screened jobs admits no new ones, because new jobs could make it fail again and again.
		if len(jobs) > 0 && jobs[0].screened && !l.jobs[0].screened {
			break
		}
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
	l.overflowed = len(l.jobs) > 0
	return jobs
}

func (s *schedule) assign(b *batch) *batch {
	top := len(s.idle) - 1
	b.worker, s.idle = s.idle[top], s.idle[:top]
	return arm(b)
}

// arm readies a batch's jobs for an attempt.
func arm(b *batch) *batch {
	for _, j := range b.jobs {
		j.timed, j.reliable, j.attempt = j.routine.start() || b.alone, j.routine.reliable(), attempt{}
		j.refusing = j.routine.refusing > 0
	}
	return b
}

// release notes that a batch has ended.
func (s *schedule) release(b *batch, now time.Time) {
	if b.unconnected {
		b.worker.restUntil = now.Add(restFor)
	}
	if b.worker.reserved {
		s.reserveInFlight = false
		return
	}
	if b.alone {
		s.aloneInFlight--
	} else {
		b.lane.inFlight--
		b.lane.noteDuration(b, now.Sub(b.began))
		b.lane.streaming = len(b.jobs) > 1 || len(b.lane.jobs) > 0
		if b.lane != &s.reads {
			s.contention.observe(b, now)
		}
	}
	if b.unconnected {
		s.idle = slices.Insert(s.idle, 0, b.worker)
	} else {
		s.idle = append(s.idle, b.worker)
	}
}
