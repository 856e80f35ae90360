package network

import (
	"math"

	"github.com/lamina-mmo/lamina/layers/network/internal/websocket"
	"github.com/lamina-mmo/lamina/packets"
)

// SetLimits changes the limits, also for connections that are open. Those over a
// lowered count stay. TLSHandshakes keeps the value that it started with.
func (n *Layer) SetLimits(limits Limits) error {
	shared := n.loops[0].edge
	config := shared.Config
	config.Limits = limits
	if err := config.check(); err != nil {
		return err
	}
	shared.changed.Store(&limits)
	return nil
}

// followLimits applies the limits of the last SetLimits, if the loop has not done so yet.
func (l *loop) followLimits() {
	if changed := l.changed.Load(); changed != l.followed {
		l.followed = changed
		l.useLimits(*changed)
	}
}

func (l *loop) useLimits(limits Limits) {
	l.Limits, l.rates, l.budget.limit = limits, newRates(limits), math.MaxInt
	if limits.BufferBytes != 0 {
		// However small the loop's share is, it has room to put the largest frame together.
		l.budget.limit = max(limits.BufferBytes/l.Loops, 4*limits.FrameBytes)
	}
	l.websockets.MessageLimit = int64(max(websocket.MinMessageLimit, packets.HeaderSize+limits.FrameBytes))
	for _, c := range l.conns {
		c.usage = usage{} // it was charged at the old prices
	}
}
