package db

import "time"

const (
	// Two batches of writes collide if they run side by side, and one times out on a lock or meets a deadlock.
	// Batches of writes then take turns for a time between shortestTurns and longestTurns. Each collision
	// multiplies that time by turnsGrowth, and each batch without one multiplies it by turnsDecay.
	// So the time grows if more than about one batch in ten collides.
	shortestTurns = 100 * time.Millisecond
	longestTurns  = 3 * time.Second
	turnsGrowth   = 8
	turnsDecay    = 0.8

	// While batches take turns, even a full batch overtakes only one that has run for stuckAfter.
	stuckAfter = 50 * time.Millisecond
)

// A contention decides when batches of writes take turns. Turns keep batches that need the same rows from
// timing out on each other. But each call then waits for the batch before its own, which doubles its
// time if the database is far away. So a chance collision must not cause long turns.
type contention struct {
	from, until time.Time     // of the latest turns
	length      time.Duration // how long those turns lasted, reduced by each batch since then that did not collide
}

func (c *contention) takingTurns(now time.Time) bool { return now.Before(c.until) }

// observe learns from a shared batch of writes that has ended.
func (c *contention) observe(b *batch, now time.Time) {
	switch {
	case b.began.Before(c.from):
		// The collision that it may have been part of is already counted.
	case c.takingTurns(now):
		// A batch that ran during turns says nothing about whether they are needed. If it timed out,
		// the lock was held by something that turns do not control, such as another server.
	case b.contended && b.overlapped:
		c.length = min(max(turnsGrowth*c.length, shortestTurns), longestTurns)
		c.from, c.until = now, now.Add(c.length)
	default:
		c.length = time.Duration(turnsDecay * float64(c.length))
	}
}
