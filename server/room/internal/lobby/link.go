package lobby

import (
	"cmp"
	"time"

	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

const (
	probePause = 500 * time.Millisecond
	// awayTime is the silence after which a member counts as away.
	awayTime = 2 * time.Second
	// unmeasured is the delay of a link until its first echo.
	unmeasured = time.Second
)

// A Link is what a room knows of the way to one client, from probes and their echoes.
// A probe bears a random number, so a client cannot answer before it has it.
type Link struct {
	HeardAt time.Time

	delay  time.Duration // of a round trip, smoothed; 0 before the first
	loss   float64       // the share of probes that got no echo before the next, smoothed
	nonce  uint32        // of the probe that is out, or 0
	last   uint32        // of the one before, if that is still out
	sentAt time.Time
}

// Cost ranks links: it is the round trip, made longer by loss. Lower is better.
func (k *Link) Cost() time.Duration {
	return cmp.Or(k.delay, unmeasured) + time.Duration(k.loss*float64(2*probePause))
}

// Probe returns the nonce of a new probe, or 0 if none is due.
func (k *Link) Probe(t *user.Turn) uint32 {
	if t.Now().Sub(k.sentAt) < probePause-tendPause/2 {
		return 0
	}
	k.loss -= k.loss / 8
	if k.nonce != 0 {
		k.loss += 1.0 / 8
	}
	k.last, k.nonce, k.sentAt = k.nonce, t.Rand().Uint32()|1, t.Now()
	return k.nonce
}

// Echo takes the answer to a probe.
func (k *Link) Echo(t *user.Turn, nonce uint32) {
	k.HeardAt = t.Now()
	trip := max(t.Now().Sub(k.sentAt), time.Microsecond)
	switch nonce {
	case 0:
		return
	case k.nonce:
		k.nonce = 0
	case k.last:
		k.last, trip = 0, trip+probePause
	default:
		return
	}
	k.delay = cmp.Or(k.delay, trip)
	k.delay += (trip - k.delay) / 4
}

func (r *Room) probe(t *user.Turn, m *Member) {
	silence := t.Now().Sub(m.Link.HeardAt)
	if silence > r.lobby.cfg.AwayTime {
		r.Expel(t, m, packets.Errorf(packets.Idle, "the room has not heard from the client for %v", r.lobby.cfg.AwayTime))
		return
	}
	if away := silence > awayTime; away != m.Away {
		m.Away = away
		r.changed()
	}
	if nonce := m.Link.Probe(t); nonce != 0 {
		r.Stream(t, &pb.GSCL_ROOM_PROBE_NOT{Nonce: nonce}, m)
	}
}

func echoed(t *user.Turn, r *Room, from *Peer, echo *pb.CLGS_ROOM_PROBE_NOT) {
	m := r.Member(from)
	if m == nil {
		return
	}
	m.Link.Echo(t, echo.Nonce)
	if m.Name != from.Name {
		m.Name = from.Name
		r.changed()
	}
}
