package lockstep

import (
	"math"
	"time"
)

// margin is how many frames before its own an input should reach the server.
const margin = 2

// A pace decides which frame to show, so that inputs reach the server just in time.
// The server says at which frame each packet came, which is all that it needs to know.
type pace struct {
	rate  float64 // frames a second
	epoch time.Time

	echoed   uint32  // the newest clock that has come back
	offset   float64 // a packet sent s seconds after epoch comes at frame offset + s*rate
	position float64 // the frame to show
	movedAt  time.Time
}

func (p *pace) clock(now time.Time) uint32 { return uint32(now.Sub(p.epoch).Milliseconds()) + 1 }

// echo takes a measurement. The offset rises fast and falls slowly, so it covers most jitter.
func (p *pace) echo(clock, frame uint32) {
	if clock <= p.echoed {
		return
	}
	switch miss := float64(frame) - float64(clock)/1000*p.rate - p.offset; {
	case p.echoed == 0 || math.Abs(miss) > p.rate/2:
		p.offset += miss
	case miss > 0:
		p.offset += miss / 4
	default:
		p.offset += miss / 32
	}
	p.echoed = clock
}

// move returns the frame to show, which is between least and most. A client that is
// ahead runs at down to half speed, and one that is behind at up to double.
func (p *pace) move(now time.Time, delay, least, most uint32) uint32 {
	passed := now.Sub(p.movedAt).Seconds() * p.rate
	p.movedAt = now
	if p.echoed != 0 {
		target := p.offset + now.Sub(p.epoch).Seconds()*p.rate + 1 + margin - float64(delay)
		p.position += passed
		p.position += min(max((target-p.position)/10, -0.5), 1) * min(passed, 10)
	}
	p.position = min(max(p.position, float64(least)), float64(most))
	return uint32(p.position)
}
