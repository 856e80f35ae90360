package engine

import (
	"fmt"
	"slices"
	"time"

	"github.com/lamina-mmo/lamina/internal/engine/sched"
)

// maxTimers bounds the timers of one player.
const maxTimers = 1024

// A Timer is a turn that will be posted to a mailbox. user.Timer is defined as this type.
type Timer struct {
	clock   *sched.Clock
	list    *timerList
	feature *Feature
	due     *sched.Timer
}

// A timerList holds the timers of one mailbox that have yet to run.
type timerList []*Timer

// After runs fn as a turn of the turn's player once d has passed. The timer belongs to feature f.
func (t *Turn) After(f *Feature, d time.Duration, fn func(*Turn) error) *Timer {
	p := t.mustPlayer()
	if len(p.timers) >= maxTimers {
		panic(fmt.Sprintf("user: a player can have at most %d timers", maxTimers))
	}
	timer := &Timer{clock: t.shard.clock, list: &p.timers, feature: f}
	p.timers = append(p.timers, timer)
	// The delay is never 0, because a timer that sets itself again must let the step end.
	timer.due = timer.clock.After(max(d, 1), func() {
		if p.phase > playing {
			return
		}
		p.mailbox.post(choreItem("timer of "+f.Name, f, func(t *Turn) error {
			if !timer.Stop() {
				return nil // it was stopped while it waited in the mailbox
			}
			return fn(t)
		}))
	})
	return timer
}

// Stop cancels the timer, which may be nil, and reports whether it had yet to run.
func (t *Timer) Stop() bool {
	if t == nil {
		return false
	}
	i := slices.Index(*t.list, t)
	if i < 0 {
		return false
	}
	*t.list = slices.Delete(*t.list, i, i+1)
	t.clock.Stop(t.due)
	return true
}

// stopAll stops the timers of feature f, or all of them if f is nil.
func (list *timerList) stopAll(f *Feature) {
	for _, t := range slices.Clone(*list) {
		if f == nil || t.feature == f {
			t.Stop()
		}
	}
}

// Sleep parks the turn for d.
func (t *Turn) Sleep(d time.Duration) {
	t.mustWait()
	t.shard.clock.After(max(d, 1), t.wake)
	t.park("the end of a sleep", "")
}
