package robots

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/lamina-mmo/lamina/client/lockstep"
	"github.com/lamina-mmo/lamina/client/room"
	"github.com/lamina-mmo/lamina/game/arena"
	"github.com/lamina-mmo/lamina/loadtest"
	"github.com/lamina-mmo/lamina/packets/pb"
)

const (
	arenaSeats = 8
	// auditFrames is how far apart two robots of a match may be, and still be compared.
	auditFrames = 1024
	// The arena leaves an input's top three bits alone, so a robot counts in them, and knows each input again.
	arenaKeys, countStep = 1<<5 - 1, 1 << 5
)

// Lockstep returns the scenario "lockstep". The robots play the arena in hidden rooms of eight,
// with a number of balls, and press other keys four times a second. It counts:
//
//   - enter: from the first turn until the robot is in the match
//   - input: from a change of keys until a sealed frame holds it
//   - checksum: each frame that a robot plays after another of its match, whose checksum it must have
func Lockstep(balls int) loadtest.Scenario {
	return loadtest.Scenario{
		Name: "lockstep", Interval: 250 * time.Millisecond, Operations: []string{"enter", "input", "checksum"},
		Start: func(robots []*loadtest.Robot) func(*loadtest.Robot, time.Time) {
			rivals := make([]*rival, len(robots))
			var at *table
			for i, r := range robots {
				if i%arenaSeats == 0 {
					at = &table{balls: balls}
				}
				rivals[i] = &rival{Robot: r, table: at, random: rand.New(rand.NewPCG(uint64(i), 0))}
			}
			return func(r *loadtest.Robot, due time.Time) { rivals[r.Index].turn(due) }
		},
	}
}

// A table is what the robots of one match share.
type table struct {
	balls int

	door sync.Mutex // held by whoever is entering
	room string

	mu     sync.Mutex
	frames [auditFrames]sighting
}

// A sighting is a frame as the first robot to play it had it.
type sighting struct {
	frame, checksum uint32
	at              time.Time
}

func (t *table) enter(r *loadtest.Robot) (in *room.Room, err error) {
	lobby := room.NewLobby(r.Client, room.Options{})
	t.door.Lock()
	defer t.door.Unlock()
	if t.room != "" {
		return lobby.Join(r.Client.Context(), &pb.CLGS_ROOM_JOIN_REQ{Room: t.room})
	}
	if in, err = lobby.Create(r.Client.Context(), &pb.CLGS_ROOM_CREATE_REQ{Kind: "arena", Hidden: true}); err == nil {
		t.room = in.ID()
	}
	return in, err
}

func (t *table) audit(r *loadtest.Robot, frame, checksum uint32) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch first := &t.frames[frame%auditFrames]; {
	case first.frame < frame:
		*first = sighting{frame, checksum, time.Now()}
	case first.frame > frame:
	case first.checksum != checksum:
		r.Unexpected("checksum", fmt.Sprintf("%08x in frame %d, where another had %08x", checksum, frame, first.checksum))
	default:
		r.Expect("checksum", "", first.at)
		r.Arrived("checksum", "")
	}
}

// A rival is one robot in the arena.
type rival struct {
	*loadtest.Robot
	table  *table
	random *rand.Rand
	began  bool

	mu      sync.Mutex
	player  int64
	keys    []byte
	settled bool // it is in the match, and a frame has held its keys
}

func (r *rival) turn(due time.Time) {
	if !r.began {
		r.began = true
		r.Expect("enter", "", due)
		go r.play()
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.settled {
		count := byte(countStep)
		if r.keys != nil {
			count += r.keys[0] &^ arenaKeys
		}
		r.keys, r.settled = []byte{count | byte(r.random.Uint32())&arenaKeys}, false
		r.Expect("input", "", due)
	}
}

func (r *rival) play() {
	life := r.Client.Context()
	in, err := r.table.enter(r.Robot)
	var match *lockstep.Match
	if err == nil {
		match, err = lockstep.Play(life, in, lockstep.Options{
			New: func(seed uint64) lockstep.Game { return arena.New(seed, r.table.balls) }, Input: r.input, OnConfirm: r.confirmed,
		})
	}
	if err == nil {
		r.mu.Lock()
		r.player = match.Player()
		r.mu.Unlock()
		err = match.Wait()
	}
	if life.Err() == nil {
		r.Unexpected("enter", err.Error())
	}
}

func (r *rival) input() []byte {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.keys
}

func (r *rival) confirmed(frame lockstep.Frame, game lockstep.Game) {
	r.table.audit(r.Robot, frame.Number, game.Checksum())
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, in := range frame.Inputs {
		if in.Player == r.player && !r.settled && bytes.Equal(in.Data, r.keys) {
			r.settled = r.Arrived("enter", "") || r.Arrived("input", "")
		}
	}
}
