// Package wait pauses and polls until a context ends. It holds no state, and
// runs on its caller's goroutine.
package wait

import (
	"context"
	"time"
)

const pollInterval = 40 * time.Millisecond

// Pause sleeps for d. It reports false if ctx has ended.
func Pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// Until calls check until it succeeds. If patience runs out first, it returns the last error of check.
func Until(ctx context.Context, patience time.Duration, check func() error) error {
	for deadline := time.Now().Add(patience); ctx.Err() == nil; Pause(ctx, pollInterval) {
		if err := check(); err == nil || time.Now().After(deadline) {
			return err
		}
	}
	return ctx.Err()
}
