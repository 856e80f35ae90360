package chaos

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/lamina-mmo/lamina/internal/harness/cutproxy"
	"github.com/lamina-mmo/lamina/internal/harness/wait"
	"github.com/lamina-mmo/lamina/internal/harness/wire"
)

// A kind is a way to break the cluster.
type kind struct {
	name string
	// aim returns the name of the fault's target, and the function that injects the fault
	// and undoes it again. Faults with the same target run one after another.
	aim func(*Cluster, fault) (target string, strike blow)
}

const postgresTarget = "postgres"

type blow = func(ctx context.Context) error

var (
	staleOwner        = kind{"freeze with writes queued", onServer((*Cluster).staleOwner)}
	loseAnswers       = kind{"lose answers and kill", onServer((*Cluster).loseAnswers)}
	loseCommitReplies = kind{"lose commit replies", aimAtCommits(cutproxy.AfterCommit)}

	kinds = []kind{
		staleOwner, loseAnswers, loseCommitReplies,
		{"lose commits", aimAtCommits(cutproxy.BeforeCommit)},
		{"kill", onServer((*Cluster).kill)},
		{"freeze", onServer((*Cluster).freeze)},
		{"stop", onServer((*Cluster).stop)},
		{"kill", onCenter((*Cluster).kill)},
		{"freeze", onCenter((*Cluster).freeze)},
		{"kill", onPostgres((*Cluster).killPostgres)},
		{"freeze", onPostgres((*Cluster).freezePostgres)},
		{"cut from its clients", onLink(clientLink, cut)}, {"cut", onLink(natsLink, cut)}, {"cut", onLink(databaseLink, cut)},
		{"delay to its clients", onLink(clientLink, delay)}, {"delay", onLink(natsLink, delay)}, {"delay", onLink(databaseLink, delay)},
	}

	failOverBehind = kind{"stop the standby, cancel the commits' waits and fail over", onPostgres((*Cluster).failOverBehind)}

	replicaKinds = []kind{
		failOverBehind,
		{"stop the standby", onPostgres((*Cluster).stopStandby)},
		{"fail over", onPostgres((*Cluster).failOver)},
		{"switch over", onPostgres((*Cluster).switchOver)},
	}
)

// Break works through the schedule, and returns once every fault is undone.
func (c *Cluster) Break(ctx context.Context) {
	c.timeline.began.Store(new(time.Now()))
	c.strikeAll(ctx)
	// Other faults may have kept every decoy from logging in, and now none is in their way.
	for try := 0; try < lateFenceTries && len(c.fenced) == 0 && ctx.Err() == nil; try++ {
		f := fault{kind: staleOwner, lasts: time.Second, server: try % len(c.servers)}
		target, strike := f.aim(c, f)
		c.strike(ctx, f, target, strike)
	}
}

func (c *Cluster) strikeAll(ctx context.Context) {
	var blows sync.WaitGroup
	defer blows.Wait()
	turns := map[string]*sync.Mutex{}
	for _, f := range c.plan.faults {
		if f.at >= c.Duration || !wait.Pause(ctx, f.at-c.timeline.now()) {
			break
		}
		target, strike := f.aim(c, f)
		if turns[target] == nil {
			turns[target] = new(sync.Mutex)
		}
		turn := turns[target]
		blows.Go(func() {
			turn.Lock()
			defer turn.Unlock()
			if ctx.Err() == nil && (f.at < c.plan.opening || c.timeline.now() < c.Duration) {
				c.strike(ctx, f, target, strike)
			}
		})
	}
	wait.Pause(ctx, c.Duration-c.timeline.now())
}

// strike injects one fault, and returns when it is undone.
func (c *Cluster) strike(ctx context.Context, f fault, target string, strike blow) {
	c.faults.Add(1)
	c.mended.Store(target, time.Time{})
	defer func() { c.mended.Store(target, time.Now()) }()
	c.Note("%s: %s, for %v", target, f.name, f.lasts)
	switch err := strike(ctx); {
	case ctx.Err() != nil:
	case errors.Is(err, errors.ErrUnsupported):
		c.faults.Add(-1)
		c.Note("%s: left alone, as this system cannot do that", target)
	case err != nil:
		c.fail(fmt.Errorf("%s: %w", target, err))
	default:
		c.Note("%s: back", target)
	}
}

// unharmedFor returns how long all of the targets have been free of faults.
func (c *Cluster) unharmedFor(targets ...string) time.Duration {
	calm := c.timeline.now()
	for _, target := range targets {
		if at, struck := c.mended.Load(target); struck {
			if at.(time.Time).IsZero() {
				return 0
			}
			calm = min(calm, time.Since(at.(time.Time)))
		}
	}
	return calm
}

