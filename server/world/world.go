// Package world is a shared world that a game builds on: zones with entities in
// them, which every interested client sees with no further game code.
//
// Each server keeps its own copy of every zone in which it has players. An entity
// has one home, which alone tells the others of it: the player's server for an
// avatar, and the zone's authority for all else. The authority is one server,
// picked by the center, that runs the zone's logic and decides what must be
// decided once. On a server with several shards, each counts as a server here.
//
// An instance is a private copy of a template, which is opened at run time. An overflow copy
// is a public one of a zone that is full. The id of either names its authority, which never changes.
//
// All of it runs in the user layer's turns. An *Entity or a *Zone may be kept
// between turns, but an entity may be gone by then; see [Entity.Exists].
package world

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/lamina-mmo/lamina/internal/base/settings"
	"github.com/lamina-mmo/lamina/internal/database/procs"
	"github.com/lamina-mmo/lamina/internal/engine"
	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/internal/node"
	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/internal/node/reports"
	"github.com/lamina-mmo/lamina/internal/replica/scene"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets/pb"
	"github.com/lamina-mmo/lamina/server/internal/placement"
)

// A World is a game's classes, zones and templates on one user layer. Declare them before the
// layer starts; a mistake in that panics.
type World struct {
	cfg         settings.World
	saveTime    time.Duration // how long an avatar's position may stay unsaved
	stopTime    time.Duration // how long a stop may take to save everything
	shard       *engine.Shard
	visits      *user.SessionState[visit]
	authorities *engine.ActorKind // of the declared zones
	homes       *engine.ActorKind // of the copies
	sequence    sequence          // of links' ends and of changes
	metrics     *metrics
	reports     reports.Sender
	counted     struct{ entities, avatars int } // this shard's part of the gauges

	classes []*Class
	shapes  scene.Classes // the same classes, as scenes take them
	areas   []*area       // in the order of their declaration
	named   map[string]*area
	layouts map[string]*scene.Layout // shared with the other shards, so that a mesh is read once
	mistake error                    // the first in a map
	first   *Zone                    // where new players start
	dress   func(*user.Turn) (func(*Entity), error)

	opened []*Zone // the zones and copies in which this shard has a part
	copies
	travellers    map[int64]*traveller // by player
	drainingSince time.Time            // zero while the server is active
	unpaid        []procs.GiveReward   // rewards that the database has not confirmed
	lostZones     int                  // whose entities the current drain has failed to hand over
	storeAt       time.Time            // when a stop stores the zones at the latest
	emptied       bool                 // a stop has begun to store the zones, so none starts any more
	storing       int                  // zones that the stop has yet to store

	tickedAt time.Duration // by the shard's stopwatch
	watched  []*Zone       // reused by each tick
	records  []byte        // reused by each snapshot for another server
	snapshot pb.GSCL_SNAPSHOT_NOT
}

// A StartFunc begins the logic of a zone or an instance, and returns the function that is called at each tick. That may be nil.
type StartFunc = func(*Zone, *user.Turn) (tick func(*user.Turn) error, err error)

// An area is a declared zone or a template: what all its copies have in common.
type area struct {
	layout   *scene.Layout
	start    StartFunc
	main     *Zone     // nil for a template
	template *Template // nil for a zone

	own      *dialect
	dialects map[uint64]*dialect // of the versions of the game that other servers run, by schema
}

// Register is for the code that assembles a server. It gives each shard the world that
// declare makes, and fails if the declarations do not fit together.
func Register(n *node.Node, first *engine.Shard, places []*placement.Placement, s settings.Settings, declare func(*World, *user.Registry)) error {
	shared, layouts := newMetrics(n.Metrics), map[string]*scene.Layout{}
	for i, shard := range first.Shards() {
		w := newWorld(shard, s, shared)
		w.layouts = layouts
		declare(w, builtin.Registry(shard))
		if err := w.finish(); err != nil {
			return err
		}
		places[i].WaitForWorld(instances{w}, s.Rooms.DrainTimeout, w.movingZones)
		n.AtExit(w.lossesAtExit)
	}
	return nil
}

func newWorld(shard *engine.Shard, s settings.Settings, shared *metrics) *World {
	r := builtin.Registry(shard)
	w := &World{
		cfg: s.World, saveTime: s.User.WriteBehind, stopTime: s.Server.StopTimeout, shard: shard, metrics: shared,
		visits: user.NewSessionState[visit](r, "lamina.world"),
		named:  map[string]*area{}, travellers: map[int64]*traveller{}, sequence: sequence(shard.Rand().Int32()) << 32,
	}
	w.Class("avatar")
	w.registerAuthorities()
	w.registerCopies(r)
	user.HandleFunc(r, w.enter)
	user.HandleFunc(r, w.exit)
	user.HandleFunc(r, w.passGate)
	user.HandleFunc(r, w.setVariable)
	user.HandleFunc(r, w.readMesh)
	hooks := user.NewFeature[struct{}](r, nil)
	user.ReceiveNow(hooks, w.input)
	user.Receive(hooks, w.sentAway)
	hooks.OnLeave(w.moveOut)
	hooks.OnEnter(w.moveIn)
	user.Listen(r, w.synced)
	user.Listen(r, w.entityChanged)
	user.Serve(r, w.handOver)
	r.Every(w.tickTime(), w.tickLogic)
	r.Every(w.tickTime(), w.tick)
	r.Every(tendPause, w.tend)
	r.Every(tendPause, w.payUnpaid)
	r.Every(reportPause, w.report)
	shard.DelayStop(w.unfinished)
	shard.DelayStop(w.storeZones)
	return w
}

