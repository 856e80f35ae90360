// Package world is a shared world that a game builds on: zones with entities in
// them, which every interested client sees with no further game code.
//
// Each server keeps its own copy of every zone in which it has players. An entity
// has one home, which alone tells the others of it: the player's server for an
// avatar, and the zone's authority for all else. The authority is one server,
// picked by the center, that runs the zone's logic and decides what must be
// decided once. On a server with several shards, each counts as a server here.
//
// All of it runs in the user layer's turns. An *Entity or a *Zone may be kept
// between turns, but an entity may be gone by then; see [Entity.Exists].
package world

import (
	"errors"
	"fmt"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/lamina-mmo/lamina/internal/base/settings"
	"github.com/lamina-mmo/lamina/internal/engine"
	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/internal/node/reports"
	"github.com/lamina-mmo/lamina/internal/replica/scene"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets/pb"
)

// A World is a game's classes and zones on one user layer. Declare them before the
// layer starts, alike on every server; a mistake in that panics.
type World struct {
	cfg         settings.World
	shard       *engine.Shard
	visits      *user.SessionState[visit]
	authorities *engine.ActorKind
	sequence    sequence // of links' ends and of changes
	metrics     *metrics
	reports     reports.Sender
	counted     struct{ entities, avatars int } // this shard's part of the gauges

	classes []*Class
	shapes  scene.Classes // the same classes, as scenes take them
	zones   []*Zone       // the first is where new players start
	named   map[string]*Zone
	dress   func(*user.Turn) (func(*Entity), error)

	records  []byte // reused by each snapshot for another server
	snapshot pb.GSCL_SNAPSHOT_NOT
}

// Register is for the code that assembles a server. It gives each shard the world that
// declare makes, and fails if the declarations do not fit together.
func Register(first *engine.Shard, cfg settings.World, to prometheus.Registerer, declare func(*World, *user.Registry)) error {
	shared := newMetrics(to)
	for _, shard := range first.Shards() {
		w := newWorld(shard, cfg, shared)
		declare(w, builtin.Registry(shard))
		if err := w.check(); err != nil {
			return err
		}
	}
	return nil
}

func newWorld(shard *engine.Shard, cfg settings.World, shared *metrics) *World {
	r := builtin.Registry(shard)
	w := &World{
		cfg: cfg, shard: shard, visits: user.NewSessionState[visit](r, "lamina.world"), metrics: shared,
		named: map[string]*Zone{}, sequence: sequence(shard.Rand().Int32()) << 32,
	}
	w.Class("avatar")
	w.registerAuthorities()
	user.HandleFunc(r, w.enter)
	user.HandleFunc(r, w.exit)
	user.HandleFunc(r, w.passGate)
	user.HandleFunc(r, w.setVariable)
	hooks := user.NewFeature[struct{}](r, nil)
	user.ReceiveNow(hooks, w.input)
	hooks.OnLeave(w.moveOut)
	hooks.OnEnter(w.moveIn)
	user.Listen(r, w.synced)
	user.Listen(r, w.entityChanged)
	r.Every(w.tickTime(), w.tick)
	r.Every(reportPause, w.report)
	return w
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

// Zone adds a zone. Players start in the first. Wherever the zone is started, at
// first or after its server has gone, start runs in its mailbox and returns the
// function that is called at each tick. Either may be nil.
func (w *World) Zone(m Map, start func(*Zone, *user.Turn) (tick func(*user.Turn) error, err error)) {
	if w.named[m.Name] != nil {
		panic(fmt.Sprintf("world: there are two zones named %q", m.Name))
	}
	layout := scene.Lay(m)
	z := &Zone{Map: layout.Map, world: w, layout: layout, authority: authority{start: start, assignment: &clusterpb.Assignment{Zone: m.Name}}}
	w.zones, w.named[m.Name] = append(w.zones, z), z
}

func (w *World) check() error {
	if len(w.zones) == 0 {
		return errors.New("the game's world has no zone")
	}
	var layouts []*scene.Layout
	for _, z := range w.zones {
		layouts = append(layouts, z.layout)
	}
	if err := scene.Check(layouts); err != nil {
		return fmt.Errorf("zone %w", err)
	}
	return nil
}

// tick tells clients and other servers what has changed. It never waits, and no
// game code runs within it, so each zone's snapshots are of one instant.
func (w *World) tick(t *user.Turn) error {
	timer := prometheus.NewTimer(w.metrics.tickSeconds)
	defer timer.ObserveDuration()
	entities, avatars := 0, 0
	for _, z := range w.zones {
		z.startIfAssigned(t)
		if z.scene == nil {
			continue
		}
		z.dropSilent()
		for _, tr := range z.travellers {
			tr.sendSnapshot()
		}
		z.sync(t)
		z.scene.Advance()
		entities, avatars = entities+z.scene.Len(), avatars+len(z.travellers)
		z.closeIfIdle(t)
	}
	w.metrics.entities.Add(float64(entities - w.counted.entities))
	w.metrics.avatars.Add(float64(avatars - w.counted.avatars))
	w.counted.entities, w.counted.avatars = entities, avatars
	return nil
}

const reportPause = 500 * time.Millisecond

// report tells the center what we know of the zones' authorities, and learns what it knows.
func (w *World) report(t *user.Turn) error {
	req := &clusterpb.GSCS_ZONES_REQ{Stamp: w.reports.Stamp(t)}
	for _, z := range w.zones {
		req.Zones = append(req.Zones, z.assignment)
	}
	ack, err := user.Ask(t, builtin.Center().Within(2*reportPause).ReadOnly(), req)
	for _, assignment := range ack.GetZones() {
		if z := w.named[assignment.Zone]; z != nil {
			z.learn(assignment)
		}
	}
	return err
}
