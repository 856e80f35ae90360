package network_test

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/lamina-mmo/lamina/layers/queue"
)

func TestALoopReportsItsLagWhileItIsBehind(t *testing.T) {
	r := start(t)
	c, id := r.join()
	var slow atomic.Bool
	r.arrivals.OnReady(func() { // This runs on the loop, in each read.
		if slow.Load() {
			time.Sleep(150 * time.Millisecond)
		}
		r.bell.Ring()
	})
	readUntil := func(what string, done func(lag time.Duration) bool) {
		for end := time.Now().Add(patience); !done(r.Outputs()[id.Loop()].Lag()); {
			if time.Now().After(end) {
				t.Fatalf("the loop has not reported that it %s", what)
			}
			c.send(ping(1, 0))
			r.expect(queue.Received)
		}
	}
	slow.Store(true)
	readUntil("is behind", func(lag time.Duration) bool { return lag > 40*time.Millisecond })
	slow.Store(false)
	readUntil("has caught up", func(lag time.Duration) bool { return lag < 20*time.Millisecond })
}
