package world

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/internal/replica/scene"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
)

const (
	defaultEmptyTime = time.Minute
	maxAdmitted      = 5000
	maxArgsBytes     = 16 << 10
)

// An Instance describes the private copies of a map, such as a dungeon.
type Instance struct {
	Map Map
	// Start runs in each new instance, as the function given to [World.Zone] does. It may be nil. An instance ticks only while an avatar is in it.
	Start StartFunc
	// ExitTo and ExitAt are the zone and the point at which a player comes back when its instance is gone. By default, that is the first zone's spawn point.
	ExitTo string
	ExitAt Point
	// EmptyTime is how long an instance stays open with nobody in it; a minute by default.
	EmptyTime time.Duration
	// OnClose, if set, is an instance's last turn, and may wait. It does not run if the instance's server crashes.
	OnClose func(z *Zone, t *user.Turn, why CloseReason) error
}

// A CloseReason says why an instance closes.
type CloseReason string

// The reasons.
const (
	ClosedEmpty    CloseReason = "empty"     // nobody has been in it for a while
	ClosedByGame   CloseReason = "game"      // by [Zone.CloseAfter]
	ClosedCutShort CloseReason = "cut short" // its server drains, and can wait no longer
)

// A Template opens instances.
type Template struct {
	declared Instance
	world    *World
	area     *area
}

// Template adds a map of which instances are opened at run time. A gate or a call of [World.Travel] that names the map takes a player to
// the instance of its party, or of the player alone if it is in none. That instance is opened if need be.
func (w *World) Template(declared Instance) *Template {
	declared.EmptyTime = cmp.Or(declared.EmptyTime, defaultEmptyTime)
	a := w.addArea(declared.Map, declared.Start)
	a.template = &Template{declared: declared, world: w, area: a}
	w.metrics.instances.WithLabelValues(declared.Map.Name).Add(0) // so that a query finds 0, and not nothing
	return a.template
}

// check fills in the defaults, and fails if the template is unsound. It does nothing for nil.
func (tp *Template) check() error {
	if tp == nil {
		return nil
	}
	in, w := &tp.declared, tp.world
	if in.ExitTo == "" {
		in.ExitTo, in.ExitAt = w.first.Map.Name, w.first.Map.Spawn
	}
	switch exit := w.named[in.ExitTo]; {
	case len(in.Map.Name) > scene.MaxCopiedName:
		return fmt.Errorf("its name may have %d bytes", scene.MaxCopiedName)
	case in.Map.Copies != 0 || in.EmptyTime < 0:
		return errors.New("it can have no overflow copies, and no EmptyTime below zero")
	case exit == nil || exit.main == nil:
		return fmt.Errorf("its exit leads to %q, which is no zone", in.ExitTo)
	case !exit.layout.Clear(in.ExitAt, in.ExitAt):
		return errors.New("its exit is in a wall or out of bounds, or off the mesh")
	}
	return nil
}

// Open opens an instance for some players, on a server that has room, and returns its id. Each of them can then go there by [World.Travel].
// The instance reads args, such as a difficulty, with [Zone.Args]. They may have 16 KiB. Any turn that can wait may call Open.
// A request or a job that is run again gets the same instance while that is open, provided that a center leads. For a minute after the
// instance has closed, it gets NOT_FOUND. It may get a new one after that, or if the instance's server or the leading center has gone.
func (tp *Template) Open(t *user.Turn, args string, players ...int64) (id string, _ error) {
	if len(args) > maxArgsBytes || len(players) > maxAdmitted {
		return "", packets.Errorf(packets.BadRequest, "an instance may have %d bytes of arguments and %d players", maxArgsBytes, maxAdmitted)
	}
	return tp.world.openFresh(t, tp.area, repeatableCode(t), &clusterpb.GSGS_OPEN_COPY_REQ{Copy: &clusterpb.ZoneCopy{Players: players}, Args: args})
}

// Args returns, on an instance's authority, what [Template.Open] was given.
func (z *Zone) Args() string { return z.args }

// Party returns, on an instance's authority, the id of the party that it was opened for, or 0. Whoever is in that party may enter.
func (z *Zone) Party() int64 { return z.party }

// Admit lets more players enter an instance. Call it in one of the instance's turns.
func (z *Zone) Admit(players ...int64) error {
	z.mustRunInstance()
	listed := len(z.admitted)
	for _, player := range slices.Compact(slices.Sorted(slices.Values(players))) {
		if _, known := z.admitted[player]; !known {
			listed++
		}
	}
	if listed > max(maxAdmitted, len(z.admitted)) {
		return packets.Errorf(packets.Busy, "an instance may admit %d players", maxAdmitted)
	}
	for _, player := range players {
		z.admitted[player] = true
	}
	return nil
}

// Expel sends a player to the instance's exit, and keeps it out until it is admitted again. Call it in one of the instance's turns.
func (z *Zone) Expel(player int64) {
	z.mustRunInstance()
	z.admitted[player] = false
}

// CloseAfter has an instance close once d has passed, and sends those who are still in it to its exit. Call it in one of the instance's turns.
// Within half a second, its party gets a new instance when it enters the template.
func (z *Zone) CloseAfter(d time.Duration) {
	z.mustRunInstance()
	z.closeAt = z.world.shard.Clock().Now().Add(d)
}

func (z *Zone) mustRunInstance() {
	if z.template == nil || z.term == 0 {
		panic("world: only an instance's own turns can admit, expel or close")
	}
}

func (z *Zone) admits(player, party int64) bool {
	if admitted, listed := z.admitted[player]; listed || z.template == nil {
		return admitted || z.template == nil
	}
	return party != 0 && party == z.party
}

func (z *Zone) isExpelled(player int64) bool {
	admitted, listed := z.admitted[player]
	return listed && !admitted
}
