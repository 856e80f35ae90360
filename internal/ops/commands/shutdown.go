package commands

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
)

const maxDelay = 24 * time.Hour

// shutdownOrder checks an operator's arguments. server is nil if the operator has named none.
func shutdownOrder(t *user.Turn, delay time.Duration, reason, server *string) (*clusterpb.GSGS_SHUTDOWN_REQ, error) {
	if delay < 0 || delay > maxDelay {
		return nil, packets.Errorf(packets.BadRequest, `the delay is from "0s" to "24h", not %v`, delay)
	}
	why, err := ReasonOr(reason, "")
	// An id in the reason's place would stop other servers than the one meant.
	if server == nil && slices.ContainsFunc(user.Plan(t), func(m user.Member) bool { return m.ID == why }) {
		return nil, packets.Errorf(packets.BadRequest, "the reason %q is a node's id; to stop one server, call server.shutdown(delay, reason, server_id)", why)
	}
	return &clusterpb.GSGS_SHUTDOWN_REQ{DelayMs: delay.Milliseconds(), Reason: why}, err
}

// instruct gives one server the order, and reports whether it was counting down.
func instruct(t *user.Turn, named *string, order *clusterpb.GSGS_SHUTDOWN_REQ) (bool, error) {
	server, err := serverOr(t, named)
	if err != nil {
		return false, err
	}
	ack, err := ask(t, server.ID, 0, order)
	return ack.GetWasCounting(), err
}

func shutDown(t *user.Turn, delay time.Duration, reason, server *string) (bool, error) {
	order, err := shutdownOrder(t, delay, reason, server)
	if err == nil {
		_, err = instruct(t, server, order)
	}
	return true, err
}

func cancelShutdown(t *user.Turn, server *string) (bool, error) {
	return instruct(t, server, &clusterpb.GSGS_SHUTDOWN_REQ{Cancel: true})
}

func (c *Commands) shutDownAll(ctx context.Context, delay time.Duration, reason *string) ([]string, error) {
	order, err := builtin.Do(ctx, c.shard, func(t *user.Turn) (*clusterpb.GSGS_SHUTDOWN_REQ, error) { return shutdownOrder(t, delay, reason, nil) })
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
func (c *Commands) instructAll(ctx context.Context, order *clusterpb.GSGS_SHUTDOWN_REQ) (changed []string, _ error) {
	servers, err := builtin.Do(ctx, c.shard, func(t *user.Turn) ([]user.Member, error) { return builtin.LiveServers(t), nil })
	if err != nil {
		return nil, err
	}
	wasCounting, failures := builtin.DoEach(ctx, c.shard, servers, func(t *user.Turn, server string) (bool, error) { return instruct(t, &server, order) })
	for i, server := range servers {
		if failures[i] == nil && (wasCounting[i] || !order.Cancel) {
			changed = append(changed, server.ID)
		}
	}
	if err := errors.Join(failures...); err != nil {
		return nil, fmt.Errorf("it was done on %v, but: %w", changed, err)
	}
	return changed, nil
}
