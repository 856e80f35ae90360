package loadtest

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"
)

// A Stage changes the number of robots that play, evenly, from where the stage
// before it ended, or from none.
type Stage struct {
	Duration time.Duration
	Robots   int // at its end
}

func (o Options) checkStages() error {
	left := o.Duration
	for i, stage := range o.Stages {
		switch {
		case stage.Duration < 0 || stage.Duration > left:
			return fmt.Errorf("stage %d lasts %v, which must be between 0s and the %v left of the run", i+1, stage.Duration, left)
		case stage.Robots < 0 || stage.Robots > o.Robots:
			return fmt.Errorf("stage %d has %d robots, which must be between 0 and %d", i+1, stage.Robots, o.Robots)
		}
		left -= stage.Duration
	}
	return nil
}

// playing returns how many robots take their turns at an offset into play.
func (o Options) playing(offset time.Duration) int {
	if len(o.Stages) == 0 {
		return o.Robots
	}
	from := 0
	for _, stage := range o.Stages {
		if offset < stage.Duration {
			return from + int(math.Round(float64(stage.Robots-from)*float64(offset)/float64(stage.Duration)))
		}
		offset, from = offset-stage.Duration, stage.Robots
	}
	return from
}

// joiningOrder gives each robot its place in the order in which they begin to
// play. Turns go by index, so steps of the golden ratio keep the turns of any
// number of robots spread over the interval. Neighbours, who may be partners,
// join together.
func joiningOrder(robots int) (places []int) {
	key := func(i int) float64 { return math.Mod(float64(i/2)*math.Phi, 1) }
	order := make([]int, robots)
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(key(a), key(b)) })
	places = make([]int, robots)
	for place, i := range order {
		places[i] = place
	}
	return places
}
