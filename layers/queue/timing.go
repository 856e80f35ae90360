package queue

import "time"

var processStart = time.Now()

// Clock returns the time since the process started. All layers measure by it, so
// one can subtract another's readings. It costs half as much as time.Now.
func Clock() time.Duration { return time.Since(processStart) }

var bounds = [...]time.Duration{
	25 * time.Microsecond, 100 * time.Microsecond, 250 * time.Microsecond,
	time.Millisecond, 2500 * time.Microsecond, 10 * time.Millisecond, 25 * time.Millisecond,
	100 * time.Millisecond, 250 * time.Millisecond, time.Second, 2500 * time.Millisecond, 10 * time.Second,
}

// A Histogram sums up durations. It is plain numbers, for one goroutine to own
// and to hand out copies of.
type Histogram struct {
	Count    uint64
	Sum, Max time.Duration
	buckets  [len(bounds)]uint64
}

// Add counts d.
func (h *Histogram) Add(d time.Duration) {
	h.Count++
	h.Sum += d
	h.Max = max(h.Max, d)
	for i := range bounds {
		if d <= bounds[i] {
			h.buckets[i]++
			return
		}
	}
}

// Merge counts all that other has.
func (h *Histogram) Merge(other Histogram) {
	h.Count, h.Sum, h.Max = h.Count+other.Count, h.Sum+other.Sum, max(h.Max, other.Max)
	for i, n := range other.buckets {
		h.buckets[i] += n
	}
}

// Buckets yields rising bounds, each with the number of durations up to it.
func (h *Histogram) Buckets(yield func(time.Duration, uint64) bool) {
	var count uint64
	for i, bound := range bounds {
		count += h.buckets[i]
		if !yield(bound, count) {
			return
		}
	}
}

// Stats is how a queue is doing. The times are 0 unless it has a clock.
type Stats struct {
	Depth   int           // items that wait
	Oldest  time.Duration // how long the first of them has waited
	Waits   Histogram     // of the first item of each batch that was taken
	Refused uint64        // items that found no room
}

// Merge makes s the figures of its own queue and another together.
func (s *Stats) Merge(other Stats) {
	s.Depth, s.Oldest, s.Refused = s.Depth+other.Depth, max(s.Oldest, other.Oldest), s.Refused+other.Refused
	s.Waits.Merge(other.Waits)
}

// Measure has the queue time its waits, with two readings of clock for each batch.
func (q *Queue[T]) Measure(clock func() time.Duration) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.clock, q.firstAt = clock, clock()
}

// Stats returns the queue's figures.
func (q *Queue[T]) Stats() Stats {
	q.mu.Lock()
	defer q.mu.Unlock()
	s := Stats{Depth: len(q.filling.items), Waits: q.waits, Refused: q.refused}
	if q.clock != nil && s.Depth > 0 {
		s.Oldest = q.clock() - q.firstAt
	}
	return s
}

// SetLag lets the reader say how far behind it is with its other work, so that writers can put in less of what may be left out.
func (q *Queue[T]) SetLag(lag time.Duration) { q.lag.Store(int64(lag)) }

// Lag returns what the reader has last given to SetLag.
func (q *Queue[T]) Lag() time.Duration { return time.Duration(q.lag.Load()) }
