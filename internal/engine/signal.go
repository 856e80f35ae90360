package engine

import (
	"slices"
	"time"
)

// A Signal wakes the turns that wait for something to change. user.Signal is defined as this type.
type Signal struct{ waiting []*Turn }

// Wait parks the turn until done returns true or timeout has passed, and returns the last result of done.
func (s *Signal) Wait(t *Turn, timeout time.Duration, done func() bool) bool {
	t.mustWait()
	if done() {
		return true
	}
	late := false
	deadline := t.shard.clock.After(max(timeout, 1), func() {
		late = true
		if i := slices.Index(s.waiting, t); i >= 0 {
			s.waiting = slices.Delete(s.waiting, i, i+1)
			t.wake()
		}
	})
	defer t.shard.clock.Stop(deadline)
	for {
		s.waiting = append(s.waiting, t)
		t.park("a signal", "")
		if happened := done(); happened || late {
			return happened
		}
	}
}

// Raise wakes the turns that wait, which run once the caller has returned or parked.
func (s *Signal) Raise() {
	for _, t := range s.waiting {
		t.wake()
	}
	s.waiting = nil
}
