package chaos

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/lamina-mmo/lamina/internal/harness/cutproxy"
	"github.com/lamina-mmo/lamina/internal/harness/launcher"
	"github.com/lamina-mmo/lamina/internal/harness/wait"
	"github.com/lamina-mmo/lamina/internal/harness/wire"
)

const revivePause = 40 * time.Millisecond

// A node is a center or a game server, with the proxies through which faults reach it.
type node struct {
	*launcher.Node

	database []*wire.Wire      // one for each PostgreSQL host
	commits  []*cutproxy.Proxy // between those wires and the hosts
	clients  *wire.Wire        // only a game server has this and nats
	nats     []*wire.Wire      // one for each center
}

// revive starts the node again and again until it is ready, as a supervisor would. A node cannot
// start without its database, so revive gives up only once the database, and the node's link to it, have had no fault for Patience.
func (c *Cluster) revive(ctx context.Context, n *node) error {
	for began := time.Now(); ctx.Err() == nil; wait.Pause(ctx, revivePause) {
		var err error
		if n.Ended() {
			err = errors.Join(errors.New("it does not start again"), n.Start())
		} else {
			err = n.CheckReady(ctx)
		}
		if err == nil || time.Since(began) > Patience && c.unharmedFor(postgresTarget, n.databaseTarget(), n.commitsTarget()) > Patience {
			return err
		}
	}
	return ctx.Err()
}

func (n *node) databaseTarget() string { return n.ID + "'s link to the database" }

func (n *node) commitsTarget() string { return n.ID + "'s commits" }

// terminate stops the node with SIGTERM. It accepts any exit status, because a
// node cannot save its players while the database is down.
func (n *node) terminate(ctx context.Context) error {
	defer context.AfterFunc(ctx, n.Kill)()
	err := n.Stop(syscall.SIGTERM, Patience)
	if _, exited := errors.AsType[*exec.ExitError](err); exited {
		return nil
	}
	return err
}

// checkLog returns an error if the node has logged a panic or a data race.
func (n *node) checkLog() error {
	log, err := os.ReadFile(n.LogFile)
	for line := range strings.Lines(string(log)) {
		has := func(sign string) bool { return strings.Contains(line, sign) }
		if has(launcher.HandlerPanic) || slices.ContainsFunc(launcher.CrashSigns, has) {
			return fmt.Errorf("%s logged: %.300s", n.ID, strings.TrimSpace(line))
		}
	}
	return err
}
