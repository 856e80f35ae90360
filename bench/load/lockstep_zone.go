package main

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"time"

	"github.com/lamina-mmo/lamina/client/lockstep"
	view "github.com/lamina-mmo/lamina/client/world"
	"github.com/lamina-mmo/lamina/game"
	"github.com/lamina-mmo/lamina/game/arena"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/loadtest"
	"github.com/lamina-mmo/lamina/server"
	"github.com/lamina-mmo/lamina/server/world"
)

// tableVariable, if set in the environment, makes this program the binary of tableGame.
const tableVariable = "LOAD_TABLE_GAME"

// tableGame is the reference game with one zone, in which the server plays the arena.
// Clients set their keys in a variable, and every disc and ball is an entity.
func tableGame() server.Game {
	g := game.New()
	g.World = func(w *world.World, _ *user.Registry) {
		own := world.Rule{Writer: world.Client, Audience: world.Owner}
		rules := table{avatars: w.Avatars(), discs: w.Class("disc"), keys: w.Avatars().Number("keys", 1, own), balls: w.Avatars().Number("balls", 1, own)}
		w.Zone(world.Map{Name: "table", Width: 2 * tableMiddle.X, Height: 2 * tableMiddle.Y, Spawn: tableMiddle, Sight: 2 * tableMiddle.X},
			func(z *world.Zone, _ *user.Turn) (func(*user.Turn) error, error) {
				t := rules
				t.zone = z
				return t.tick, nil
			})
	}
	return g
}

var tableMiddle = world.Point{X: 16, Y: 10}

type table struct {
	avatars, discs *world.Class
	keys, balls    world.Number

	zone     *world.Zone
	arena    *arena.Arena
	entities []*world.Entity
}

func (t *table) tick(turn *user.Turn) error {
	var frame lockstep.Frame
	for avatar := range t.zone.All(t.avatars) {
		balls := int(t.balls.Get(avatar))
		if balls == 0 {
			continue
		}
		if t.arena == nil || len(t.arena.Balls) != balls {
			t.arena = arena.New(1, balls)
		}
		// The arena passes over a player who has joined already.
		frame.Joined = append(frame.Joined, int64(avatar.ID()))
		frame.Inputs = append(frame.Inputs, lockstep.Input{Player: int64(avatar.ID()), Data: []byte{byte(t.keys.Get(avatar))}})
	}
	if len(frame.Inputs) == 0 {
		return nil
	}
	slices.SortFunc(frame.Inputs, func(a, b lockstep.Input) int { return cmp.Compare(a.Player, b.Player) })
	t.arena.Step(frame)

	var bodies []arena.Body
	for _, ball := range t.arena.Balls {
		bodies = append(bodies, ball.Body)
	}
	for _, player := range t.arena.Players {
		bodies = append(bodies, player.Body)
	}
	for i, body := range bodies {
		if i == len(t.entities) {
			e, err := t.zone.Spawn(turn, t.discs, tableMiddle, 0)
			if err != nil {
				return err
			}
			t.entities = append(t.entities, e)
		}
		t.entities[i].MoveTo(world.Point{X: tableMiddle.X + body.At.X.Float(), Y: tableMiddle.Y + body.At.Y.Float()})
	}
	return nil
}

// tableScenario presses keys as robots.Lockstep does, in the zone of tableGame.
func tableScenario(balls int) loadtest.Scenario {
	return loadtest.Scenario{Name: "zone", Interval: 250 * time.Millisecond, Start: func(robots []*loadtest.Robot) func(*loadtest.Robot, time.Time) {
		views := make([]atomic.Pointer[view.View], len(robots))
		set := func(r *loadtest.Robot, v *view.View, variable string, value int) {
			if err := v.Set(r.Client.Context(), v.Zone().Avatar, variable, float64(value), ""); err != nil {
				r.Unexpected("set", err.Error())
			}
			r.Arrived("set", variable)
		}
		for _, r := range robots {
			r.Expect("set", "balls", time.Now())
			go func() {
				v, err := view.Enter(r.Client.Context(), r.Client, view.Options{})
				if err != nil {
					r.Unexpected("set", err.Error())
					return
				}
				set(r, v, "balls", balls)
				views[r.Index].Store(v)
			}()
		}
		random, began := rand.New(rand.NewPCG(1, 0)), time.Now()
		return func(r *loadtest.Robot, due time.Time) {
			v := views[r.Index].Load()
			if v == nil {
				return
			}
			if seen := len(v.Entities()); due.Sub(began) > arenaWarmUp && seen != balls+2*len(robots) {
				r.Unexpected("set", fmt.Sprintf("a view of %d entities", seen))
			}
			r.Expect("set", "keys", due)
			go set(r, v, "keys", random.IntN(int(2*arena.Dash)))
		}
	}}
}
