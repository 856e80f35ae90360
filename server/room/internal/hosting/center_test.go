package hosting

import (
	"testing"
	"time"

	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
)

func TestTheBestVolunteerIsPicked(t *testing.T) {
	const ms = time.Millisecond
	offer := func(link time.Duration, capacity uint32, uptime time.Duration) *clusterpb.Volunteer {
		return &clusterpb.Volunteer{CostNs: int64(link), Capacity: capacity, UptimeNs: int64(uptime)}
	}
	// The first of each pair hosts one map already.
	for why, pair := range map[string][2]*clusterpb.Volunteer{
		"link":            {offer(90*ms, 2, 0), offer(20*ms, 1, 0)},
		"capacity":        {offer(20*ms, 2, 0), offer(25*ms, 4, 0)},
		"uptime":          {offer(20*ms, 2, 0), offer(25*ms, 1, time.Hour)},
		"being full":      {offer(ms, 1, time.Hour), offer(300*ms, 1, 0)},
		"too bad a link":  {offer(401*ms, 8, time.Hour), offer(399*ms, 1, 0)},
		"another release": {{Capacity: 8, Atlas: 1}, offer(300*ms, 1, 0)},
	} {
		pair[0].Player, pair[1].Player = 1, 2
		if bestVolunteer(pair[:], 0, nil, map[int64]int{1: 1}) != pair[1] || bestVolunteer(pair[:], 0, []int64{1, 2}, nil) != nil {
			t.Errorf("the choice does not follow from %s", why)
		}
	}
}
