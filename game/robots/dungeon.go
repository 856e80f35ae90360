package robots

import (
	"context"
	"errors"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/lamina-mmo/lamina/client"
	"github.com/lamina-mmo/lamina/client/world"
	gamepb "github.com/lamina-mmo/lamina/game/pb"
	"github.com/lamina-mmo/lamina/loadtest"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

const (
	delveStep = 100 * time.Millisecond
	// askTurns are the turns between two tries at an invitation or at entering, and intrudeTurns those between two tries at another party's crypt.
	askTurns, intrudeTurns = 10, 30

	crypt, boss = "crypt", "lich"
	forbidden   = "FORBIDDEN"
)

// dais is where the boss stands.
var dais = world.Point{X: -7, Y: 5, Z: 3}

// Dungeon returns the scenario "dungeon". Robots form parties of two, and each party goes into a crypt of its own, over the
// bridge, and kills the boss, again and again. Meanwhile they try to get into one another's crypts. It serves one run.
func Dungeon() loadtest.Scenario {
	e := &expedition{delvers: map[*loadtest.Robot]*delver{}, owners: map[string]*delver{}}
	return loadtest.Scenario{
		Name: "dungeon", Interval: delveStep, Prepare: e.prepare, Start: e.start, Audit: e.audit, Invariants: e.invariants,
		Operations: []string{"enter", "party_invite", "party_join", "dungeon", "intrude", "attack", "view", "inventory", "audit"},
	}
}

// An expedition is the robots of one run. One lock guards all of it, as turns and callbacks both touch it.
type expedition struct {
	mu       sync.Mutex
	robots   []*loadtest.Robot
	delvers  map[*loadtest.Robot]*delver
	owners   map[string]*delver // the leader of the party that was seen in each crypt
	mostOpen int
	began    time.Time
}

type delver struct {
	*loadtest.Robot
	leader *delver
	party  []int64 // who should be in it
	roster int     // how many are
	gold   int64   // at the start

	view     *world.View // nil until it has entered
	waiting  bool        // to enter the world or a crypt
	turns    int
	instance string        // "" outside
	path     []world.Point // from the start of the present leg on
	walked   float64       // along that leg

	visited map[string]bool
	prizes  map[uint64]int64 // the gold that it has been promised, by boss
}

func (e *expedition) prepare(ctx context.Context, r *loadtest.Robot) error {
	if _, err := client.Call(ctx, r.Client, &pb.CLGS_PARTY_LEAVE_REQ{}); err != nil && packets.CodeOf(err) != "NOT_IN_PARTY" {
		return err
	}
	goods, err := inventory(ctx, r)
	e.mu.Lock()
	defer e.mu.Unlock()
	if err == nil {
		e.delvers[r] = &delver{Robot: r, gold: goods["gold"], turns: r.Index, visited: map[string]bool{}, prizes: map[uint64]int64{}}
	}
	return err
}

func (e *expedition) start(robots []*loadtest.Robot) func(*loadtest.Robot, time.Time) {
	e.began = time.Now()
	e.robots = slices.DeleteFunc(slices.Clone(robots), func(r *loadtest.Robot) bool { return e.delvers[r] == nil })
	// Neighbours are on different servers. An odd robot joins the last party.
	for i, r := range e.robots {
		d := e.delvers[r]
		d.leader = e.delvers[e.robots[min(i, max(len(e.robots)-2, 0))&^1]]
		d.leader.party = append(d.leader.party, r.Player)
		e.listen(d)
	}
	return func(r *loadtest.Robot, due time.Time) {
		e.mu.Lock()
		defer e.mu.Unlock()
		if d := e.delvers[r]; d != nil {
			e.turn(d, due)
		}
	}
}

// locked returns fn for use as a callback.
func locked[T any](e *expedition, fn func(T)) func(T) {
	return func(value T) {
		e.mu.Lock()
		defer e.mu.Unlock()
		fn(value)
	}
}

func (e *expedition) listen(d *delver) {
	client.On(d.Client, func(push *pb.GSCL_PARTY_INVITE_NOT) {
		ask(d.Robot, "party_join", time.Now(), &pb.CLGS_PARTY_JOIN_REQ{PartyId: push.PartyId}, packets.NotFound, "ALREADY_IN_PARTY")
	})
	client.On(d.Client, locked(e, func(push *pb.GSCL_PARTY_NOT) { d.roster = len(push.Members) }))
	client.On(d.Client, locked(e, func(push *gamepb.GSCL_CLEARED_NOT) { d.prizes[push.Boss] = push.Loot.GetGold() }))
}

func (e *expedition) turn(d *delver, due time.Time) {
	d.turns++
	switch {
	case d.waiting:
	case d.view == nil:
		d.waiting = true
		go e.enter(d)
	case d.instance != "":
		e.delve(d, due)
	case d.turns%askTurns != 0:
	case d.roster >= len(d.leader.party) || len(d.leader.party) == 1:
		d.waiting = true
		loadtest.Request(d.Robot, "dungeon", due, &gamepb.CLGS_DUNGEON_REQ{}, func(_ *gamepb.GSCL_DUNGEON_ACK, err error) error {
			locked(e, func(bool) { d.waiting = false })(true)
			return expect(err, "NOT_IN_WORLD")
		})
	case d != d.leader:
		ask(d.leader.Robot, "party_invite", due, &pb.CLGS_PARTY_INVITE_REQ{Name: d.Name}, "ALREADY_IN_PARTY")
	}
}

func (e *expedition) enter(d *delver) {
	view, err := world.Enter(d.Client.Context(), d.Client, world.Options{
		OnZone: locked(e, func(zone *pb.GSCL_ZONE_NOT) { e.arrived(d, zone) }),
		OnSnapshot: func(s world.Snapshot) {
			if s.Corrected { // It has died, and wakes at the entrance.
				locked(e, func(bool) { d.path = nil })(true)
			}
		},
	})
	e.mu.Lock()
	defer e.mu.Unlock()
	d.waiting = false
	if err == nil {
		d.view = view
	}
}

func (e *expedition) arrived(d *delver, zone *pb.GSCL_ZONE_NOT) {
	d.instance, d.path = zone.Instance, nil
	if zone.Zone != crypt {
		d.instance = ""
		return
	}
	d.visited[d.instance] = true
	if owner := e.owners[d.instance]; owner == nil {
		e.owners[d.instance] = d.leader
	} else if owner != d.leader {
		d.Fail("view", packets.Errorf("UNINVITED", "it is in %s, the crypt of %s", d.instance, owner.Name))
	}
	occupied := map[string]bool{}
	for _, other := range e.delvers {
		if other.instance != "" {
			occupied[other.instance] = true
		}
	}
	e.mostOpen = max(e.mostOpen, len(occupied))
}

// delve is one turn in a crypt.
func (e *expedition) delve(d *delver, due time.Time) {
	if d.turns%intrudeTurns == 0 {
		e.intrude(d, due)
	}
	x, y := d.view.Position()
	for _, seen := range d.view.Entities() {
		switch {
		case seen.Class == "avatar" && !slices.Contains(d.leader.party, seen.Owner):
			d.Fail("view", packets.Errorf("UNINVITED", "player %d is in its crypt", seen.Owner))
		case seen.Text("kind") == boss && math.Hypot(seen.X-x, seen.Y-y)+math.Abs(seen.Z-d.view.Z()) <= reach:
			if d.turns%blowTurns == 0 {
				ask(d.Robot, "attack", due, &gamepb.CLGS_ATTACK_REQ{Target: seen.ID}, packets.NotFound, "TOO_FAR", "COOLDOWN", "NOT_IN_WORLD")
			}
			return
		}
	}
	d.walk()
}

// walk takes a step along the way to the dais.
func (d *delver) walk() {
	if d.path == nil {
		corners, found := d.view.Path(dais.X, dais.Y, dais.Z)
		if !found { // The mesh has yet to come.
			return
		}
		x, y := d.view.Position()
		d.path, d.walked = append([]world.Point{{X: x, Y: y}}, corners...), 0
	}
	if len(d.path) == 1 {
		return
	}
	from, to := d.path[0], d.path[1]
	length := math.Hypot(to.X-from.X, to.Y-from.Y)
	d.walked += 0.95 * d.view.Speed() * delveStep.Seconds()
	if part := d.walked / length; part < 1 {
		to.X, to.Y = from.X+(to.X-from.X)*part, from.Y+(to.Y-from.Y)*part
	} else {
		d.path, d.walked = d.path[1:], 0
	}
	if _, ok := d.view.Walk(to.X, to.Y); !ok {
		d.path = nil
	}
}

// intrude tries to get into the crypt of the next party.
func (e *expedition) intrude(d *delver, due time.Time) {
	other := e.delvers[e.robots[(d.Index+3)%len(e.robots)]]
	if other.leader == d.leader || other.instance == "" {
		return
	}
	loadtest.Request(d.Robot, "intrude", due, &gamepb.CLGS_DUNGEON_REQ{Instance: other.instance}, func(_ *gamepb.GSCL_DUNGEON_ACK, err error) error {
		if err == nil {
			return errors.New("it has got into another party's crypt")
		}
		return expect(err, forbidden, packets.NotFound, "NOT_IN_WORLD")
	})
}
