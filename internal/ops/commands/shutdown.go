package commands

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
)

const maxDelay = 24 * time.Hour

func shutdownOrder(delay time.Duration, reason *string) (*clusterpb.GSGS_SHUTDOWN_REQ, error) {
	if delay < 0 || delay > maxDelay {
		return nil, packets.Errorf(packets.BadRequest, `the delay is from "0s" to "24h", not %v`, delay)
	}
	why, err := reasonOr(reason, "")
	return &clusterpb.GSGS_SHUTDOWN_REQ{DelayMs: delay.Milliseconds(), Reason: why}, err
}

// checkReason catches an id in the reason's place, which would stop other servers than the one meant.
func (c *Commands) checkReason(ctx context.Context, reason string) error {
	plan, err := c.Plan(ctx)
	if slices.ContainsFunc(plan, func(m Member) bool { return m.ID == reason }) {
		return packets.Errorf(packets.BadRequest, "the reason %q is a member's id; to stop one server, call server.shutdown(delay, reason, server_id)", reason)
	}
	return err
}

// instruct gives one server the order, and reports whether it was counting down.
func (c *Commands) instruct(ctx context.Context, server *string, order *clusterpb.GSGS_SHUTDOWN_REQ) (bool, error) {
	return builtin.Do(ctx, c.shard, func(t *user.Turn) (bool, error) {
		id, err := c.serverOr(t, server)
		if err != nil {
			return false, err
		}
		ack, err := ask(t, id, order)
		return ack.GetWasCounting(), err
	})
}

func (c *Commands) shutDown(ctx context.Context, delay time.Duration, reason, server *string) (bool, error) {
	order, err := shutdownOrder(delay, reason)
	if err == nil && server == nil {
		err = c.checkReason(ctx, order.Reason)
	}
	if err == nil {
		_, err = c.instruct(ctx, server, order)
	}
	return err == nil, err
}

func (c *Commands) cancelShutdown(ctx context.Context, server *string) (bool, error) {
	return c.instruct(ctx, server, &clusterpb.GSGS_SHUTDOWN_REQ{Cancel: true})
}

func (c *Commands) shutDownAll(ctx context.Context, delay time.Duration, reason *string) ([]string, error) {
	order, err := shutdownOrder(delay, reason)
	if err == nil {
		err = c.checkReason(ctx, order.Reason)
	}
	if err != nil {
		return nil, err
	}
	return c.instructAll(ctx, order)
}

func (c *Commands) cancelAll(ctx context.Context) ([]string, error) {
	return c.instructAll(ctx, &clusterpb.GSGS_SHUTDOWN_REQ{Cancel: true})
}

// instructAll gives every live server the order, side by side so that their
// countdowns end together. It returns those for which the order changed something.
func (c *Commands) instructAll(ctx context.Context, order *clusterpb.GSGS_SHUTDOWN_REQ) (changed []string, err error) {
	servers, err := c.LiveServers(ctx)
	if err != nil {
		return nil, err
	}
	wasCounting, failures := make([]bool, len(servers)), make([]error, len(servers))
	var asking sync.WaitGroup
	for i := range servers {
		asking.Go(func() { wasCounting[i], failures[i] = c.instruct(ctx, &servers[i], order) })
	}
	asking.Wait()
	for i, id := range servers {
		if failures[i] == nil && (wasCounting[i] || !order.Cancel) {
			changed = append(changed, id)
		}
	}
	if err := errors.Join(failures...); err != nil {
		return nil, fmt.Errorf("it was done on %v, but: %w", changed, err)
	}
	return changed, nil
}
