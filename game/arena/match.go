package arena

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/lamina-mmo/lamina/client/lockstep"
)

// A match is over when a player has Goal points, or after LastFrame, which is three minutes.
const (
	Goal      = 10
	LastFrame = 3 * 60 * 30
)

// A Match is an Arena that comes to an end, as the page plays it. An Arena by itself goes on for ever, which suits load tests.
type Match struct{ *Arena }

var _ lockstep.Finite = Match{}

// NewMatch returns a match that can be played beside the page.
func NewMatch(seed uint64) Match { return Match{New(seed, PageObjects)} }

// Step plays one frame. The table stands still once the match is over, so that its result stays the same.
func (m Match) Step(frame lockstep.Frame) {
	if !m.over(frame.Number - 1) {
		m.Arena.Step(frame)
	}
}

// MatchResult returns a line of "id score" for each player, with the highest score first.
func (m Match) MatchResult(frame uint32) (result []byte, over bool) {
	if !m.over(frame) {
		return nil, false
	}
	byScore := func(a, b Player) int { return cmp.Compare(b.Score, a.Score) }
	for _, p := range slices.SortedStableFunc(slices.Values(m.Players), byScore) {
		result = fmt.Appendf(result, "%d %d\n", p.ID, p.Score)
	}
	return result, true
}

func (m Match) over(frame uint32) bool {
	return frame >= LastFrame || slices.ContainsFunc(m.Players, func(p Player) bool { return p.Score >= Goal })
}
