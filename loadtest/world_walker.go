package loadtest

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/lamina-mmo/lamina/client"
	"github.com/lamina-mmo/lamina/client/world"
	gamepb "github.com/lamina-mmo/lamina/game/pb"
	"github.com/lamina-mmo/lamina/loadtest/rover"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

const (
	inputOperation = "input"
	viewOperation  = "view"

	codeCorrected = "CORRECTED"
	codeWrongView = "WRONG_VIEW"

	// asideKind is a request that is left out of the report's overall latency.
	asideKind = pushKind + 1

	turnsPerLook = 20
	// A robot goes after monsters and loot that are within lure.
	lure, armsLength = 8, 3
)

// spawnPoint is where the reference game wakes the dead, in every zone.
var spawnPoint = rover.Point{X: 48, Y: 48}

// races are the refusals that a robot can earn by acting on a view that is a moment
// old. NOT_FOUND at a gate is for one that has died on the threshold.
var races = []string{packets.NotFound, "TOO_FAR", "COOLDOWN"}

// A walker is a robot in the world. It has no goroutine or timer of its own: it
// acts in its turns, and checks in its client's callbacks.
type walker struct {
	*Robot
	expedition *expedition

	lock    sync.Mutex
	view    *world.View // nil until it has entered
	rover   *rover.Rover
	playing bool
	atGate  bool
	turns   int
	unshown []waypoint
	seen    sightings

	goods         map[string]int64 // what its inventory should hold
	refused       map[string]int64
	kills, deaths int64
}

// A waypoint is an input that no snapshot has shown yet.
type waypoint struct {
	input uint32
	at    rover.Point
	due   time.Time
	timed bool
	void  bool // a correction has overtaken it
}

func newWalker(r *Robot, e *expedition) *walker {
	return &walker{Robot: r, expedition: e, turns: r.Index, refused: map[string]int64{}}
}

// enter takes the robot into the world, and sets it on its way to a zone, if one is named.
func (w *walker) enter(ctx context.Context, zone string) error {
	goods, err := w.inventory(ctx)
	if err != nil {
		return err
	}
	view, err := world.Enter(ctx, w.Client, world.Options{
		OnZone: w.restarted, OnSnapshot: w.shown,
		OnError: func(err error) { w.fail(codeOf(err), "%v", err) },
	})
	if err != nil {
		return err
	}
	w.lock.Lock()
	defer w.lock.Unlock()
	w.view, w.rover, w.goods = view, rover.New(view, &w.expedition.atlas), goods
	if w.rover.StaysInZone = len(w.expedition.Zones) == 1; zone != "" {
		w.rover.Settle(zone)
	}
	return nil
}

func (w *walker) fail(code, format string, args ...any) {
	w.tally.fail(viewOperation, code, w.Name+": "+fmt.Sprintf(format, args...))
}

func (w *walker) settling() bool {
	w.lock.Lock()
	defer w.lock.Unlock()
	return w.view != nil && w.rover.Settling()
}

// setPlaying returns what the robot has seen since the last call.
func (w *walker) setPlaying(playing bool) (seen sightings) {
	w.lock.Lock()
	defer w.lock.Unlock()
	w.playing, w.seen, seen = playing, sightings{}, w.seen
	return seen
}

func (w *walker) turn(due time.Time) {
	w.lock.Lock()
	defer w.lock.Unlock()
	if w.view == nil || w.atGate {
		return
	}
	switch input, gate := w.rover.Step(stepTime.Seconds()); {
	case gate != "":
		w.atGate = true
		attempt(w, "gate", due, &pb.CLGS_GATE_REQ{Gate: gate}, nil)
	case input != 0:
		if w.playing {
			w.tally.began(inputOperation, requestKind)
		}
		w.unshown = append(w.unshown, waypoint{input: input, at: w.rover.Position(), due: due, timed: w.playing})
	}
	if w.turns++; w.playing && !w.atGate && w.turns%turnsPerLook == 0 {
		w.look(due)
	}
}

