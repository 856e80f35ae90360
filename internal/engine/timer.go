package engine

import (
	"fmt"
	"slices"
	"time"

	"github.com/lamina-mmo/lamina/internal/engine/sched"
)

// maxTimers bounds the timers of one player or actor.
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
	return p.timers.add(&p.mailbox, &p.phase, f, "timer of "+f.Name, d, fn)
}

// ActorAfter runs fn as a turn of the turn's actor, which is of kind k, once d has passed.
func (t *Turn) ActorAfter(k *ActorKind, d time.Duration, fn func(*Turn) error) *Timer {
	t.Actor(k)
	a := t.actor
	a.timed = true
	return a.timers.add(&a.mailbox, &a.phase, nil, k.Name+": timer", d, fn)
}

// add sets a timer for the owner of a mailbox. It does not fire once the owner is leaving.
func (list *timerList) add(m *mailbox, owner *phase, f *Feature, name string, d time.Duration, fn func(*Turn) error) *Timer {
	if len(*list) >= maxTimers {
		panic(fmt.Sprintf("user: a player or an actor can have at most %d timers", maxTimers))
	}
	timer := &Timer{clock: m.turn.shard.clock, list: list, feature: f}
	*list = append(*list, timer)
	// The delay is never 0, because a timer that sets itself again must let the step end.
	timer.due = timer.clock.After(max(d, 1), func() {
		if *owner > playing {
			return
		}
		m.add(choreItem(name, f, func(t *Turn) error {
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
