// Package claims keeps the database's record of which actors a shard owns, and the lease that keeps all
// those claims alive. migrations/sql/0015_actors.sql has the rules. It runs in the shard's turns.
package claims

import (
	"cmp"
	"time"

	"github.com/lamina-mmo/lamina/internal/database/procs"
	"github.com/lamina-mmo/lamina/internal/engine"
	"github.com/lamina-mmo/lamina/internal/engine/cluster"
)

const (
	// leaseTime is as long as the cluster takes to notice that a server has died, so the two waits overlap.
	leaseTime  = 3 * time.Second
	renewEvery = leaseTime / 3
	// renewalWait bounds a wait for a renewal. The database layer answers every call sooner.
	renewalWait = time.Minute
)

// A Lease shows the database that a shard is alive. It is renewed only while the shard has claims or jobs.
type Lease struct {
	shard *engine.Shard
	id    int64 // 0 until there is one
	holds int   // by jobs that are running

	started, ended uint64 // counts of renewals, of which one at most is under way
	renewed        engine.Signal
	checkedAt      time.Time // when the latest renewal that has ended was sent, whatever its result
	failure        error     // of that renewal

	tendedAt time.Time
	doubted  bool   // the shard has stalled, and no renewal that began after that has succeeded
	needed   uint64 // the first renewal that can end the doubt
}

func newLease(s *engine.Shard) *Lease {
	l := &Lease{shard: s, tendedAt: s.Clock().Now()}
	s.Registry().Every(renewEvery, l.tend)
	return l
}

// ID returns the lease's id as last known, or 0.
func (l *Lease) ID() int64 { return l.id }

// Hold keeps the lease renewed until the function that it returns is called.
func (l *Lease) Hold() (release func()) {
	l.holds++
	return func() { l.holds-- }
}

// Get returns the id of a lease that has just been renewed.
func (l *Lease) Get(t *engine.Turn) (int64, error) {
	if l.id == 0 || l.failure != nil || t.Now().Sub(l.checkedAt) > leaseTime/2 {
		l.confirm(t)
	}
	return l.id, l.failure
}

// Lapsed reports whether the shard has stalled for so long that the lease may have run out unnoticed, as when the process
// was frozen, and has not renewed it since. A database that is slow or away does not count by itself. Actors go on then,
// and it still refuses a stale owner's writes.
func (l *Lease) Lapsed() bool { return l.stalled() || l.doubted }

func (l *Lease) stalled() bool { return l.shard.PreciseNow().Sub(l.tendedAt) > leaseTime-renewEvery }

// Recover waits until the lease is no longer lapsed, for however long the database is away.
func (l *Lease) Recover(t *engine.Turn) {
	l.confirm(t)
	for l.Lapsed() {
		l.renewed.Wait(t, renewEvery, func() bool { return !l.Lapsed() }) // tend renews it
	}
}

// confirm waits for the end of a renewal that starts after this call.
func (l *Lease) confirm(t *engine.Turn) {
	wanted := l.started + 1
	l.renewed.Wait(t, renewalWait, func() bool {
		if l.ended < wanted {
			l.renew()
		}
		return l.ended >= wanted
	})
}

func (l *Lease) tend(t *engine.Turn) error {
	if l.stalled() {
		l.doubted, l.needed = true, l.started+1
	}
	l.tendedAt = l.shard.PreciseNow()
	switch {
	case l.holds > 0 || l.shard.Actors.Count() > 0:
		l.renew()
	case l.id != 0 && l.started == l.ended && l.shard.Cluster.Self().State != cluster.Active:
		// The shard may have a claim that it does not know of, if the answer to it was lost. That
		// would keep the actor from moving to a server that is active.
		id := l.id
		l.id = 0
		if _, err := engine.Await(t, procs.EndLease{ID: id}); err != nil {
			l.id = cmp.Or(l.id, id)
			return err
		}
	}
	return nil
}

// renew starts a renewal, unless one is under way. It is a turn of its own, so that it is no write of an actor.
func (l *Lease) renew() {
	if l.started > l.ended {
		return
	}
	l.started++
	l.shard.Spawn("lease", func(t *engine.Turn) error {
		sentAt := t.Now()
		id, err := engine.Await(t, procs.RenewLease{ID: l.id, Incarnation: l.shard.Cluster.Incarnations()[0], Seconds: leaseTime.Seconds()})
		if err == nil && id != l.id {
			l.id = id
			l.shard.Actors.DiscardAll()
		}
		l.ended, l.checkedAt, l.failure = l.started, sentAt, err
		l.doubted = l.doubted && (err != nil || l.ended < l.needed)
		l.renewed.Raise()
		return err
	})
}
