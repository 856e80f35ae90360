// Package lockstep coordinates a lockstep match: who is in it, what each frame holds, whose
// checksums are right, and where a member gets a state from. It simulates nothing.
//
// A Match has no goroutine, clock or connection. Its room's turns pass in time and packets.
package lockstep

import (
	"cmp"
	"slices"
	"time"

	"github.com/lamina-mmo/lamina/internal/replica/matchfile"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

// Rules are what all matches of a kind share.
type Rules struct {
	Kind                                              string
	FrameRate, InputDelay, RollbackWindow, InputBytes int
	Record                                            bool
}

// A Room is what a match needs of the world outside.
type Room interface {
	// Send may lose or reorder packets. It does not keep p.
	Send(player int64, p packets.Packet)
	// Cost ranks a member's link. Lower is better.
	Cost(player int64) time.Duration
	// Seated reports whether game code has chosen the players.
	Seated() bool
	// Doubted tells that a seated player can no longer vouch for a result.
	Doubted(player int64)
	Desynced(Desync)
	// Donated tells how asking a donor for a snapshot came out.
	Donated(donor int64, outcome Outcome)
	// Lost tells that no member had the state any more, so the match has begun anew.
	Lost()
	// Stranded tells that no state could be found for a member, which must leave.
	Stranded(player int64)
	// Recorded hands over the file of a match that has ended.
	Recorded(file []byte)
}

// A Match is the coordinator of one room.
type Match struct {
	rules Rules
	seed  uint64
	room  Room

	members []*member // in order of player id
	left    []int64   // players who leave in the next frame
	serial  uint32    // the last number given to a sync or an upload

	log      log
	dueAt    time.Time // of the next frame
	judged   uint32    // the last frame that has an agreed checksum
	judgedAt time.Time
	silentAt time.Time // when a frame last had no checksum, though it was late
	file     *matchfile.Writer

	base   *snapshot // the newest that a member has accepted
	upload *upload
}

// A member waits for an offer, loads it, and then holds the state, until it is found wrong or too old.
type member struct {
	player    int64
	spectator bool
	inMatch   bool
	strayed   bool // its checksum has once differed, so it would do so again in a replay
	heardAt   time.Time
	holdingAt time.Time // when it last had the state, or else came

	fetch
	play
}

// New returns a match that has no members yet.
func New(rules Rules, seed uint64, room Room) *Match {
	m := &Match{rules: rules, seed: seed, room: room}
	m.begin()
	return m
}

func (m *Match) begin() {
	m.log, m.judged, m.left = newLog(m.frames(logTime)), 0, nil
	m.base, m.upload = new(snapshot), nil
	for _, p := range m.members {
		p.inMatch, p.strayed, p.play, p.offer = false, false, play{}, nil
	}
	if m.rules.Record {
		m.file = matchfile.NewWriter(m.rules.Kind, m.seed, m.rules.FrameRate)
	}
}

// End hands over the recording, if there is one.
func (m *Match) End() {
	if m.file != nil && m.judged > 0 {
		m.room.Recorded(m.file.Finish())
	}
	m.file = nil
}

// frames returns how many pass in d.
func (m *Match) frames(d time.Duration) uint32 {
	return uint32(d * time.Duration(m.rules.FrameRate) / time.Second)
}

func (m *Match) index(player int64) (int, bool) {
	return slices.BinarySearchFunc(m.members, player, func(p *member, player int64) int { return cmp.Compare(p.player, player) })
}

// Start adds a member, or takes one back. A player joins the game once it has caught up.
func (m *Match) Start(now time.Time, player int64, spectator bool, req *pb.CLGS_LOCKSTEP_START_REQ) *pb.GSCL_LOCKSTEP_START_ACK {
	i, found := m.index(player)
	if !found {
		m.members = slices.Insert(m.members, i, &member{player: player, spectator: spectator, holdingAt: now})
	}
	p := m.members[i]
	p.heardAt = now
	if p.sync != req.Sync {
		p.forget(now)
	}
	return &pb.GSCL_LOCKSTEP_START_ACK{
		Player: player, Seed: m.seed, FrameRate: uint32(m.rules.FrameRate), InputDelay: uint32(m.rules.InputDelay),
		RollbackWindow: uint32(m.rules.RollbackWindow), InputBytes: uint32(m.rules.InputBytes),
	}
}

// Leave removes a member. The game loses it in the next frame to be sealed, on every client alike.
func (m *Match) Leave(player int64) {
	i, found := m.index(player)
	if !found {
		return
	}
	if m.members[i].inMatch {
		m.left = append(m.left, player)
	}
	m.members[i].play = play{}
	m.members = slices.Delete(m.members, i, i+1)
	for _, p := range m.members {
		delete(p.distrusted, player)
	}
}

// Receive takes any of a client's one-way lockstep packets.
func (m *Match) Receive(now time.Time, player int64, packet packets.Packet) {
	i, found := m.index(player)
	if !found {
		return
	}
	p := m.members[i]
	switch packet := packet.(type) {
	case *pb.CLGS_LOCKSTEP_INPUT_NOT:
		m.heard(now, p, packet)
	case *pb.CLGS_LOCKSTEP_WANT_NOT:
		m.wanted(now, p, packet)
	case *pb.CLGS_LOCKSTEP_REFUSE_NOT:
		m.refused(now, p, packet)
	case *pb.CLGS_LOCKSTEP_CHUNK_NOT:
		m.given(now, p, packet)
	}
}

// Tick seals the frames that are due, and sends each member what it lacks. Call it once a frame.
func (m *Match) Tick(now time.Time) {
	m.judge(now)
	m.sealDue(now)
	for _, p := range m.members {
		if p.sync != 0 && !m.log.has(p.reported) {
			p.forget(now)
		}
	}
	m.supply(now)
	for _, p := range m.members {
		if p.holding {
			p.holdingAt = now
			m.sendFrames(now, p)
		} else {
			m.repeatOffer(now, p)
		}
	}
	if i := slices.IndexFunc(m.members, func(p *member) bool { return now.Sub(p.holdingAt) > giveUpTime }); i >= 0 {
		m.doubt(m.members[i])
		m.room.Stranded(m.members[i].player)
	}
}
