package commands

import (
	"fmt"
	"time"

	"github.com/lamina-mmo/lamina/internal/engine"
	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

const countdownPause = 200 * time.Millisecond

// marks are the times left at which players are told again.
var marks = [...]time.Duration{
	time.Hour, 30 * time.Minute, 15 * time.Minute, 10 * time.Minute, 5 * time.Minute, 2 * time.Minute, time.Minute,
	30 * time.Second, 10 * time.Second, 5 * time.Second,
}

// A countdown is a game server's side of a timed shutdown. It lives in memory, so
// that it needs no database and cannot stop a server that has been started anew.
type countdown struct {
	shard  *engine.Shard
	stop   func()
	end    time.Time // zero unless it runs
	reason string
	told   time.Duration // the time left when players were last told
}

func (c *countdown) register(shard *engine.Shard, stop func()) {
	c.shard, c.stop = shard, stop
	user.Serve(builtin.Registry(shard), c.ordered)
	builtin.Registry(shard).Every(countdownPause, c.tick)
}

func (c *countdown) ordered(t *user.Turn, order *clusterpb.GSGS_SHUTDOWN_REQ) (*clusterpb.GSGS_SHUTDOWN_ACK, error) {
	if c.shard.Stats().Stopping {
		return nil, packets.Errorf(packets.BadRequest, "%s is stopping already", c.shard.NodeID())
	}
	ack := &clusterpb.GSGS_SHUTDOWN_ACK{WasCounting: !c.end.IsZero()}
	switch delay := time.Duration(order.DelayMs) * time.Millisecond; {
	case !order.Cancel:
		c.end, c.reason = t.Now().Add(delay), order.Reason
		c.warn(t, delay)
	case ack.WasCounting:
		c.end = time.Time{}
		c.tell(t, "The shutdown is cancelled.")
	}
	return ack, nil
}

func (c *countdown) tick(t *user.Turn) error {
	switch left := c.end.Sub(t.Now()); {
	case c.end.IsZero():
	case left <= 0:
		c.end = time.Time{}
		c.stop()
	default:
		if mark := markFor(left); mark < c.told {
			c.warn(t, mark)
		}
	}
	return nil
}

// markFor returns the last mark that has been reached with this much time left.
func markFor(left time.Duration) time.Duration {
	reached := maxDelay
	for _, mark := range marks {
		if left <= mark {
			reached = mark
		}
	}
	return reached
}

func (c *countdown) warn(t *user.Turn, left time.Duration) {
	c.told = left
	text := "This server shuts down " + inWords(left)
	if c.reason == "" {
		c.tell(t, text+".")
	} else {
		c.tell(t, text+": "+c.reason)
	}
}

func (c *countdown) tell(t *user.Turn, text string) {
	t.Log().Info().Str("text", text).Msg("told the players of a shutdown")
	user.Notify(t, user.Server(c.shard.NodeID()), &pb.GSCL_CHAT_NOT{Channel: pb.Channel_WORLD, Text: text})
}

func (c *countdown) secondsLeft(t *user.Turn) *int {
	if c.end.IsZero() {
		return nil
	}
	return new(int(max(0, c.end.Sub(t.Now())).Round(time.Second) / time.Second))
}

// inWords rounds down, so that it never promises more time than there is.
func inWords(d time.Duration) string {
	n, unit := d/time.Second, "second"
	switch {
	case n == 0:
		return "now"
	case d%time.Hour == 0:
		n, unit = d/time.Hour, "hour"
	case d%time.Minute == 0 || d > 2*time.Minute:
		n, unit = d/time.Minute, "minute"
	}
	if n != 1 {
		unit += "s"
	}
	return fmt.Sprintf("in %d %s", int64(n), unit)
}
