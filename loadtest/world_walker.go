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
	"github.com/lamina-mmo/lamina/loadtest/rover"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

const (
	inputOperation = "input"
	viewOperation  = "view"

	codeCorrected = "CORRECTED"
	codeWrongView = "WRONG_VIEW"

	// hysteresis is how far, in sights, an entity may stay in view.
	hysteresis = 1.1

	turnsPerLook = 20
	// A robot walks towards an entity that is within lure, and acts on one that is within armsLength.
	lure, armsLength = 8, 3
)

// spawnPoint is where the reference game wakes the dead, in every zone.
var spawnPoint = rover.Point{X: 48, Y: 48}

// A walker is a robot in the world. It has no goroutine or timer of its own: it
// acts in its turns, and checks in its client's callbacks.
type walker struct {
	*Robot
	trial *worldTrial

	lock    sync.Mutex
	view    *world.View // nil until it has entered
	rover   *rover.Rover
	playing bool
	atGate  bool
	turns   int
	unshown []waypoint
	seen    sightings
}

// A waypoint is an input that no snapshot has shown yet.
type waypoint struct {
	input uint32
	at    rover.Point
	due   time.Time
	timed bool
	void  bool // a correction has overtaken it
}

// enter takes the robot into the world, and sets it on its way to a zone, if one is named.
func (w *walker) enter(ctx context.Context, zone string) error {
	view, err := world.Enter(ctx, w.Client, world.Options{
		OnZone: w.restarted, OnSnapshot: w.shown,
		OnError: func(err error) { w.fail(codeOf(err), "%v", err) },
	})
	if err != nil {
		return err
	}
	w.lock.Lock()
	defer w.lock.Unlock()
	w.view, w.rover = view, rover.New(view, &w.trial.atlas)
	w.rover.StaysInZone = len(w.trial.Zones) == 1
	if zone != "" {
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
		w.takeGate(gate, due)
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

// look goes after the nearest entity that is no avatar, and lets the game act once it is within reach.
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
	case w.trial.Reach != nil:
		w.trial.Reach(w.Robot, target, due)
	}
}

func placeOf(e world.Entity) rover.Point { return rover.Point{X: e.X, Y: e.Y} }

// takeGate keeps the robot standing until the server has answered. The caller holds the lock.
func (w *walker) takeGate(gate string, due time.Time) {
	w.atGate = true
	req := &pb.CLGS_GATE_REQ{Gate: gate}
	check := func(_ *pb.GSCL_GATE_ACK, err error) error {
		w.lock.Lock()
		defer w.lock.Unlock()
		w.atGate = false
		// A robot that has died on the threshold is no longer at the gate.
		if code := packets.CodeOf(err); code == packets.NotFound || code == "TOO_FAR" || code == "COOLDOWN" {
			return ErrExpected
		}
		return err
	}
	if w.playing {
		Request(w.Robot, "gate", due, req, check)
		return
	}
	client.Go(w.Client, req, func(ack *pb.GSCL_GATE_ACK, err error) {
		if err := check(ack, err); err != nil && !errors.Is(err, ErrExpected) {
			w.Fail("gate", err)
		}
	})
}

func (w *walker) outlook() rover.Outlook {
	o := rover.OutlookOf(w.view, w.Player, w.view.Zone().Zone)
	o.Farthest = o.Sight * hysteresis
	return o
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
		w.trial.deaths.Add(1)
	} else {
		w.fail(codeCorrected, "it was put back to %v", to)
	}
	for i := range w.unshown {
		w.unshown[i].void = true
	}
}
