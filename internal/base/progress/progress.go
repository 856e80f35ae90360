// Package progress tells a user who waits for a slow step what that step is. Each step has a goroutine of its own
// while it runs.
package progress

import (
	"fmt"
	"sync"
	"time"
)

const (
	quietTime = 2 * time.Second
	repeat    = 10 * time.Second
)

// Step says what is being done, such as "building the game", once that has taken two seconds, and then
// every ten. It calls say from another goroutine, and never after done has returned.
func Step(say func(message string), doing string) (done func()) {
	began, ended := time.Now(), make(chan struct{})
	var teller sync.WaitGroup
	teller.Go(func() {
		for pause := quietTime; ; pause = repeat {
			select {
			case <-ended:
				return
			case <-time.After(pause):
				say(fmt.Sprintf("%s (%v so far)", doing, time.Since(began).Round(time.Second)))
			}
		}
	})
	return sync.OnceFunc(func() {
		close(ended)
		teller.Wait()
	})
}
