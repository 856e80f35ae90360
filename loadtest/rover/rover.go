// Package rover decides where a robot's avatar walks: it strolls, goes around
// walls, and now and then makes for a gate. It also audits what robots see of one
// another. It owns no goroutine, and only one at a time may use a Rover.
package rover

import (
	"math"
	"math/rand/v2"

	"github.com/lamina-mmo/lamina/client/world"
	"github.com/lamina-mmo/lamina/packets/pb"
)

const (
	// strollsPerGate is how many strolls a rover takes, on average, between gates.
	strollsPerGate = 30
	// sidesteps is how many directions a rover tries when it has met a wall.
	sidesteps = 8
)

// A Rover walks one avatar.
type Rover struct {
	// StaysInZone keeps it from choosing a gate by itself.
	StaysInZone bool

	view  *world.View
	atlas *Atlas
	zone  *pb.GSCL_ZONE_NOT
	chart *chart

	at, via, goal Point    // it walks straight to via
	gate          *pb.Gate // set if that is the goal
	settling      bool
}

// New returns a rover for the avatar of a view.
func New(view *world.View, atlas *Atlas) *Rover {
	r := &Rover{view: view, atlas: atlas}
	r.locate()
	return r
}

// Settle sends the rover to a random place in a zone, which is this one or one
// that a gate leads to.
func (r *Rover) Settle(zone string) {
	r.settling = true
	for _, gate := range r.zone.Gates {
		if gate.To == zone {
			r.makeFor(gate)
			return
		}
	}
	r.headFor(r.chart.anywhere())
}

// Settling reports whether the rover is still on the way that Settle set it on.
func (r *Rover) Settling() bool { return r.settling }

// Visit turns a rover that only strolls towards a point.
func (r *Rover) Visit(p Point) {
	if r.gate == nil && !r.settling {
		r.headFor(p)
	}
}

// Step walks for this many seconds at the zone's speed, and returns the waypoint's
// number. That is 0 if it stood still, as it does on reaching a gate. The caller
// then takes it through the gate that is named, before the next step.
func (r *Rover) Step(seconds float64) (input uint32, gate string) {
	r.locate()
	stride := r.zone.Speed * seconds
	if r.at.Distance(r.goal) <= stride {
		if reached := r.gate; reached != nil {
			r.gate = nil
			return 0, reached.Name
		}
		r.settling = false
		r.choose()
	}
	if r.at.Distance(r.via) <= stride {
		r.via = r.chart.next(r.at, r.goal, stride)
	}
	angle := math.Atan2(r.via.Y-r.at.Y, r.via.X-r.at.X)
	for try := range sidesteps {
		sin, cos := math.Sincos(angle)
		if input, ok := r.view.Walk(r.at.X+stride*cos, r.at.Y+stride*sin); ok {
			if r.at.X, r.at.Y = r.view.Position(); try > 0 {
				r.via = r.at
			}
			return input, ""
		}
		angle = 2 * math.Pi * rand.Float64()
	}
	return 0, ""
}

// Position returns where the last step ended.
func (r *Rover) Position() Point { return r.at }

// locate plans anew if the server has put the avatar somewhere else.
func (r *Rover) locate() {
	was, zone := r.at, r.view.Zone()
	if r.at.X, r.at.Y = r.view.Position(); r.at != was {
		r.via = r.at
	}
	if zone == r.zone {
		return
	}
	r.zone, r.chart, r.gate = zone, r.atlas.chart(zone), nil
	if r.headFor(r.at); r.settling {
		r.headFor(r.chart.anywhere())
	}
}

func (r *Rover) choose() {
	if gates := r.zone.Gates; len(gates) > 0 && !r.StaysInZone && rand.N(strollsPerGate) == 0 {
		r.makeFor(gates[rand.N(len(gates))])
		return
	}
	// Strolls across the whole zone would gather a crowd in its middle.
	r.headFor(r.chart.around(r.at, r.zone.Sight))
}

func (r *Rover) makeFor(gate *pb.Gate) {
	r.gate = gate
	r.headFor(Point{gate.Area.X + gate.Area.Width/2, gate.Area.Y + gate.Area.Height/2})
}

func (r *Rover) headFor(goal Point) { r.goal, r.via = goal, r.at }
