package world_test

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"testing/fstest"
	"time"

	echo "github.com/lamina-mmo/lamina/game/pb"
	ct "github.com/lamina-mmo/lamina/internal/testkit/clustertest"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/server/party"
	"github.com/lamina-mmo/lamina/server/world"
)

// loft is a floor from -10 to 10, with a ramp from its east side up to a bridge that crosses it at a height of 4.
const loft = `
v -10 0 -10
v 10 0 -10
v 10 0 10
v -10 0 10
f 1 2 3 4
v 20 0 6
v 20 0 10
v 10 0 6
f 7 5 6 3
v 16 0 6
v 16 4 -2
v 20 4 -2
f 8 9 10 5
v 20 4 -6
v -10 4 -6
v -10 4 -2
f 11 12 13 10
`

// declareMore adds a market for two with two overflow copies, a farm that keeps its state, a den that does not, a loft with a mesh,
// and the template crypt. A player's SAY is a command for its own turn. The result runs further commands in the zone's turn.
func declareMore(w *world.World, r *user.Registry) func(*world.Entity, *user.Turn, string, world.Point) ([]any, error) {
	wolves, speed := w.Class("wolf"), w.Avatars().Speed(world.Authority)
	w.Avatars().Facing()
	wolves.Facing()
	ticks, paths := map[*world.Zone]*int{}, map[*world.Entity][]world.Point{}
	starts := map[string]int{} // by the zone's arguments
	withWolf := func(keeps bool) world.StartFunc {
		return func(z *world.Zone, t *user.Turn) (_ func(*user.Turn) error, err error) {
			ticks[z] = new(int)
			if starts[z.Args()]++; z.Args() == "broken" || z.Args() == "failing" && starts["failing"] == 1 {
				return nil, packets.Errorf("BROKEN", "on purpose")
			}
			if z.Args() == "panicking" && starts["panicking"] == 1 {
				panic("on purpose")
			}
			if !keeps || !z.Keep(t, ticks[z]) {
				_, err = z.Spawn(t, wolves, z.Map.Spawn, 0)
			}
			return func(*user.Turn) error {
				*ticks[z]++
				for wolf := range z.All(wolves) {
					paths[wolf] = wolf.Follow(paths[wolf])
				}
				return nil
			}, err
		}
	}
	w.Zone(world.Map{Name: "market", Width: 10, Height: 10, Capacity: 2, Copies: 2}, withWolf(true))
	w.Zone(world.Map{Name: "farm", Width: 50, Height: 10, Walls: []world.Rect{{X: 4, Width: 1, Height: 8}}}, withWolf(true))
	w.Zone(world.Map{Name: "den", Width: 10, Height: 10}, withWolf(false))
	w.Zone(world.Map{Name: "loft", Ground: world.Ground{Files: fstest.MapFS{"loft.obj": {Data: []byte(loft)}}, Mesh: "loft.obj"}}, withWolf(true))
	crypt := w.Template(world.Instance{
		Map: world.Map{Name: "crypt", Width: 10, Height: 10}, Start: withWolf(true), ExitTo: "den", ExitAt: world.Point{X: 7, Y: 7},
		OnClose: func(_ *world.Zone, t *user.Turn, why world.CloseReason) error { return note(t, string(why)) },
	})
	prize := world.NewReward(w, "prize", func(t *user.Turn, player int64, gold int) error { return note(t, fmt.Sprint(player, ":", gold)) })
	opener := user.NewJob(r, "open", func(t *user.Turn, args string) error {
		switch _, err := crypt.Open(t, args); {
		case packets.CodeOf(err) == packets.NotFound:
			return note(t, "closed")
		case err != nil:
			return err
		}
		return note(t, "opened")
	})

	user.HandleFunc(r, func(t *user.Turn, req *echo.CLGS_SAY_REQ) (*echo.GSCL_SAY_ACK, error) {
		words := strings.Fields(req.Text)
		switch words[0] {
		case "go":
			return req.NewAck(), w.Travel(t, words[1], world.Point{X: 1, Y: 1})
		case "job":
			_, err := opener.Create(t, t.Now(), words[1])
			return req.NewAck(), err
		case "open":
			guest, _ := strconv.ParseInt(words[2], 10, 64)
			id, err := crypt.Open(t, words[1], t.Player(), guest)
			t.Push(&echo.GSCL_SAY_NOT{Text: cmp.Or(packets.CodeOf(err), id)})
			if err == nil {
				err = w.Travel(t, id, world.Point{X: 1, Y: 1})
			}
			return req.NewAck(), err
		}
		ack, err := world.Ask(w, t, &echo.CLGS_ECHO_REQ{Payload: fmt.Append(nil, "prepared ", len(party.Members(t)))})
		if err == nil {
			t.Push(&echo.GSCL_SAY_NOT{Text: string(ack.Payload)})
		}
		return req.NewAck(), err
	})
	return func(avatar *world.Entity, t *user.Turn, command string, p world.Point) (answer []any, err error) {
		switch z := avatar.Zone(); command {
		case "id":
			answer = append(answer, z.ID())
		case "args":
			answer = append(answer, z.Args())
		case "prepared":
			answer = append(answer, "a party of", p.X)
		case "ticks": // after so many seconds
			before := *ticks[z]
			user.Sleep(t, time.Duration(p.X)*time.Second)
			answer = append(answer, before, *ticks[z])
		case "expel":
			z.Expel(int64(p.X))
		case "admit": // the players from 1 to a number, each twice
			var players []int64
			for player := range int64(p.X) {
				players = append(players, player+1, player+1)
			}
			answer = append(answer, packets.CodeOf(z.Admit(players...)))
		case "close":
			z.CloseAfter(time.Duration(p.X) * time.Second)
		case "prize":
			err = prize.Give(t, z, uint64(p.X), 5, avatar.Owner(), int64(p.Y))
		case "regret":
			err = cmp.Or(prize.Give(t, z, uint64(p.X), 5, avatar.Owner()), error(packets.Errorf("REGRET", "on purpose")))
		case "show":
			z.Show(p, &echo.GSCL_SAY_NOT{Text: "boom"})
		case "push":
			avatar.Push(t, &echo.GSCL_SAY_NOT{Text: "psst"})
		case "banish":
			err = avatar.Travel(t, "cave", p)
		case "travel":
			err = w.Travel(t, "cave", p)
		case "speed":
			speed.Set(avatar, p.X)
		case "heel", "guard": // on the floor, or on the bridge
			p.Z = map[string]float64{"guard": 4}[command]
			for wolf := range z.All(wolves) {
				paths[wolf], _ = z.Path(wolf.Position(), p)
			}
		case "wolf":
			for wolf := range z.All(wolves) {
				answer = append(answer, wolf.Position(), z.Clear(avatar.Position(), wolf.Position()), z.Sees(avatar.Position(), wolf.Position()))
			}
		case "position":
			answer = append(answer, avatar.Position())
		}
		return answer, err
	}
}

func note(t *user.Turn, text string) error {
	_, err := user.Await(t, ct.SQL(`INSERT INTO notes VALUES ($1)`, text))
	return err
}

// say runs a command in the player's own turn, and returns the code of its refusal.
func (p *player) say(command ...any) string {
	_, err := ct.Try(p.Player, &echo.CLGS_SAY_REQ{Text: fmt.Sprintln(command...)})
	return packets.CodeOf(err)
}

// goTo returns the id of the zone in which the player has arrived.
func (p *player) goTo(zone string) string {
	if code := p.say("go", zone); code != "" {
		return code
	}
	return p.do("id")
}