// Faults returns how many faults were injected.
func (c *Cluster) Faults() int64 { return c.faults.Load() }

type aim = func(*Cluster, fault) (string, blow)

type nodeBlow = func(*Cluster, context.Context, *node, time.Duration) error

func onServer(strike nodeBlow) aim {
	return func(c *Cluster, f fault) (string, blow) {
		n := c.servers[f.server]
		return n.ID, func(ctx context.Context) error { return strike(c, ctx, n, f.lasts) }
	}
}

func onCenter(strike nodeBlow) aim {
	return func(c *Cluster, f fault) (string, blow) {
		n := c.centers[f.pick%centers]
		return n.ID, func(ctx context.Context) error { return strike(c, ctx, n, f.lasts) }
	}
}

func onPostgres(strike func(*Cluster, context.Context, time.Duration) error) aim {
	return func(c *Cluster, f fault) (string, blow) {
		return postgresTarget, func(ctx context.Context) error { return strike(c, ctx, f.lasts) }
	}
}

func (c *Cluster) kill(ctx context.Context, n *node, lasts time.Duration) error {
	died := n.CheckAlive()
	n.Kill()
	wait.Pause(ctx, lasts)
	return errors.Join(died, c.revive(ctx, n))
}

func (c *Cluster) stop(ctx context.Context, n *node, lasts time.Duration) error {
	err := errors.Join(n.CheckAlive(), n.terminate(ctx))
	wait.Pause(ctx, lasts)
	return errors.Join(err, c.revive(ctx, n))
}

func (*Cluster) freeze(ctx context.Context, n *node, lasts time.Duration) error {
	if err := n.Freeze(); err != nil {
		return err
	}
	wait.Pause(ctx, lasts)
	return n.Thaw()
}

// loseAnswers drops a server's answers and then kills it. Its clients then resend requests
// that have already run to another server.
func (c *Cluster) loseAnswers(ctx context.Context, n *node, lasts time.Duration) error {
	defer n.clients.Mend()
	n.clients.Mute()
	wait.Pause(ctx, 700*time.Millisecond)
	return c.kill(ctx, n, lasts)
}

// Not every commit holds a robot's write, so a fault that has hit few goes on a little longer.
const leastCuts, cutOvertime = 10, 3 * time.Second

// aimAtCommits breaks a server's database connections at one commit after another.
func aimAtCommits(how cutproxy.Cut) aim {
	return func(c *Cluster, f fault) (string, blow) {
		n := c.servers[f.server]
		return n.commitsTarget(), func(ctx context.Context) error {
			until, cuts := time.Now().Add(f.lasts), 0
			ctx, cancel := context.WithTimeout(ctx, f.lasts+cutOvertime)
			defer cancel()
			for (cuts < leastCuts || time.Now().Before(until)) && wait.Pause(ctx, 50*time.Millisecond) {
				if cutNextCommit(ctx, n, how) {
					cuts++
				}
			}
			c.Note("%s's commits: %d were hit", n.ID, cuts)
			return nil
		}
	}
}

// cutNextCommit waits for the node's next commit on either host, and reports whether one came.
func cutNextCommit(ctx context.Context, n *node, how cutproxy.Cut) bool {
	var sprung [2]<-chan struct{}
	for i, proxy := range n.commits {
		sprung[i] = proxy.CutOnce(how, "")
		defer proxy.Disarm()
	}
	select {
	case <-sprung[0]:
	case <-sprung[1]:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// A link picks wires, and names them.
type link func(*Cluster, fault) (string, []*wire.Wire)

// clientLink has its server's name as the target, so that its faults never overlap with
// those of the server, which use the same wire.
func clientLink(c *Cluster, f fault) (string, []*wire.Wire) {
	n := c.servers[f.server]
	return n.ID, []*wire.Wire{n.clients}
}

func natsLink(c *Cluster, f fault) (string, []*wire.Wire) {
	n := c.servers[f.server]
	return n.ID + "'s link to NATS", n.nats
}

func databaseLink(c *Cluster, f fault) (string, []*wire.Wire) {
	nodes := c.nodes()
	n := nodes[f.pick%len(nodes)]
	return n.databaseTarget(), n.database
}

func cut(w *wire.Wire, _ fault) { w.Cut() }

func delay(w *wire.Wire, f fault) { w.Delay(time.Duration(20+f.pick%800) * time.Millisecond) }

func onLink(find link, harm func(*wire.Wire, fault)) aim {
	return func(c *Cluster, f fault) (string, blow) {
		name, wires := find(c, f)
		return name, func(ctx context.Context) error {
			for _, w := range wires {
				harm(w, f)
				defer w.Mend()
			}
			wait.Pause(ctx, f.lasts)
			return nil
		}
	}
}
