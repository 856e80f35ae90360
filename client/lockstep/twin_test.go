package lockstep_test

import (
	"bytes"
	"flag"
	"os"
	"testing"

	"github.com/lamina-mmo/lamina/client/lockstep"
	"github.com/lamina-mmo/lamina/game/arena"
	"github.com/lamina-mmo/lamina/internal/replica/matchfile"
	"github.com/lamina-mmo/lamina/packets/pb"
)

var rewriteMatch = flag.Bool("update", false, "rewrite testdata/arena.match")

// The TypeScript client's test replays this file.
func TestTheSharedMatchIsWhatGoSaves(t *testing.T) {
	const path, seed = "testdata/arena.match", 1<<63 + 7
	w, game := matchfile.NewWriter("arena", seed, 30), arena.New(seed, arena.PageObjects)
	last := map[int64][]byte{}
	for frame := range lockstep.RandomFrames(seed, 200, 4, 1) {
		change := &pb.LockstepChange{Frame: frame.Number, Left: frame.Left, Joined: frame.Joined}
		for _, in := range frame.Inputs {
			if !bytes.Equal(in.Data, last[in.Player]) {
				change.Changed = append(change.Changed, &pb.LockstepInput{Player: in.Player, Data: in.Data})
			}
			last[in.Player] = in.Data
		}
		if len(change.Left)+len(change.Joined)+len(change.Changed) == 0 {
			change = nil
		}
		game.Step(frame)
		w.Frame(change, game.Checksum())
	}
	file := w.Finish()
	if *rewriteMatch {
		if err := os.WriteFile(path, file, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if want, err := os.ReadFile(path); err != nil || !bytes.Equal(want, file) {
		t.Fatalf("the match differs from %s; -update rewrites it (read error: %v)", path, err)
	}
}
