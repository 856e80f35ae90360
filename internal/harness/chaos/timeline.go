package chaos

import (
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"
)

// A timeline writes what happens, in seconds since play began and by the clock of the logs.
type timeline struct {
	began atomic.Pointer[time.Time] // nil before play

	mu  sync.Mutex
	out io.Writer
}

func (t *timeline) now() time.Duration {
	if began := t.began.Load(); began != nil {
		return time.Since(*began)
	}
	return 0
}

// Note adds a line to the timeline, from any goroutine.
func (c *Cluster) Note(format string, args ...any) {
	t := &c.timeline
	t.mu.Lock()
	defer t.mu.Unlock()
	fmt.Fprintf(t.out, "%s %6.2f  %s\n", time.Now().Format("15:04:05.000"), t.now().Seconds(), fmt.Sprintf(format, args...))
}
