package chaos

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/lamina-mmo/lamina/client"
	"github.com/lamina-mmo/lamina/internal/base/names"
	"github.com/lamina-mmo/lamina/internal/base/version"
	"github.com/lamina-mmo/lamina/internal/database/procs"
	"github.com/lamina-mmo/lamina/internal/harness/wait"
	"github.com/lamina-mmo/lamina/packets/pb"
)

const (
	// With this many decoys, some writes run before the woken server learns that their players have left.
	decoys = 6
	// decoyPatience bounds each of a decoy's steps. Other faults may be in its way.
	decoyPatience = 8 * time.Second
	// lateFenceTries is how often decoys try again after the last fault, if none has got through by then.
	lateFenceTries = 3
	// actorFreeze is long enough for other servers to claim the actors of a frozen one.
	actorFreeze = 5 * time.Second
)

// A decoy is an account that asks a frozen server to rename it, and then logs in
// on another. Only its epoch keeps that write out. A robot's write would not show
// this: the robot resends it, and the receipt keeps the stale copy out too.
type decoy struct {
	login *pb.CLGS_LOGIN_REQ
	first *client.Client // nil if it did not get in
}

// staleOwner freezes a server, and wakes it with writes queued for players who have gone elsewhere.
// If the game has actors, the server also wakes with some that have new owners.
func (c *Cluster) staleOwner(ctx context.Context, n *node, lasts time.Duration) error {
	all := make([]decoy, decoys)
	each := func(step func(context.Context, *decoy)) {
		ctx, cancel := context.WithTimeout(ctx, decoyPatience)
		defer cancel()
		var steps sync.WaitGroup
		for i := range all {
			steps.Go(func() { step(ctx, &all[i]) })
		}
		steps.Wait()
	}
	each(func(ctx context.Context, d *decoy) {
		d.login = &pb.CLGS_LOGIN_REQ{Name: "Decoy" + rand.Text()[:10], DeviceKey: rand.Text() + rand.Text(), Create: true}
		d.first = logIn(ctx, n, d.login)
	})
	defer each(func(ctx context.Context, d *decoy) {
		if d.first != nil {
			_ = d.first.Logout(ctx) // It comes after the rename, or finds the login replaced.
		}
	})

	if n.hasActors(ctx) {
		lasts = max(lasts, actorFreeze)
	}
	if err := n.Freeze(); err != nil {
		return err
	}
	until := time.Now().Add(lasts)
	wait.Pause(ctx, 300*time.Millisecond) // Robots' requests gather in its sockets.
	n.clients.Strand()
	defer n.clients.Mend()
	each(func(ctx context.Context, d *decoy) {
		if d.first != nil {
			c.abandon(ctx, n, d)
		}
	})
	wait.Pause(ctx, time.Until(until))
	return n.Thaw()
}

// hasActors reports whether a server runs any of the game's own actors.
func (n *node) hasActors(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, decoyPatience)
	defer cancel()
	metrics, _ := n.Metrics(ctx) // A server that does not answer shows none.
	for series, live := range metrics {
		if live > 0 && strings.HasPrefix(series, "lamina_actors{") && !strings.Contains(series, `"lamina.`) {
			return true
		}
	}
	return false
}

// abandon leaves a write with the frozen server, and logs in on another.
func (c *Cluster) abandon(ctx context.Context, frozen *node, d *decoy) {
	client.Go(d.first, &pb.CLGS_RENAME_REQ{Name: "Stale" + d.login.Name}, func(*pb.GSCL_RENAME_ACK, error) {})
	for i := 0; wait.Pause(ctx, 50*time.Millisecond); i++ {
		n := c.servers[i%len(c.servers)]
		if n == frozen {
			continue
		}
		if second := logIn(ctx, n, d.login); second != nil {
			c.mu.Lock()
			c.fenced = append(c.fenced, fenced{d.login.Name, frozen.ID, n.ID})
			c.mu.Unlock()
			_ = second.Logout(ctx) // If that fails, it lingers for a moment.
			return
		}
	}
}

// logIn goes around the server's wire. It returns nil if it fails.
func logIn(ctx context.Context, n *node, login *pb.CLGS_LOGIN_REQ) *client.Client {
	c, err := client.Dial(ctx, n.Addr, client.Options{Version: version.Newest, NoReconnect: true, Timeout: Patience})
	if err != nil {
		return nil
	}
	if _, err := c.Login(ctx, login); err != nil {
		c.Close()
		return nil
	}
	return c
}

// fenced is a decoy whose second login was acknowledged while its first server was frozen.
type fenced struct{ name, from, to string }

func (c *Cluster) checkFences(ctx context.Context, db *pgx.Conn) error {
	for _, f := range c.fenced {
		found, err := procs.FindAccount{NameKey: names.Key(f.name)}.Call(ctx, db)
		if err != nil {
			return err
		}
		if len(found) == 0 {
			return fmt.Errorf("a stale owner wrote: %s woke and renamed %s, who had logged in on %s since", f.from, f.name, f.to)
		}
	}
	if len(c.fenced) == 0 {
		c.Note("fencing was not tested: no decoy logged in on a second server while its first was frozen")
		return nil
	}
	c.Note("%d writes of stale owners were kept out", len(c.fenced))
	return nil
}