// look goes after the nearest monster or loot, and strikes or takes it if it can.
func (w *walker) look(due time.Time) {
	var target world.Entity
	all, nearest := w.view.Entities(), math.Inf(1)
	w.seen.looks, w.seen.entities = w.seen.looks+1, w.seen.entities+int64(len(all))
	for _, e := range all {
		if d := w.rover.Position().Distance(placeOf(e)); e.Class != "avatar" && d < nearest {
			target, nearest = e, d
		}
	}
	switch {
	case nearest > lure:
	case nearest > armsLength:
		w.rover.Visit(placeOf(target))
	case target.Class == "monster":
		attempt(w, "attack", due, &gamepb.CLGS_ATTACK_REQ{Target: target.ID}, func(ack *gamepb.GSCL_ATTACK_ACK) error {
			if ack.Killed {
				w.kills++
			}
			return nil
		})
	case target.Class == "loot":
		attempt(w, "pickup", due, &gamepb.CLGS_PICKUP_REQ{Loot: target.ID}, func(ack *gamepb.GSCL_PICKUP_ACK) error {
			w.goods[ack.Item] += ack.Count
			return w.expedition.claim(target.ID)
		})
	}
}

func placeOf(e world.Entity) rover.Point { return rover.Point{X: e.X, Y: e.Y} }

// attempt is [Request] for what may lose a race. check, unless nil, gets an ACK
// with the walker's lock held.
func attempt[A packets.Packet](w *walker, operation string, due time.Time, req packets.Request[A], check func(A) error) {
	timed := w.playing
	if timed {
		w.tally.began(operation, asideKind)
	}
	client.Go(w.Client, req, func(ack A, err error) {
		w.lock.Lock()
		defer w.lock.Unlock()
		w.atGate = w.atGate && operation != "gate"
		switch code := codeOf(err); {
		case timed && errors.Is(err, client.ErrNoAnswer):
			w.tally.abandoned()
			return
		case slices.Contains(races, code):
			w.refused[operation+" "+code]++
		case err != nil:
			w.tally.fail(operation, code, fmt.Sprintf("%s: %v", w.Name, err))
		case check != nil:
			if wrong := check(ack); wrong != nil {
				w.tally.fail(operation, codeWrong, fmt.Sprintf("%s: %v", w.Name, wrong))
			}
		}
		if timed {
			w.tally.ended(operation, due, time.Since(due))
		}
	})
}

// restarted gives up the inputs of the view before, which no snapshot can show now.
func (w *walker) restarted(*pb.GSCL_ZONE_NOT) {
	w.lock.Lock()
	defer w.lock.Unlock()
	for _, p := range w.unshown {
		if p.timed {
			w.tally.withdrawn(inputOperation)
		}
	}
	w.unshown = w.unshown[:0]
}

// shown checks the robot's own avatar in a snapshot, and times the inputs that it shows.
func (w *walker) shown(s world.Snapshot) {
	w.lock.Lock()
	defer w.lock.Unlock()
	if w.view == nil {
		return
	}
	w.seen.add(sightings{snapshots: 1, bytes: int64(s.FrameBytes), moved: int64(s.Moved)})
	avatar, _ := w.view.Entity(w.view.Zone().Avatar)
	if s.Corrected {
		w.corrected(placeOf(avatar))
	}
	n := 0
	for ; n < len(w.unshown) && w.unshown[n].input <= s.Input; n++ {
		p := w.unshown[n]
		if p.input == s.Input && !p.void && placeOf(avatar) != p.at {
			w.fail(codeWrongView, "it walked to %v, and was shown at %v", p.at, placeOf(avatar))
		}
		if p.timed {
			w.tally.ended(inputOperation, p.due, time.Since(p.due))
		}
	}
	w.unshown = slices.Delete(w.unshown, 0, n)
}

// corrected accepts only a death as a cause.
func (w *walker) corrected(to rover.Point) {
	if to == spawnPoint {
		w.deaths++
	} else {
		w.fail(codeCorrected, "it was put back to %v", to)
	}
	for i := range w.unshown {
		w.unshown[i].void = true
	}
}

func (w *walker) addOutcomes(report *WorldReport) {
	w.lock.Lock()
	defer w.lock.Unlock()
	report.Kills, report.Deaths = report.Kills+w.kills, report.Deaths+w.deaths
	for key, n := range w.refused {
		report.Refused[key] += n
	}
}
