//go:build linux

package driver

import (
	"fmt"
	"time"
)

// burst is the most writes that an open load makes between two polls.
const burst = 32

// Closed keeps depth requests in flight on each of the first conns connections.
func (f *Fleet) Closed(conns, depth int, duration time.Duration) (Result, error) {
	if conns > len(f.conns) || depth > window {
		return Result{}, fmt.Errorf("%d in flight on %d connections, but the most is %d on %d", depth, conns, window, len(f.conns))
	}
	r := &run{Fleet: f, began: time.Now(), refillUntil: duration}
	for i := range conns {
		if err := r.send(i, depth, 0); err != nil {
			return Result{}, err
		}
	}
	return r.finish()
}

// Broadcast sends one chat message after another, each when every connection has
// the one before.
func (f *Fleet) Broadcast(duration time.Duration) (Result, error) {
	r := &run{Fleet: f, began: time.Now()}
	for r.now < duration {
		if err := r.send(0, 1, r.now); err != nil {
			return Result{}, err
		}
		r.broadcast = f.conns[0].seq
		r.owed += len(f.conns)
		if _, err := r.finish(); err != nil {
			return Result{}, err
		}
	}
	return r.Result, nil
}

// A Phase is a steady rate of requests, spread evenly over time and connections.
type Phase struct {
	PerSecond float64
	Duration  time.Duration
}

// Open sends on schedule whatever the server does, and times each request from
// when it was due. With spin it never sleeps, and so needs a core to itself;
// without, requests leave up to a millisecond late.
func (f *Fleet) Open(spin bool, phases ...Phase) (Result, error) {
	var total time.Duration
	for _, phase := range phases {
		total += phase.Duration
	}
	r := &run{Fleet: f, Result: Result{Slices: newSlices(total)}}
	r.began = time.Now()
	var start time.Duration
	for _, phase := range phases {
		if err := r.offer(phase, start, spin); err != nil {
			return Result{}, err
		}
		start += phase.Duration
	}
	return r.finish()
}

// Paced sends a light load on schedule, and times each request from when it left. So it
// needs no core to itself, and its own lateness of up to a millisecond does not count.
func (f *Fleet) Paced(perSecond int, duration time.Duration) (Result, error) {
	r := &run{Fleet: f, Result: Result{Slices: newSlices(duration)}, began: time.Now()}
	for n := 0; r.now < duration; {
		var err error
		if r.now < time.Second*time.Duration(n)/time.Duration(perSecond) {
			err = r.poll(1)
		} else {
			err = r.send(n%len(f.conns), 1, r.now)
			n++
			r.tick()
		}
		if err != nil {
			return Result{}, err
		}
	}
	return r.finish()
}

func (r *run) offer(phase Phase, start time.Duration, spin bool) error {
	count := int(phase.PerSecond * phase.Duration.Seconds())
	due := func(n int) time.Duration { return start + phase.Duration*time.Duration(n)/time.Duration(count) }
	for n, i := 0, 0; n < count; {
		// A driver that is a whole round behind catches up with several requests to a write.
		overdue := int(phase.PerSecond * (r.now - due(n)).Seconds())
		for writes := 0; writes < burst && n < count && due(n) <= r.now; writes++ {
			together := min(1+overdue/len(r.conns), count-n)
			if r.conns[i].inFlight+together > window {
				r.Skipped += together
			} else if err := r.send(i, together, due(n)); err != nil {
				return err
			}
			n, i = n+together, (i+1)%len(r.conns)
		}
		millis := 1
		if spin || due(n) <= r.now {
			millis = 0
		}
		if err := r.poll(millis); err != nil {
			return err
		}
	}
	return nil
}
