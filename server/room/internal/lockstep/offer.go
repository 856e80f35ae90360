package lockstep

import (
	"time"

	"github.com/lamina-mmo/lamina/internal/replica/chunks"
	"github.com/lamina-mmo/lamina/packets/pb"
)

const (
	offerPause = 250 * time.Millisecond
	// servePause is the least time between two bursts of chunks for one member.
	servePause = 50 * time.Millisecond
	// A member who keeps needing states waits longer for each, up to mostBackoff,
	// as they cost the donors. After calmTime without one it starts afresh.
	mostBackoff = 5 * time.Second
	calmTime    = 30 * time.Second
)

// A snapshot is the state after a judged frame. The zero value is a new game.
type snapshot struct {
	frame uint32
	data  []byte
	donor int64
}

// fetch is a member's need of a state.
type fetch struct {
	offer      *snapshot // while it loads
	donor      int64     // of its last offer
	chosenAt   time.Time // when that was made
	distrusted map[int64]bool
	desync     uint32

	backoff                      time.Duration
	readyAt, offeredAt, servedAt time.Time
}

// forget makes a member wait for a new offer.
func (p *member) forget(now time.Time) {
	if p.sync == 0 {
		return
	}
	if now.Sub(p.readyAt) > calmTime {
		p.backoff = 0
	}
	p.play, p.offer, p.desync = play{}, nil, 0
	p.readyAt, p.backoff = now.Add(p.backoff), min(2*p.backoff+offerPause, mostBackoff)
}

func (p *member) waiting(now time.Time) bool { return p.sync == 0 && !now.Before(p.readyAt) }

// distrust is for one member only, so that one who lies about donors harms nobody else.
func (p *member) distrust(donor int64) {
	if p.distrusted == nil {
		p.distrusted = map[int64]bool{}
	}
	if donor != 0 {
		p.distrusted[donor] = true
	}
}

func (m *Match) offer(now time.Time, p *member, s *snapshot) {
	if s.frame > 0 {
		m.doubt(p)
	}
	m.serial++
	p.play = play{sync: m.serial, reported: s.frame, inputs: map[uint32][]byte{}}
	p.offer, p.donor, p.chosenAt, p.offeredAt = s, s.donor, now, time.Time{}
}

func (m *Match) repeatOffer(now time.Time, p *member) {
	if p.offer == nil || now.Sub(p.offeredAt) < offerPause {
		return
	}
	p.offeredAt = now
	e := m.log.at(p.offer.frame)
	m.room.Send(p.player, &pb.GSCL_LOCKSTEP_OFFER_NOT{
		Sync: p.sync, Seed: m.seed, Frame: p.offer.frame, Checksum: e.checksum, Size: uint32(len(p.offer.data)), Inputs: e.inputs, Desync: p.desync,
	})
}

func (m *Match) wanted(now time.Time, p *member, want *pb.CLGS_LOCKSTEP_WANT_NOT) {
	if p.offer == nil || want.Sync != p.sync || len(want.Chunks) > chunks.Burst || now.Sub(p.servedAt) < servePause {
		return
	}
	p.servedAt = now
	for _, index := range want.Chunks {
		if data, ok := chunks.Cut(p.offer.data, index); ok {
			m.room.Send(p.player, &pb.GSCL_LOCKSTEP_CHUNK_NOT{Sync: p.sync, Index: index, Data: data})
		}
	}
}

func (m *Match) refused(now time.Time, p *member, refusal *pb.CLGS_LOCKSTEP_REFUSE_NOT) {
	if p.offer == nil || refusal.Sync != p.sync {
		return
	}
	if p.donor != 0 {
		m.room.Donated(p.donor, Refused)
	}
	p.distrust(p.donor)
	p.forget(now)
}

func (m *Match) loaded(p *member) {
	if p.offer.frame > m.base.frame {
		m.base = p.offer
	}
	p.holding, p.offer = true, nil
}
