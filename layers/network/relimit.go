package network

import (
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
	shared.changed.Store(&config)
	return nil
}

// followLimits takes up what SetLimits has left, if that is new.
func (l *loop) followLimits() {
	config := l.changed.Load()
	if config == l.followed {
		return
	}
	l.followed, l.Limits = config, config.Limits
	l.rates, l.budget.limit = newRates(l.Limits), newBudget(*config).limit
	l.websockets.MessageLimit = messageLimit(l.Limits)
	for _, c := range l.conns {
		c.usage = usage{} // it was charged at the old prices
	}
}

func messageLimit(limits Limits) int64 {
	return int64(max(websocket.MinMessageLimit, packets.HeaderSize+limits.FrameBytes))
}