// unfinished reports whether a stop has to wait for rewards, or for the game to hear that an instance has closed.
func (w *World) unfinished() bool {
	return len(w.unpaid) > 0 || slices.ContainsFunc(w.opened, func(z *Zone) bool { return z.closing && !z.closed })
}

// lossesAtExit reports what a stop has lost.
func (w *World) lossesAtExit() (err error) {
	lost := w.lostZones + w.storing
	for _, z := range w.opened {
		switch here := z.kept != nil && z.template == nil && !z.deposed() && !z.handedOver(); {
		case here && z.isCopy():
			w.shard.Log().Warn().Str("zone", z.ID()).Msg("an overflow copy's entities end with this server, as no other server has taken it")
		case here && w.cfg.StoreZones && !w.emptied: // The stop has run out of time before it came to the zones.
			lost++
		case z.inherited != nil && z.actor == nil && w.cfg.StoreZones && !z.putBack: // The zone has arrived, but its start has failed.
			lost++
		}
	}
	if len(w.unpaid) > 0 {
		err = fmt.Errorf("stopped with %d rewards that the database has not confirmed", len(w.unpaid))
	}
	if lost > 0 {
		err = errors.Join(err, fmt.Errorf("the entities of %d zones did not reach another server or the database", lost))
	}
	return err
}

func (w *World) tickTime() time.Duration { return time.Second / time.Duration(w.cfg.TickRate) }

// Avatars returns the class of players' own entities.
func (w *World) Avatars() *Class { return w.classes[0] }

// OnEnter sets how an avatar is made. prepare runs in the player's turn, and may
// wait; the function that it returns sets any of the new avatar's variables. An
// avatar keeps them through gates and moves between servers, and is made anew at each
// login and after a crash.
func (w *World) OnEnter(prepare func(*user.Turn) (dress func(avatar *Entity), err error)) {
	w.dress = prepare
}

// Zone adds a zone. Players start in the first. Wherever the zone is started, at first or on another
// server, start runs in its mailbox and returns the function that is called at each tick. Either
// may be nil. See [Zone.Keep] for a zone that a drain has moved.
func (w *World) Zone(m Map, start func(*Zone, *user.Turn) (tick func(*user.Turn) error, err error)) {
	a := w.addArea(m, start)
	a.main = w.newZone(a, &clusterpb.Assignment{Zone: m.Name})
	w.first = cmp.Or(w.first, a.main)
}

func (w *World) addArea(m Map, start StartFunc) *area {
	if w.named[m.Name] != nil {
		panic(fmt.Sprintf("world: there are two zones named %q", m.Name))
	}
	if w.layouts[m.Name] == nil {
		layout, err := lay(m)
		if err != nil {
			layout, w.mistake = scene.Lay(m), cmp.Or(w.mistake, fmt.Errorf("zone %q: %w", m.Name, err))
		}
		w.layouts[m.Name] = layout
	}
	a := &area{layout: w.layouts[m.Name], start: start}
	w.areas, w.named[m.Name] = append(w.areas, a), a
	return a
}

// finish follows the game's declarations.
func (w *World) finish() error {
	if w.first == nil {
		return errors.New("the game's world has no zone")
	}
	if w.mistake != nil {
		return w.mistake
	}
	var layouts []*scene.Layout
	for _, a := range w.areas {
		layouts = append(layouts, a.layout)
	}
	if err := scene.Check(layouts); err != nil {
		return fmt.Errorf("zone %w", err)
	}
	for _, a := range w.areas {
		if err := a.template.check(); err != nil {
			return fmt.Errorf("template %q: %w", a.layout.Name, err)
		}
		a.own = w.ownDialect(a)
	}
	return nil
}

const reportPause = 500 * time.Millisecond

// report tells the center what we know of the zones' authorities and which copies live here, and learns what it knows.
func (w *World) report(t *user.Turn) error {
	req := &clusterpb.GSCS_ZONES_REQ{Stamp: w.reports.Stamp(t), Room: uint32(max(w.cfg.InstancesPerShard-w.living, 0))}
	for _, a := range w.areas {
		if a.main != nil {
			req.Zones = append(req.Zones, a.main.assignment)
		} else {
			req.Templates = append(req.Templates, a.layout.Name)
		}
	}
	for _, z := range w.opened {
		if z.inCharge() && (z.isCopy() || z.Map.Copies > 0) {
			req.Copies = append(req.Copies, z.listing())
		}
	}
	ack, err := user.Ask(t, builtin.Center().Within(2*reportPause).ReadOnly(), req)
	for _, assignment := range ack.GetZones() {
		if z := w.zone(assignment.Zone); z != nil {
			z.learn(assignment)
		}
	}
	return err
}
