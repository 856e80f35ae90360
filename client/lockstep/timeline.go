package lockstep

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"github.com/lamina-mmo/lamina/packets/pb"
)

// A timeline is a game played twice: once with sealed frames only, and once ahead of
// that with guesses. The first is the saved state that a rollback goes back to.
type timeline struct {
	player    int64
	sealed    Game
	confirmed Frame // the last that sealed has played

	predicted Game
	guesses   []Frame  // what predicted has played since confirmed
	stale     bool     // predicted no longer follows from sealed, and must be loaded again
	inputs    [][]byte // the player's own, from the frame after confirmed
}

// next returns the frame that follows f, given its change or nil.
func (f Frame) next(change *pb.LockstepChange) Frame {
	next := Frame{Number: f.Number + 1, Inputs: f.Inputs}
	if change == nil {
		return next
	}
	next.Joined, next.Left = change.Joined, change.Left
	next.Inputs = slices.DeleteFunc(slices.Clone(f.Inputs), func(in Input) bool { return slices.Contains(change.Left, in.Player) })
	for _, player := range change.Joined {
		if i, found := next.find(player); !found {
			next.Inputs = slices.Insert(next.Inputs, i, Input{Player: player})
		}
	}
	for _, in := range change.Changed {
		if i, found := next.find(in.Player); found {
			next.Inputs[i].Data = in.Data
		}
	}
	return next
}

func (f Frame) find(player int64) (int, bool) {
	return slices.BinarySearchFunc(f.Inputs, player, func(in Input, player int64) int { return cmp.Compare(in.Player, player) })
}

// cutChange takes a frame's change, if it has one, from the front of changes.
func cutChange(changes []*pb.LockstepChange, frame uint32) (change *pb.LockstepChange, rest []*pb.LockstepChange) {
	for len(changes) > 0 && changes[0].Frame < frame {
		changes = changes[1:]
	}
	if len(changes) > 0 && changes[0].Frame == frame {
		return changes[0], changes[1:]
	}
	return nil, changes
}

func (t *timeline) playing() bool {
	_, found := t.confirmed.find(t.player)
	return found
}

// shown returns the newest state, and its frame.
func (t *timeline) shown() (Game, uint32) {
	if len(t.guesses) == 0 {
		return t.sealed, t.confirmed.Number
	}
	return t.predicted, t.confirmed.Number + uint32(len(t.guesses))
}

// confirm plays the next sealed frame, and reports whether that calls for a new rollback.
func (t *timeline) confirm(change *pb.LockstepChange) (rollback bool) {
	t.confirmed = t.confirmed.next(change)
	t.sealed.Step(t.confirmed)
	if len(t.inputs) > 0 {
		t.inputs = t.inputs[1:]
	}
	if len(t.guesses) == 0 {
		t.stale = true
		return false
	}
	right := len(t.confirmed.Joined)+len(t.confirmed.Left) == 0 &&
		slices.EqualFunc(t.guesses[0].Inputs, t.confirmed.Inputs, func(a, b Input) bool { return bytes.Equal(a.Data, b.Data) })
	rollback = !right && !t.stale
	t.guesses, t.stale = t.guesses[1:], t.stale || !right
	return rollback
}

// predict brings predicted to depth frames after confirmed. It guesses that the
// others go on as they were. There must be an input for each of those frames.
func (t *timeline) predict(depth int) error {
	if t.stale {
		t.guesses = nil
	}
	if t.stale && depth > 0 {
		if err := t.predicted.Load(t.sealed.Save()); err != nil {
			return fmt.Errorf("the game cannot load what it saved at frame %d: %w", t.confirmed.Number, err)
		}
		t.stale = false
	}
	for i := len(t.guesses); i < depth; i++ {
		guess := Frame{Number: t.confirmed.Number + 1 + uint32(i), Inputs: slices.Clone(t.confirmed.Inputs)}
		if own, found := guess.find(t.player); found {
			guess.Inputs[own].Data = t.inputs[i]
		}
		t.predicted.Step(guess)
		t.guesses = append(t.guesses, guess)
	}
	return nil
}
