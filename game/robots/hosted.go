package robots

import (
	"context"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lamina-mmo/lamina/client/hosted"
	"github.com/lamina-mmo/lamina/client/room"
	"github.com/lamina-mmo/lamina/client/world"
	"github.com/lamina-mmo/lamina/game/isles"
	"github.com/lamina-mmo/lamina/loadtest"
	"github.com/lamina-mmo/lamina/loadtest/rover"
	"github.com/lamina-mmo/lamina/packets/pb"
)

const (
	stepTime = 50 * time.Millisecond
	// One robot in hostShare volunteers, which leaves some to spare for maps of 16.
	hostShare = 4
	// turnsPerLook spaces a robot's searches for pearls.
	turnsPerLook = 20
	// lure is how near a pearl must be for a robot to go after it.
	lure = 8
)

// Hosted returns the scenario "hosted". The robots walk on the isle and the reef, gather pearls,
// and make for the gate after about stay. Every fourth also volunteers, and gives up each map
// after about as long. Half of the guests connect directly. It counts:
//
//   - input: from a step until a snapshot shows it
//   - gate: from reaching one until the view beyond has started
//   - handover: a host's giving up its map, and volunteering again
func Hosted(stay time.Duration) loadtest.Scenario {
	var all *archipelago // of the present run
	return loadtest.Scenario{
		Name: "hosted", Interval: stepTime, Operations: []string{"enter", "input", "gate", "handover"},
		Start: func(robots []*loadtest.Robot) func(*loadtest.Robot, time.Time) {
			all = &archipelago{stay: stay}
			for _, r := range robots {
				all.islanders = append(all.islanders, &islander{Robot: r, all: all, turns: r.Index, random: rand.New(rand.NewPCG(uint64(r.Index), 0))})
			}
			return func(r *loadtest.Robot, due time.Time) { all.islanders[r.Index].turn(due) }
		},
		Audit: func(ctx context.Context) map[string]float64 { return all.audit(ctx) },
	}
}

// An archipelago is what the robots of one run share.
type archipelago struct {
	stay      time.Duration
	islanders []*islander
	charts    rover.Atlas
	// The snapshots that have come by each way.
	direct, relayed, served atomic.Int64
}

// An islander is a robot on hosted maps.
type islander struct {
	*loadtest.Robot
	all *archipelago

	mu      sync.Mutex
	random  *rand.Rand
	turns   int
	busy    map[string]bool // the errands under way; nil before its first turn
	gold    int64           // before play
	guest   *hosted.Guest   // nil until it has entered
	rover   *rover.Rover
	unshown []uint32 // its waypoints
	gateAt  time.Time
	host    *hosted.Host
	leaveAt time.Time // zero while it has no map
}

func (i *islander) turn(due time.Time) {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.busy == nil {
		i.busy, i.gateAt = map[string]bool{}, due.Add(i.aWhile()/2)
		i.errand("enter", due, i.enter)
	}
	if i.guest == nil {
		return
	}
	if i.host != nil && !i.busy["handover"] {
		i.tire(due)
	}
	if status := i.guest.Status(); status.Live && !i.busy["gate"] {
		i.walk(due, status.Term)
	}
}

func (i *islander) aWhile() time.Duration {
	return time.Duration((0.5 + i.random.Float64()) * float64(i.all.stay))
}

// errand runs what has to wait on a goroutine of its own, and times it. The caller holds the lock.
func (i *islander) errand(operation string, due time.Time, run func(context.Context) error) {
	i.busy[operation] = true
	i.Expect(operation, "", due)
	go func() {
		if err := run(i.Client.Context()); err != nil {
			i.Fail(operation, err)
		}
		i.mu.Lock()
		defer i.mu.Unlock()
		i.busy[operation] = false
		i.Arrived(operation, "")
	}()
}

func (i *islander) enter(ctx context.Context) error {
	goods, err := inventory(ctx, i.Robot)
	if err == nil && i.Index%hostShare == 0 {
		err = i.volunteer(ctx)
	}
	if err != nil {
		return err
	}
	kinds := []string{"isle", "reef"}
	r, err := room.NewLobby(i.Client, room.Options{}).Match(ctx, &pb.CLGS_ROOM_MATCH_REQ{Kind: kinds[i.Index/2%len(kinds)]})
	if err != nil {
		return err
	}
	guest, err := hosted.Enter(ctx, r, hosted.Options{
		Direct:  i.Index%2 == 0,
		Options: world.Options{OnZone: i.restarted, OnSnapshot: i.shown, OnError: func(err error) { i.Fail("view", err) }},
	})
	if err != nil {
		return err
	}
	i.mu.Lock()
	defer i.mu.Unlock()
	i.gold, i.guest, i.rover = goods["gold"], guest, rover.New(guest.View, &i.all.charts)
	i.rover.StaysInZone = true
	return nil
}

func (i *islander) volunteer(ctx context.Context) error {
	// A refused claim is no error: its guest may have gone through a gate. The audit checks the pay.
	host, err := hosted.Volunteer(ctx, i.Client, isles.Atlas(), hosted.HostOptions{Direct: true})
	i.mu.Lock()
	defer i.mu.Unlock()
	i.host, i.leaveAt = host, time.Time{}
	return err
}

// tire has a host hand its map on once it has run it for a while.
func (i *islander) tire(due time.Time) {
	switch host := i.host; {
	case len(host.Rooms()) == 0:
		i.leaveAt = time.Time{}
	case i.leaveAt.IsZero():
		i.leaveAt = due.Add(i.aWhile())
	case due.After(i.leaveAt):
		i.errand("handover", due, func(ctx context.Context) error {
			if err := host.Stop(ctx); err != nil {
				return err
			}
			return i.volunteer(ctx)
		})
	}
}

func (i *islander) walk(due time.Time, term uint32) {
	switch input, gate := i.rover.Step(stepTime.Seconds()); {
	case gate != "":
		i.gateAt = due.Add(i.aWhile())
		i.errand("gate", due, func(ctx context.Context) error { return i.pass(ctx, gate, term) })
		return
	case input != 0:
		i.Expect("input", waypointName(input), due)
		i.unshown = append(i.unshown, input)
	}
	if i.turns++; i.turns%turnsPerLook != 0 {
		return
	}
	if due.After(i.gateAt) {
		i.rover.Settle(i.guest.Zone().Gates[0].To)
		return
	}
	for _, e := range i.guest.Entities() {
		if at := (rover.Point{X: e.X, Y: e.Y}); e.Class == isles.Pearl && at.Distance(i.rover.Position()) < lure {
			i.rover.Visit(at)
		}
	}
}
