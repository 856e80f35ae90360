package chaos

import (
	"fmt"
	"io"
	"sync"
	"time"
)

// A timeline writes what happens, in seconds since play began and by the clock of the logs.
type timeline struct {
	mu    sync.Mutex
	out   io.Writer
	began time.Time
}

func (t *timeline) begin() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.began = time.Now()
}

func (t *timeline) now() time.Duration {
	t.mu.Lock()
	defer t.mu.Unlock()
	return time.Since(t.began)
}

// Note adds a line to the timeline, from any goroutine.
func (c *Cluster) Note(format string, args ...any) {
	t := &c.timeline
	t.mu.Lock()
	defer t.mu.Unlock()
	var since time.Duration
	if !t.began.IsZero() {
		since = time.Since(t.began)
	}
	fmt.Fprintf(t.out, "%s %6.2f  %s\n", time.Now().Format("15:04:05.000"), since.Seconds(), fmt.Sprintf(format, args...))
}
