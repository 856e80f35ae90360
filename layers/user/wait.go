package user

import (
	"time"

	"github.com/lamina-mmo/lamina/internal/engine"
)

// Sleep parks the turn for d. Its player's other turns wait as long, so prefer
// [Feature.After].
func Sleep(t *Turn, d time.Duration) { t.inner().Sleep(d) }

// A Signal lets turns wait for something that another turn does, in place of polling. The zero Signal
// is ready to use. It belongs to one shard, so keep it in what Register makes, or in a state.
type Signal engine.Signal

// Wait parks the turn until done returns true, and reports whether it did so within timeout. done is
// called at first, after each Raise, and at the end.
//
// The turn's mailbox is held meanwhile. So the change must come from outside it: from another player's
// turn, from a turn of no player, or from a handler that runs at once.
func (s *Signal) Wait(t *Turn, timeout time.Duration, done func() bool) bool {
	return (*engine.Signal)(s).Wait(t.inner(), timeout, done)
}

// Raise has the turns that wait check their conditions again, once the calling turn has returned or parked.
func (s *Signal) Raise() { (*engine.Signal)(s).Raise() }

// A Pool bounds work that would stall the shard, such as hashing a password or
// calling a web service.
type Pool engine.Pool

// NewPool returns a pool that runs so many functions at once, and lets so many
// more wait. It belongs to one shard.
func NewPool(workers, waiting int) *Pool { return (*Pool)(engine.NewPool(workers, waiting)) }

// Do runs fn within the turn, once the pool has room, or fails with BUSY.
func (p *Pool) Do(t *Turn, fn func() error) error { return (*engine.Pool)(p).Do(t.inner(), fn) }

// Offload runs fn on a goroutine of its own and parks the turn until it returns,
// or fails with BUSY. fn must touch neither the turn nor any feature's state.
//
// After the user.offload_timeout setting, Offload fails with an error that is
// [context.DeadlineExceeded], and fn's result is dropped whenever it comes. The turns
// that wait for the same pool then get BUSY, as what fn depends on is probably stuck.
func Offload[R any](t *Turn, pool *Pool, fn func() (R, error)) (R, error) {
	return engine.Offload(t.inner(), (*engine.Pool)(pool), fn)
}
