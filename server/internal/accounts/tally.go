package accounts

import (
	"maps"
	"time"
)

// maxTallied bounds each tally. A full one forgets a key at random.
const maxTallied = 1 << 17

// A tally is a leaky bucket for each key, except that the zero key is never limited. For each key it
// stores only the time at which the bucket will be empty.
type tally[K comparable] struct {
	each, window time.Duration
	cleanAt      map[K]time.Time
}

// newTally returns a tally that allows each key the given number of events in a window. 0 is no limit.
func newTally[K comparable](allowed int, window time.Duration) tally[K] {
	y := tally[K]{window: window, cleanAt: map[K]time.Time{}}
	if allowed > 0 {
		y.each = window / time.Duration(allowed)
	}
	return y
}

// wait returns how long it is until key is allowed one more.
func (y tally[K]) wait(key K, now time.Time) time.Duration {
	at, known := y.cleanAt[key]
	if !known {
		return 0
	}
	return at.Sub(now) + y.each - y.window
}

func (y tally[K]) add(key K, now time.Time, n int) {
	var nobody K
	if key == nobody {
		return
	}
	debt := max(0, y.cleanAt[key].Sub(now)) + time.Duration(n)*y.each
	delete(y.cleanAt, key)
	if debt <= 0 {
		return
	}
	if len(y.cleanAt) >= maxTallied {
		for other := range y.cleanAt {
			delete(y.cleanAt, other)
			break
		}
	}
	y.cleanAt[key] = now.Add(debt)
}

func (y tally[K]) sweep(now time.Time) {
	maps.DeleteFunc(y.cleanAt, func(_ K, at time.Time) bool { return !at.After(now) })
}
