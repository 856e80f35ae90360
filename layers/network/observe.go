package network

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

// timedReads is how many reads one that is timed stands for. Timing each would
// cost every request another reading of the clock.
const timedReads = 16

var (
	errorID = (*pb.GSCL_ERROR_ACK)(nil).PacketInfo().ID
	closeID = (*pb.GSCL_CLOSE_NOT)(nil).PacketInfo().ID
)

// A meter adds up the time for which a loop works.
type meter struct {
	busy   prometheus.Counter
	reads  uint
	readAt time.Duration // by queue.Clock: when the bytes in hand came
}

// endRead follows the handling of the bytes that came at readAt.
func (m *meter) endRead() {
	m.reads++
	if m.reads%timedReads == 0 {
		m.busy.Add(timedReads * (queue.Clock() - m.readAt).Seconds())
	}
}

// startRound also moves readAt, as a round can take up bytes that waited for a TLS handshake.
func (m *meter) startRound() time.Duration {
	m.readAt = queue.Clock()
	return m.readAt
}

func (m *meter) endRound(start time.Duration) { m.busy.Add((queue.Clock() - start).Seconds()) }

func (l *loop) tap(taps []queue.Tap) {
	for _, tap := range taps {
		if c := l.conns[tap.Conn]; c != nil {
			c.trace = tap.Trace
		}
	}
}

// note adds whole frames to the connection's trace, if it has one.
func (c *conn) note(event string, frames []byte) {
	for c.trace != nil {
		h, body, rest, whole := packets.CutFrame(frames)
		if !whole {
			return
		}
		e := queue.TraceEvent{Layer: "network", Event: event, ID: h.ID, Seq: int64(h.Seq)}
		var refusal pb.GSCL_ERROR_ACK // a goodbye has the same fields
		if h.Route == packets.GSCL && (h.ID == errorID || h.ID == closeID) && refusal.UnmarshalVT(body) == nil {
			e.Outcome = refusal.Code
		}
		c.trace.Note(e)
		frames = rest
	}
}
