package lockstep

import (
	"slices"
	"time"
)

// voteTime is how long a frame waits for the checksums that would make a majority.
const voteTime = 3 * time.Second

// A Desync is a member whose state has differed from the others'.
type Desync struct {
	Player int64
	// Frame is the first whose checksum differed.
	Frame            uint32
	Checksum, Agreed uint32
}

// report takes a member's checksums, which end with that of the frame last.
func (m *Match) report(now time.Time, p *member, last uint32, checksums []uint32) {
	if last <= p.reported || last-p.reported > uint32(len(checksums)) {
		return
	}
	for _, checksum := range checksums[len(checksums)-int(last-p.reported):] {
		p.reported++
		if p.reported > m.judged {
			p.checksums = append(p.checksums, checksum)
		} else if !m.check(now, p, p.reported, checksum) {
			return
		}
	}
}

// check holds a member to a frame's agreed checksum. One who fails must fetch a state anew.
func (m *Match) check(now time.Time, p *member, frame, checksum uint32) bool {
	agreed := m.log.at(frame).checksum
	if checksum != agreed {
		m.room.Desynced(Desync{Player: p.player, Frame: frame, Checksum: checksum, Agreed: agreed})
		m.doubt(p)
		p.distrust(p.donor) // a snapshot can be forged to fit its checksum
		p.forget(now)
		p.desync, p.strayed = frame, true
	}
	return checksum == agreed
}

// judge settles the checksum of each frame that it can.
func (m *Match) judge(now time.Time) {
	for {
		agreed, settled := m.vote(now)
		if !settled {
			return
		}
		m.judged, m.judgedAt = m.judged+1, now
		e := m.log.at(m.judged)
		e.checksum = agreed
		if m.file != nil {
			m.file.Frame(e.change, agreed)
		}
		for _, p := range m.members {
			if len(p.checksums) > 0 && m.check(now, p, m.judged, p.checksums[0]) {
				p.checksums = p.checksums[1:]
			}
		}
	}
}

// vote counts the checksums of the frame after the judged one. As anybody may watch, spectators count only if no
// player has the state, and never in a seated match. A tie goes to whoever has had its state longest.
func (m *Match) vote(now time.Time) (agreed uint32, settled bool) {
	players := m.room.Seated() || slices.ContainsFunc(m.members, func(p *member) bool { return p.holding && !p.spectator })
	type party struct {
		checksum, eldest uint32
		votes            int
	}
	var parties []party
	voters, votes := 0, 0
	for _, p := range m.members {
		if !p.holding || p.spectator && players {
			continue
		}
		voters++
		if len(p.checksums) == 0 {
			continue
		}
		votes++
		if i := slices.IndexFunc(parties, func(q party) bool { return q.checksum == p.checksums[0] }); i >= 0 {
			parties[i].votes, parties[i].eldest = parties[i].votes+1, min(parties[i].eldest, p.sync)
		} else {
			parties = append(parties, party{p.checksums[0], p.sync, 1})
		}
	}
	var best party
	for _, q := range parties {
		if q.votes > best.votes || q.votes == best.votes && q.eldest < best.eldest {
			best = q
		}
	}
	// After an outage of all, the first one back must not decide alone.
	if votes == 0 && m.log.sealed-m.judged > m.frames(nearTime) {
		m.silentAt = now
	}
	overdue := m.log.sealed-m.judged > m.frames(voteTime) && now.Sub(m.silentAt) > voteTime
	settled = votes > 0 && (2*best.votes > voters || votes == voters || overdue)
	return best.checksum, settled
}
