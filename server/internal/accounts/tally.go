package accounts

import "time"

// maxTallied bounds each tally. A full one forgets a key at random.
const maxTallied = 1 << 17

// A tally is a leaky bucket for each key but the zero one. It keeps only the time
// at which all that a key has done will have been forgiven.
type tally[K comparable] struct {
	each, window time.Duration
	cleanAt      map[K]time.Time
}

// newTally allows each key so many in a window. With 0 it allows any number.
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
	for key, at := range y.cleanAt {
		if !at.After(now) {
			delete(y.cleanAt, key)
		}
	}
}
