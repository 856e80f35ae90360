package arena_test

import (
	"testing"

	"github.com/lamina-mmo/lamina/client/lockstep"
	"github.com/lamina-mmo/lamina/game/arena"
)

func TestAMatchEndsAndItsResultStays(t *testing.T) {
	for score, last := range map[int32]uint32{3: arena.LastFrame, arena.Goal: 1} {
		m := arena.NewMatch(1)
		m.Step(lockstep.Frame{Number: 1, Joined: []int64{4, 7}})
		if _, over := m.MatchResult(arena.LastFrame - 1); over {
			t.Fatal("a new match is over")
		}
		m.Players[1].Score = score
		first, over := m.MatchResult(last)
		m.Step(lockstep.Frame{Number: last + 1, Left: []int64{7}})
		if later, _ := m.MatchResult(last + 1); !over || string(first) != string(later) || first[0] != '7' {
			t.Errorf("the result was %q, and then %q", first, later)
		}
	}
}
