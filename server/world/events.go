package world

import (
	"fmt"
	"slices"

	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/packets"
)

const (
	maxEventBytes = 1000 // so that an event fits a datagram
	// A zone's events wait for at most eventTicks, for viewers whose snapshots a crowd has slowed. No more than maxEvents wait at a time.
	eventTicks = 5
	maxEvents  = 512
	// maxUnsentBytes bounds the events that one server adds to a zone in a tick.
	maxUnsentBytes = 64 << 10
	// eventsPerViewer is the most events that a client gets in a tick.
	eventsPerViewer = 16
)

// events are the short-lived packets of one zone.
type events struct {
	waiting     []event                // the oldest first
	eventCount  uint64                 // how many there have ever been
	unsent      []*clusterpb.ZoneEvent // of this tick, for the other servers
	unsentBytes int
}

type event struct {
	*clusterpb.ZoneEvent
	tick uint32
}

// Show sends a short-lived event, such as a spell's effect, to every client within sight of a point, on any server. p is a
// GSCL_..._NOT of at most 1,000 bytes. It goes out with the next snapshots and, like them, may be lost. Any turn may call Show.
func (z *Zone) Show(at Point, p packets.Packet) {
	frame := packets.AppendFrame(nil, p, 0)
	if info := p.PacketInfo(); info.Route != packets.GSCL || info.Kind != packets.NOT || len(frame) > maxEventBytes {
		panic(fmt.Sprintf("world: an event is a GSCL_..._NOT of at most %d bytes, not a %s of %d", maxEventBytes, info.Name, len(frame)))
	}
	if z.scene == nil {
		return
	}
	e := &clusterpb.ZoneEvent{X: at.X, Y: at.Y, Frame: frame}
	if z.unsentBytes+len(frame) > maxUnsentBytes {
		z.world.metrics.droppedEvents.Inc()
	} else if z.addEvent(e) {
		z.unsent, z.unsentBytes = append(z.unsent, e), z.unsentBytes+len(frame)
	}
}

func (z *Zone) addEvent(e *clusterpb.ZoneEvent) (added bool) {
	if len(z.waiting) == maxEvents {
		z.world.metrics.droppedEvents.Inc()
		return false
	}
	z.waiting, z.eventCount = append(z.waiting, event{e, z.scene.Source().Tick()}), z.eventCount+1
	return true
}

// sendEvents sends the client the events in its sight that it has not had.
func (tr *traveller) sendEvents() {
	z := tr.avatar.zone
	fresh := z.waiting[len(z.waiting)-int(min(z.eventCount-tr.eventsSeen, uint64(len(z.waiting)))):]
	tr.eventsSeen = z.eventCount
	if len(fresh) == 0 || tr.View == 0 {
		return
	}
	at, sent := tr.avatar.Position(), 0
	for _, e := range fresh {
		if dx, dy := e.X-at.X, e.Y-at.Y; dx*dx+dy*dy <= z.Map.Sight*z.Map.Sight && sent < eventsPerViewer {
			z.world.shard.Players.StreamFrame(tr.player, e.Frame)
			sent++
		}
	}
}

// forgetEvents ends a tick.
func (z *Zone) forgetEvents() {
	z.unsent, z.unsentBytes = nil, 0
	if len(z.waiting) > 0 {
		z.waiting = slices.DeleteFunc(z.waiting, func(e event) bool { return z.scene.Source().Tick()-e.tick >= eventTicks })
	}
}
