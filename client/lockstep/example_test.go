package lockstep_test

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/lamina-mmo/lamina/client/lockstep"
)

// A tally is the least game: it adds up every input.
type tally struct{ sum uint32 }

func (g *tally) Step(frame lockstep.Frame) {
	for _, input := range frame.Inputs {
		for _, b := range input.Data {
			g.sum += uint32(b)
		}
	}
}

func (g *tally) Checksum() uint32 { return g.sum }
func (g *tally) Save() []byte     { return binary.BigEndian.AppendUint32(nil, g.sum) }

func (g *tally) Load(state []byte) error {
	if len(state) != 4 {
		return errors.New("a state is 4 bytes")
	}
	g.sum = binary.BigEndian.Uint32(state)
	return nil
}

func ExampleSyncTest() {
	const seed, window, frames, players, inputBytes = 1, 8, 300, 4, 1
	newGame := func(uint64) lockstep.Game { return new(tally) }
	fmt.Println(lockstep.SyncTest(newGame, seed, window, lockstep.RandomFrames(seed, frames, players, inputBytes)))
	// Output: <nil>
}
