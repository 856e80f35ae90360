package db

import (
	"slices"
	"time"
)

// A window holds the latest measurements of one kind.
type window struct {
	samples [32]time.Duration
	count   int // how many samples were ever added
}

func (w *window) add(sample time.Duration) {
	w.samples[w.count%len(w.samples)] = sample
	w.count++
}

// least returns the smallest of the latest eight samples, or 0 if there is none.
func (w *window) least() (least time.Duration) {
	for back := range min(w.count, 8) {
		if sample := w.samples[(w.count-1-back)%len(w.samples)]; back == 0 || sample < least {
			least = sample
		}
	}
	return least
}

// typical returns the mean without the highest eighth of the samples. On a busy
// machine those are the calls during which PostgreSQL was waiting for a CPU.
func (w *window) typical() time.Duration {
	sorted := w.samples
	kept := sorted[:min(w.count, len(sorted))]
	slices.Sort(kept)
	if len(kept) > 1 {
		kept = kept[:len(kept)-(len(kept)+7)/8]
	}
	var sum time.Duration
	for _, sample := range kept {
		sum += sample
	}
	return sum / time.Duration(max(1, len(kept)))
}

// An attempt is what a worker found out by running a job once.
type attempt struct {
	ran     bool // PostgreSQL began to execute it
	undone  bool // it failed, or its result was rejected
	refused bool // its procedure refused it
	fault   fault
	// took is measured by PostgreSQL's clock, and is 0 unless the call was timed. If a call raises an
	// error, the clock is not read after it, so only the upper bound atMost is known.
	took, atMost time.Duration
	suspect      bool // it was one of several calls in a slow round trip
}

// A price estimates how long PostgreSQL takes to execute one call of a routine.
type price struct {
	timed, raised window
	usual         time.Duration
}

// unknownPrice is charged for a routine of which no call has been timed yet.
const unknownPrice = 50 * time.Microsecond

// charge updates the estimate from an attempt, and returns what the attempt cost. mayHaveWaited says
// that the attempt's time may include a long wait for a lock, so that time is ignored.
func (p *price) charge(a attempt, mayHaveWaited bool) time.Duration {
	switch {
	case mayHaveWaited:
	case a.took > 0:
		p.timed.add(a.took)
		if p.usual = p.timed.typical(); a.took >= slowCall {
			return a.took
		}
	case a.fault == tooSlow:
		return a.atMost
	case a.atMost > 0:
		// These upper bounds include this process's own waits for a CPU, so only the smallest is useful.
		if p.raised.add(a.atMost); p.raised.count >= slowStreak {
			return max(p.usual, p.raised.least())
		}
	}
	if p.timed.count == 0 {
		return unknownPrice
	}
	return p.usual
}

// work estimates how long PostgreSQL spent on an attempt.
func (p *price) work(a attempt) time.Duration {
	switch {
	case a.took > 0 || !a.ran:
		return a.took
	case a.atMost > 0: // It raised an error, and may have done so long before its usual time.
		return min(p.usual, p.raised.least())
	}
	return p.usual
}
