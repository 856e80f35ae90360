package lockstep

import (
	"bytes"
	"slices"
	"time"

	"github.com/lamina-mmo/lamina/packets/pb"
)

const (
	// holdTime is how long a player's last input stands in for those that have not come.
	holdTime = 500 * time.Millisecond
	// nearTime is how far behind a member may be and count as caught up, or as heard.
	nearTime = time.Second
	// pauseTime is how far the match runs on with nobody playing its frames.
	pauseTime = 5 * time.Second
	// mostDue is how many frames are made up for after a late tick. Beyond it the clock slips.
	mostDue = 5

	// A packet is full at either of these.
	packetFrames = 256
	packetBytes  = 32 << 10
	// tickBytes is the mean for one member, as all that it has not reported is sent again and again.
	tickBytes = 4 << 10
)

// play is what is known of a member's play since its last offer.
type play struct {
	sync    uint32 // of that offer, or 0 while it waits for one
	holding bool   // it has loaded the offer

	reported  uint32   // the last frame whose checksum has come
	checksums []uint32 // those after the judged frame

	inputs map[uint32][]byte // for frames not yet sealed
	newest uint32            // the last frame that an input has come for
	held   []byte
	heldAt uint32

	clock, clockFrame uint32
	rest              uint32 // ticks until the next packet
}

func (m *Match) heard(now time.Time, p *member, in *pb.CLGS_LOCKSTEP_INPUT_NOT) {
	sealed := m.log.sealed
	if p.sync == 0 || in.Sync != p.sync || in.Confirmed > sealed || len(in.Inputs) > m.rules.RollbackWindow+m.rules.InputDelay ||
		slices.ContainsFunc(in.Inputs, func(data []byte) bool { return len(data) > m.rules.InputBytes }) {
		return
	}
	if !p.holding {
		m.loaded(p)
	}
	if now.Sub(p.heardAt) > nearTime {
		p.rest = 0
	}
	p.heardAt = now
	if in.Clock > p.clock {
		p.clock, p.clockFrame = in.Clock, sealed
	}
	for i, data := range in.Inputs {
		switch frame := in.Confirmed + 1 + uint32(i); {
		case frame <= p.newest || !p.inMatch:
		case frame <= sealed: // too late for its own frame, so it counts from the next
			p.newest, p.held, p.heldAt = frame, data, sealed
		default:
			p.newest, p.inputs[frame] = frame, data
		}
	}
	m.report(now, p, in.Confirmed, in.Checksums)
}

func (m *Match) sealDue(now time.Time) {
	period := time.Second / time.Duration(m.rules.FrameRate)
	if now.Sub(m.dueAt) > mostDue*period {
		m.dueAt = now.Add(-period / 2) // midway between ticks, so that their jitter does not matter
	}
	for ; !m.dueAt.After(now); m.dueAt = m.dueAt.Add(period) {
		if m.log.sealed-m.judged < m.frames(pauseTime) {
			m.seal()
		}
	}
}

// seal decides the next frame from what has come. It waits for nobody.
func (m *Match) seal() {
	slices.Sort(m.left)
	change := &pb.LockstepChange{Frame: m.log.sealed + 1, Left: m.left}
	before := m.log.at(m.log.sealed).inputs
	var inputs []*pb.LockstepInput
	rest := before
	for _, p := range m.members {
		in := &pb.LockstepInput{Player: p.player}
		switch {
		case p.inMatch:
			for rest[0].Player != p.player {
				rest = rest[1:]
			}
			in.Data = p.input(change.Frame, m.frames(holdTime))
			if bytes.Equal(in.Data, rest[0].Data) {
				in = rest[0]
			} else {
				change.Changed = append(change.Changed, in)
			}
		case p.holding && !p.spectator && m.log.sealed-p.reported <= m.frames(nearTime):
			p.inMatch, change.Joined = true, append(change.Joined, p.player)
		default:
			continue
		}
		inputs = append(inputs, in)
	}
	m.left = nil
	if len(change.Left)+len(change.Joined)+len(change.Changed) == 0 {
		change, inputs = nil, before
	}
	m.log.add(entry{change: change, inputs: inputs}, m.room.Seated())
}

// input returns what a player does in the frame that is being sealed.
func (p *play) input(frame, hold uint32) []byte {
	if data, came := p.inputs[frame]; came {
		delete(p.inputs, frame)
		p.held, p.heldAt = data, frame
	}
	if frame-p.heldAt > hold {
		return nil
	}
	return p.held
}

func (m *Match) sendFrames(now time.Time, p *member) {
	if p.rest > 0 {
		p.rest--
		return
	}
	if now.Sub(p.heardAt) > nearTime {
		return // its next packet shows what it lacks
	}
	out := &pb.GSCL_LOCKSTEP_FRAMES_NOT{Sync: p.sync, After: p.reported, Through: p.reported, Clock: p.clock, ClockFrame: p.clockFrame}
	size := 0
	for out.Through < min(m.log.sealed, out.After+packetFrames) && size < packetBytes {
		out.Through++
		if change := m.log.at(out.Through).change; change != nil {
			out.Changes, size = append(out.Changes, change), size+change.SizeVT()
		}
	}
	p.rest = uint32(size / tickBytes)
	m.room.Send(p.player, out)
}
