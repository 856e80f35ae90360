package robots

import (
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	gamepb "github.com/lamina-mmo/lamina/game/pb"
	"github.com/lamina-mmo/lamina/loadtest"
)

const startHP, maxHP = 100, 1000

// HP makes the HP updates of the scenarios that build on [loadtest.Standard], and checks their answers.
type HP struct {
	mu   sync.Mutex
	last map[string]int32 // by the robot's name
}

// WithHP returns a scenario that builds on [loadtest.Standard], with HP updates as its writes.
func WithHP(s loadtest.Scenario) loadtest.Scenario { return new(HP).AddTo(s) }

// AddTo is [WithHP] for a caller that wants [HP.Last].
func (h *HP) AddTo(s loadtest.Scenario) loadtest.Scenario {
	start, random := s.Start, rand.New(rand.NewPCG(1, 2)) // the same load in every run
	s.Start = func(robots []*loadtest.Robot) func(*loadtest.Robot, time.Time) {
		h.last = make(map[string]int32, len(robots))
		for _, r := range robots {
			h.last[r.Name] = startHP
		}
		return start(robots)
	}
	s.Operations = append(s.Operations, "update_hp")
	s.Write = &loadtest.Write{
		// Steps this large meet both limits within a run.
		Turn:  func(r *loadtest.Robot, due time.Time) { h.change(r, due, random.Int32N(maxHP+1)-maxHP/2) },
		Flood: &gamepb.CLGS_UPDATE_HP_REQ{Delta: 1},
	}
	return s
}

// Last returns each robot's last acknowledged HP, by name. Call it once the run is over.
func (h *HP) Last() map[string]int32 { return h.last }

func (h *HP) change(r *loadtest.Robot, due time.Time, delta int32) {
	loadtest.Request(r, "update_hp", due, &gamepb.CLGS_UPDATE_HP_REQ{Delta: delta}, func(ack *gamepb.GSCL_UPDATE_HP_ACK, err error) error {
		if err != nil {
			return nil
		}
		h.mu.Lock()
		defer h.mu.Unlock()
		before := h.last[r.Name]
		h.last[r.Name] = ack.Hp
		if want := min(max(before+delta, 0), maxHP); ack.Hp != want {
			return fmt.Errorf("%d HP %+d gave %d, not %d", before, delta, ack.Hp, want)
		}
		return nil
	})
}
