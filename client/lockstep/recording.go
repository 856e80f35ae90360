package lockstep

import (
	"fmt"
	"io"
	"iter"

	"github.com/lamina-mmo/lamina/internal/replica/matchfile"
	"github.com/lamina-mmo/lamina/packets/pb"
)

// A Recording is a match that a server has saved.
type Recording struct {
	Kind      string
	Seed      uint64
	FrameRate int

	body *pb.LockstepRecording
}

// ReadRecording reads a saved match.
func ReadRecording(r io.Reader) (*Recording, error) {
	file, err := io.ReadAll(io.LimitReader(r, matchfile.MaxBytes+1))
	if err != nil {
		return nil, err
	}
	body, err := matchfile.Parse(file)
	if err != nil {
		return nil, err
	}
	return &Recording{Kind: body.Kind, Seed: body.Seed, FrameRate: int(body.FrameRate), body: body}, nil
}

// Frames yields the match's frames, from the first.
func (r *Recording) Frames() iter.Seq[Frame] {
	return func(yield func(Frame) bool) {
		var frame Frame
		var change *pb.LockstepChange
		changes := r.body.Changes
		for range r.body.Checksums {
			change, changes = cutChange(changes, frame.Number+1)
			frame = frame.next(change)
			if !yield(frame) {
				return
			}
		}
	}
}

// Replay plays the match, and returns its last state. It stops with an
// error at the first frame whose checksum is not the one that the players had.
func (r *Recording) Replay(newGame func(seed uint64) Game) (Game, error) {
	game := newGame(r.Seed)
	for frame := range r.Frames() {
		game.Step(frame)
		if got, agreed := game.Checksum(), r.body.Checksums[frame.Number-1]; got != agreed {
			return game, fmt.Errorf("frame %d has the checksum %08x, and had %08x in the match", frame.Number, got, agreed)
		}
	}
	return game, nil
}
