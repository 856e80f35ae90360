package db

import "time"

const (
	// After a batch has timed out on a lock or met a deadlock, batches of writes take turns for a time
	// between shortestTurns and longestTurns. Each collision multiplies that time by turnsGrowth, and each
	// batch that ends without one multiplies it by turnsDecay. So it grows if over one batch in ten collides.
	shortestTurns = 100 * time.Millisecond
	longestTurns  = 3 * time.Second
	turnsGrowth   = 4
	turnsDecay    = 0.85

	// While batches take turns, even a full batch overtakes only one that has run for stuckAfter.
	stuckAfter = 50 * time.Millisecond
)

// A contention decides when batches of writes take turns. Turns keep batches that need the same rows from
// timing out on each other. But each call then waits for the batch before its own, which doubles its
// time if the database is far away. So a chance collision must not cause long turns.
type contention struct {
	until  time.Time     // when the latest turns end
	length time.Duration // of the latest turns, less its decay since then
}

func (c *contention) takingTurns(now time.Time) bool { return now.Before(c.until) }

// observe learns from a shared batch of writes that has ended.
func (c *contention) observe(b *batch, now time.Time) {
	switch {
	case b.serial:
		// It does not show how batches fare without turns. If it met a lock, turns did not protect it.
	case b.contended:
		c.length = min(max(turnsGrowth*c.length, shortestTurns), longestTurns)
		c.until = now.Add(c.length)
	default:
		c.length = time.Duration(turnsDecay * float64(c.length))
	}
}
