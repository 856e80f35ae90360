package terrain_test

import (
	"math"
	"testing"

	"github.com/lamina-mmo/lamina/internal/replica/terrain"
)

func TestClear(t *testing.T) {
	g := terrain.Ground{Width: 10, Height: 10, Walls: []terrain.Rect{{X: 4, Y: 2, Width: 1, Height: 2}, {X: 4, Y: 4, Width: 1, Height: 2}}}
	for name, c := range map[string]struct {
		walk  [4]float64
		clear bool
	}{
		"in the open":       {[4]float64{0, 0, 10, 1}, true},
		"past a corner":     {[4]float64{3, 2.5, 4.5, 1}, true},
		"standing":          {[4]float64{1, 1, 1, 1}, true},
		"standing in it":    {[4]float64{4.5, 3, 4.5, 3}, false},
		"through":           {[4]float64{3, 3, 6, 3}, false},
		"along the seam":    {[4]float64{3, 4, 6, 4}, false},
		"across a corner":   {[4]float64{3.9, 2.5, 4.5, 1.9}, false},
		"out of the bounds": {[4]float64{9, 9, 10.1, 9}, false},
		"to nowhere":        {[4]float64{1, 1, math.NaN(), 1}, false},
	} {
		if got := g.Clear(c.walk[0], c.walk[1], c.walk[2], c.walk[3]); got != c.clear {
			t.Errorf("%s: clear is %t", name, got)
		}
	}
}
