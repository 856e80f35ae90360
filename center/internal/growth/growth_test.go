package growth_test

import (
	"fmt"
	"reflect"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/lamina-mmo/lamina/center/internal/growth"
	"github.com/lamina-mmo/lamina/internal/base/settings"
	"github.com/lamina-mmo/lamina/layers/user"
)

var policy = settings.Placement{Auto: true, MinActive: 1, Margin: 25, ShrinkAfter: time.Minute}

func server(id string, state user.State, capacity int, delay time.Duration) user.Member {
	return user.Member{ID: id, State: state, Capacity: capacity, Delay: delay}
}

func TestVerdicts(t *testing.T) {
	a, b := server("a", user.Active, 100, 0), server("b", user.Active, 100, 0)
	small, large := server("small", user.Passive, 50, 0), server("large", user.Passive, 100, time.Millisecond)
	far := server("far", user.Passive, 100, 80*time.Millisecond)
	for name, c := range map[string]struct {
		plan    []user.Member
		players int
		want    growth.Verdict
	}{
		"just enough":         {[]user.Member{a, b, large}, 100, growth.Verdict{Wanted: 2}},
		"best first":          {[]user.Member{a, b, far, small, large}, 201, growth.Verdict{Wanted: 4, Activate: []string{"large", "small"}}},
		"a drain is undone":   {[]user.Member{a, b, large, server("c", user.Draining, 10, 0)}, 101, growth.Verdict{Wanted: 3, Activate: []string{"c"}}},
		"more than exist":     {[]user.Member{a, b}, 301, growth.Verdict{Wanted: 5}},
		"none exist":          {nil, 0, growth.Verdict{Wanted: 1}},
		"within the margin":   {[]user.Member{a, b, server("c", user.Active, 100, 0)}, 81, growth.Verdict{Wanted: 3}},
		"clear of the margin": {[]user.Member{a, b, server("0", user.Active, 100, time.Second)}, 80, growth.Verdict{Wanted: 2, Spare: "0"}},
	} {
		if got := growth.Assess(policy, c.plan, c.players); !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}

func anyPlan(t *rapid.T) (plan []user.Member) {
	for i := range rapid.IntRange(0, 8).Draw(t, "members") {
		plan = append(plan, user.Member{
			ID:       fmt.Sprint(i),
			Center:   rapid.IntRange(0, 9).Draw(t, "center") == 9,
			State:    rapid.SampledFrom([]user.State{user.Active, user.Passive, user.Draining, user.Dead}).Draw(t, "state"),
			Pinned:   rapid.IntRange(0, 5).Draw(t, "pinned") == 5,
			Capacity: rapid.IntRange(1, 100).Draw(t, "capacity"),
			Delay:    time.Duration(rapid.IntRange(0, 50).Draw(t, "delay")) * time.Millisecond,
		})
	}
	return plan
}

// survives reports whether the players fit, whichever active server is lost.
func survives(plan []user.Member, minActive, players int) bool {
	active := slices.DeleteFunc(slices.Clone(plan), func(m user.Member) bool { return m.Center || m.State != user.Active })
	for lost := range active {
		room := 0
		for _, m := range slices.Concat(active[:lost], active[lost+1:]) {
			room += m.Capacity
		}
		if room < players {
			return false
		}
	}
	return len(active) >= minActive
}

func obeys(m user.Member) bool { return !m.Center && !m.Pinned && m.State != user.Dead }

func TestSteadyLoadSettlesSafely(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		cfg, plan, players := policy, anyPlan(t), rapid.IntRange(0, 400).Draw(t, "players")
		cfg.MinActive = rapid.IntRange(1, 4).Draw(t, "min_active")
		var g growth.Governor
		for step := range 30 {
			orders, wanted := g.Step(cfg, plan, players, time.Unix(1, 0).Add(time.Duration(step)*time.Minute))
			for _, order := range orders {
				m := &plan[slices.IndexFunc(plan, func(m user.Member) bool { return m.ID == order.Server })]
				switch {
				case !obeys(*m):
					t.Fatalf("an order for %+v", *m)
				case order.Active && (step > 0 || survives(plan, cfg.MinActive, players)):
					t.Fatalf("step %d activates %s, late or without need", step, m.ID)
				case order.Active:
					m.State = user.Active
				default:
					if m.State = user.Passive; len(orders) > 1 || !survives(plan, cfg.MinActive, players*5/4) {
						t.Fatalf("%v leaves too little", orders)
					}
				}
			}
			if survives(plan, cfg.MinActive, players) {
				continue
			}
			active := 0
			for _, m := range plan {
				if !m.Center && m.State == user.Active {
					active++
				} else if obeys(m) {
					t.Fatalf("%s is left idle in a shortage", m.ID)
				}
			}
			if wanted <= active {
				t.Fatalf("%d are too few, and %d are wanted", active, wanted)
			}
		}
	})
}

func TestShrinkingWaits(t *testing.T) {
	var plan []user.Member
	for _, id := range []string{"a", "b", "c", "d"} {
		plan = append(plan, server(id, user.Active, 100, 0))
	}
	var g growth.Governor
	at := func(second int64, players int, want ...growth.Order) {
		t.Helper()
		if got, _ := g.Step(policy, plan, players, time.Unix(second, 0)); !slices.Equal(got, want) {
			t.Errorf("at %d s: got %v, want %v", second, got, want)
		}
	}
	at(0, 10)
	at(59, 200) // a peak starts the wait again
	at(60, 10)
	at(119, 10)
	at(120, 10, growth.Order{Server: "d"})
	plan[3].State = user.Draining
	at(121, 10)
	at(500, 10) // one at a time
	plan[3].State = user.Passive
	at(501, 10)
	at(561, 10, growth.Order{Server: "c"})

	manual := policy
	manual.Auto = false
	if orders, wanted := g.Step(manual, plan, 300, time.Unix(600, 0)); orders != nil || wanted != 4 {
		t.Errorf("without placement.auto: orders %v, wanted %d", orders, wanted)
	}
}
