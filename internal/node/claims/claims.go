package claims

import (
	"time"

	"github.com/lamina-mmo/lamina/internal/database/procs"
	"github.com/lamina-mmo/lamina/internal/engine"
	"github.com/lamina-mmo/lamina/internal/engine/cluster"
)

const (
	// claimsPerCall bounds the locks that one transaction takes.
	claimsPerCall = 200
	retryPause    = time.Second
	sweepEvery    = 30 * time.Second
)

// Claims implements [engine.Claims] for one shard.
type Claims struct {
	*Lease
	released  []int64 // the epochs of the claims that are yet to be given up
	releasing bool
}

// Register gives a shard its claims.
func Register(s *engine.Shard) *Claims {
	c := &Claims{Lease: newLease(s)}
	s.Actors.Claims = c
	if s == s.First() {
		s.Registry().Every(sweepEvery, c.sweep)
	}
	return c
}

// Claim tries to make this shard the owner of an actor.
func (c *Claims) Claim(t *engine.Turn, id cluster.ActorID) (epoch int64, owner string, err error) {
	lease, err := c.Get(t)
	if err != nil {
		return 0, "", err
	}
	var row procs.ClaimActorRow
	err = t.Detached(func(t *engine.Turn) (err error) {
		row, err = engine.Await(t, procs.ClaimActor{Kind: id.Kind, Key: id.Key, Shard: c.shard.ID(), LeaseID: lease, Heard: c.shard.Cluster.Incarnations()})
		return err
	})
	if row.Epoch != 0 && lease != c.id { // the lease was lost meanwhile
		c.Release(row.Epoch)
		return 0, "", nil
	}
	return row.Epoch, row.Owner, err
}

// Release gives up a claim soon, together with others. Until then, messages for its actor still come to this shard.
func (c *Claims) Release(epoch int64) {
	c.released = append(c.released, epoch)
	if !c.releasing {
		c.releasing = true
		c.shard.Spawn("release", c.release)
	}
}

func (c *Claims) release(t *engine.Turn) error {
	defer func() { c.released, c.releasing = nil, false }()
	for len(c.released) > 0 {
		n := min(len(c.released), claimsPerCall)
		switch _, err := engine.Await(t, procs.ReleaseClaims{Epochs: c.released[:n]}); {
		case err == nil:
			c.released = c.released[n:]
		case c.shard.Actors.Closed():
			return err // the claims end with the lease
		default:
			t.Sleep(retryPause)
		}
	}
	return nil
}

// Busy reports whether claims are being released.
func (c *Claims) Busy() bool { return c.releasing }

// sweep deletes the claims that dead servers have left.
func (c *Claims) sweep(t *engine.Turn) error {
	if !c.shard.Stats().LinkUp {
		return nil // every other server would seem dead
	}
	more, err := engine.Await(t, procs.HasDeadLeases{Heard: c.shard.Cluster.Incarnations()})
	for more {
		more, err = engine.Await(t, procs.SweepLeases{Heard: c.shard.Cluster.Incarnations(), Most: claimsPerCall})
	}
	return err
}
