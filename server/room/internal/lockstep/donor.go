package lockstep

import (
	"slices"
	"time"

	"github.com/lamina-mmo/lamina/internal/replica/chunks"
	"github.com/lamina-mmo/lamina/packets/pb"
)

const (
	// stallTime is how long a donor may send no new chunk, and uploadTime how long it may take in all.
	stallTime  = 2 * time.Second
	uploadTime = 20 * time.Second
	// patience is how long members who have the state, but do not play, may keep a newcomer waiting.
	patience = 30 * time.Second
	// giveUpTime is how long a member may go without a state, while others have one that they do not give.
	giveUpTime = 2*patience + uploadTime
	// baseTime is the age up to which the base leaves a member time to catch up from the log.
	baseTime = logTime - 2*pauseTime
)

// An Outcome is how asking a donor came out.
type Outcome string

// A snapshot that was Given may be Refused later, by each member that loads it.
const (
	Given    Outcome = "given"
	Gone     Outcome = "gone" // it left, or lost its own state
	Stalled  Outcome = "stalled"
	TooLarge Outcome = "too_large"
	Refused  Outcome = "refused"
)

// An upload is a snapshot on its way from a donor. A match has one at a time, for all who wait.
type upload struct {
	id, sync     uint32
	donor        *member
	least, frame uint32
	download     chunks.Download

	beganAt, movedAt time.Time
}

// supply finds a state for each member who waits.
func (m *Match) supply(now time.Time) {
	if m.upload != nil {
		m.tendUpload(now)
	}
	var waiting []*member
	for _, p := range m.members {
		if p.waiting(now) {
			waiting = append(waiting, p)
		}
	}
	slices.SortStableFunc(waiting, func(a, b *member) int { return a.readyAt.Compare(b.readyAt) })
	for _, p := range waiting {
		m.supplyMember(now, p)
	}
}

func (m *Match) supplyMember(now time.Time, p *member) {
	if m.replays(p) {
		m.offer(now, p, new(snapshot))
		return
	}
	baseServes := func(age time.Duration) bool {
		return m.log.sealed-m.base.frame <= m.frames(age) && !p.distrusted[m.base.donor]
	}
	if baseServes(nearTime) {
		m.offer(now, p, m.base)
		return
	}
	if m.upload != nil {
		return
	}
	switch donor := m.bestDonor(now, p); {
	case donor != nil:
		m.serial++
		m.upload = &upload{id: m.serial, sync: donor.sync, donor: donor, least: donor.reported, beganAt: now, movedAt: now}
		m.tendUpload(now)
	case baseServes(baseTime):
		m.offer(now, p, m.base)
	case now.Sub(m.judgedAt) > patience && m.dropIdle(now):
	case slices.ContainsFunc(m.members, func(q *member) bool { return q.holding || q.offer != nil && now.Sub(q.chosenAt) < patience }):
		// Somebody has the state, and may yet come back or do better.
		if len(p.distrusted) > 0 {
			p.distrusted, p.readyAt = nil, now.Add(stallTime)
		}
	case slices.ContainsFunc(m.members, m.replays): // A player can still rebuild the state from the log.
	default:
		m.End()
		m.begin()
		m.room.Lost()
	}
}

// dropIdle gives up the states of those whom a paused match waits for, and reports whether there were any.
func (m *Match) dropIdle(now time.Time) (dropped bool) {
	for _, p := range m.members {
		if p.holding && len(p.checksums) == 0 && now.Sub(p.chosenAt) > patience {
			p.forget(now)
			dropped = true
		}
	}
	return dropped
}

// bestDonor returns the member with the best link among those who are up to date, or nil.
func (m *Match) bestDonor(now time.Time, to *member) (best *member) {
	var least time.Duration
	for _, p := range m.members {
		if !p.holding || p.reported == 0 || to.distrusted[p.player] || now.Sub(p.heardAt) > nearTime || m.log.sealed-p.reported > m.frames(2*nearTime) {
			continue
		}
		if cost := m.room.Cost(p.player); best == nil || cost < least {
			best, least = p, cost
		}
	}
	return best
}

func (m *Match) tendUpload(now time.Time) {
	u := m.upload
	data, whole := u.download.Whole()
	switch {
	case u.donor.sync != u.sync:
		m.endUpload(now, Gone)
	case whole && u.frame <= m.judged && u.frame <= u.donor.reported && m.log.has(u.frame):
		s := &snapshot{frame: u.frame, data: data, donor: u.donor.player}
		for _, p := range m.members {
			if p.waiting(now) && !p.distrusted[s.donor] && !m.replays(p) {
				m.offer(now, p, s)
			}
		}
		m.endUpload(now, Given)
	case now.Sub(u.beganAt) > uploadTime, !whole && now.Sub(u.movedAt) > stallTime, now.Sub(u.movedAt) > stallTime+voteTime:
		m.endUpload(now, Stalled)
	case !whole:
		if want := u.download.Want(now); len(want) > 0 {
			m.room.Send(u.donor.player, &pb.GSCL_LOCKSTEP_WANT_NOT{Id: u.id, Chunks: want})
		}
	}
}

func (m *Match) endUpload(now time.Time, outcome Outcome) {
	donor := m.upload.donor.player
	m.upload = nil
	m.room.Donated(donor, outcome)
	for _, p := range m.members {
		if p.waiting(now) && outcome != Given && outcome != Gone {
			p.distrust(donor)
		}
	}
}

func (m *Match) given(now time.Time, p *member, chunk *pb.CLGS_LOCKSTEP_CHUNK_NOT) {
	switch u := m.upload; {
	case u == nil || u.donor != p || chunk.Id != u.id:
	case chunk.Size > chunks.MaxSnapshot:
		m.endUpload(now, TooLarge)
	case chunk.Frame < u.least || chunk.Frame > m.log.sealed || u.frame != 0 && chunk.Frame != u.frame:
		m.endUpload(now, Refused)
	case u.download.Put(chunk.Size, chunk.Index, chunk.Data):
		u.frame, u.movedAt = chunk.Frame, now
	}
}
