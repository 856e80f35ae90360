package lockstep_test

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"strings"
	"testing"

	"github.com/lamina-mmo/lamina/client/lockstep"
	"github.com/lamina-mmo/lamina/game/arena"
	"github.com/lamina-mmo/lamina/internal/replica/matchfile"
	"github.com/lamina-mmo/lamina/packets/pb"
)

func newArena(seed uint64) lockstep.Game { return arena.New(seed, 10) }

// flawed is an arena in which something else may change a score.
type flawed struct {
	*arena.Arena
	extra func(lockstep.Frame) int32
}

func (g flawed) Step(f lockstep.Frame) {
	g.Arena.Step(f)
	if extra := g.extra(f); f.Number >= 50 {
		g.Players[0].Score += extra
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want an error with %q", err, text)
	}
}

func TestSyncTest(t *testing.T) {
	frames := lockstep.RandomFrames(1, 300, 8, 1)
	if err := lockstep.SyncTest(newArena, 1, 8, frames); err != nil {
		t.Error(err)
	}
	var global int32
	wantError(t, lockstep.SyncTest(func(seed uint64) lockstep.Game {
		return flawed{arena.New(seed, 10), func(lockstep.Frame) int32 { global++; return global }}
	}, 1, 8, frames), "frame 50 has another checksum")

	wantError(t, lockstep.SyncTest(func(seed uint64) lockstep.Game {
		var unsaved int32
		return flawed{arena.New(seed, 10), func(f lockstep.Frame) int32 { unsaved += int32(len(f.Joined)); return unsaved }}
	}, 1, 8, frames), "frame 50 has another checksum when a new game")

	wantError(t, lockstep.SyncTest(func(uint64) lockstep.Game { global++; return newArena(uint64(global)) }, 1, 8, frames), "two new games")
}

// savedMatch has one player, who joins in frame 1 and then goes left.
func savedMatch() []byte {
	game, w := newArena(7), matchfile.NewWriter("arena", 7, 30)
	game.Step(lockstep.Frame{Number: 1, Joined: []int64{5}, Inputs: []lockstep.Input{{Player: 5}}})
	w.Frame(&pb.LockstepChange{Frame: 1, Joined: []int64{5}}, game.Checksum())
	change := &pb.LockstepChange{Frame: 2, Changed: []*pb.LockstepInput{{Player: 5, Data: []byte{arena.Left}}}}
	for number := uint32(2); number <= 60; number++ {
		game.Step(lockstep.Frame{Number: number, Inputs: []lockstep.Input{{Player: 5, Data: []byte{arena.Left}}}})
		w.Frame(change, game.Checksum())
		change = nil
	}
	return w.Finish()
}

func TestReplay(t *testing.T) {
	file := savedMatch()
	r, err := lockstep.ReadRecording(bytes.NewReader(file))
	if err != nil {
		t.Fatal(err)
	}
	if _, err := r.Replay(newArena); err != nil || r.Kind != "arena" || r.FrameRate != 30 {
		t.Errorf("%+v: %v", r, err)
	}
	_, err = r.Replay(func(seed uint64) lockstep.Game {
		return flawed{arena.New(seed, 10), func(lockstep.Frame) int32 { return 1 }}
	})
	wantError(t, err, "frame 50 has the checksum")

	misplaced := matchfile.NewWriter("arena", 7, 30)
	misplaced.Frame(&pb.LockstepChange{Frame: 2}, 0)
	for text, bad := range map[string][]byte{
		"not a saved match": []byte("something else altogether"),
		"cut short":         file[:len(file)-6],
		"version 2":         bytes.Replace(file, []byte("MATCH\x01"), []byte("MATCH\x02"), 1),
		"out of place":      misplaced.Finish(),
	} {
		_, err := lockstep.ReadRecording(bytes.NewReader(bad))
		wantError(t, err, text)
	}
}

func FuzzRecording(f *testing.F) {
	file := savedMatch()
	f.Add(file[:len(file)-crc32.Size])
	f.Fuzz(func(t *testing.T, body []byte) {
		r, err := lockstep.ReadRecording(bytes.NewReader(binary.BigEndian.AppendUint32(bytes.Clone(body), crc32.ChecksumIEEE(body))))
		if err != nil {
			return
		}
		for frame := range r.Frames() {
			for i := 1; i < len(frame.Inputs); i++ {
				if frame.Inputs[i-1].Player >= frame.Inputs[i].Player {
					t.Fatalf("the inputs of frame %d are out of order", frame.Number)
				}
			}
		}
	})
}
