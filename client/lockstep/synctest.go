package lockstep

import (
	"bytes"
	"fmt"
	"iter"
	"math/rand/v2"
)

// SyncTest looks for non-determinism on one machine. It plays frames straight through. After
// each, a second game rolls back by window frames and plays them again, and a new game loads
// the state before the frame and plays that. The error names the first frame at which they differ.
func SyncTest(newGame func(seed uint64) Game, seed uint64, window int, frames iter.Seq[Frame]) error {
	type step struct {
		before   []byte
		frame    Frame
		checksum uint32
	}
	straight, rolling := newGame(seed), newGame(seed)
	state := straight.Save()
	if straight.Checksum() != rolling.Checksum() || !bytes.Equal(state, rolling.Save()) {
		return fmt.Errorf("two new games with the seed %d differ", seed)
	}
	replay := func(who string, game Game, steps []step) error {
		first := steps[0].frame.Number
		if err := game.Load(steps[0].before); err != nil {
			return fmt.Errorf("the state before frame %d does not load: %w", first, err)
		}
		for _, s := range steps {
			game.Step(s.frame)
			if game.Checksum() != s.checksum {
				return fmt.Errorf("frame %d has another checksum when %s plays it from the state before frame %d", s.frame.Number, who, first)
			}
		}
		if !bytes.Equal(game.Save(), state) {
			return fmt.Errorf("frame %d has the same checksum but another saved state when %s plays it", steps[len(steps)-1].frame.Number, who)
		}
		return nil
	}
	var steps []step
	for frame := range frames {
		straight.Step(frame)
		steps = append(steps, step{state, frame, straight.Checksum()})
		steps, state = steps[max(0, len(steps)-max(window, 1)):], straight.Save()
		if err := replay("a new game", newGame(seed), steps[len(steps)-1:]); err != nil {
			return err
		}
		if err := replay("a game that has rolled back", rolling, steps); err != nil {
			return err
		}
	}
	return nil
}

// RandomFrames yields count frames for [SyncTest], in which up to a number
// of players come, go, and make inputs of inputBytes random bytes.
func RandomFrames(seed uint64, count, players, inputBytes int) iter.Seq[Frame] {
	return func(yield func(Frame) bool) {
		random := rand.New(rand.NewPCG(seed, 0))
		var last Frame
		for range count {
			frame := Frame{Number: last.Number + 1}
			for player := int64(1); player <= int64(players); player++ {
				in := Input{Player: player}
				switch i, present := last.find(player); {
				case !present && random.IntN(10) > 0:
					continue
				case !present:
					frame.Joined = append(frame.Joined, player)
				case random.IntN(200) == 0:
					frame.Left = append(frame.Left, player)
					continue
				case random.IntN(8) > 0:
					in = last.Inputs[i]
				default:
					for range inputBytes {
						in.Data = append(in.Data, byte(random.Uint32()))
					}
				}
				frame.Inputs = append(frame.Inputs, in)
			}
			last = frame
			if !yield(frame) {
				return
			}
		}
	}
}
