package loadtest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/lamina-mmo/lamina/internal/base/catalog"
	"github.com/lamina-mmo/lamina/internal/database/pgdial"
	"github.com/lamina-mmo/lamina/loadtest/rover"
)

const (
	stepTime = 50 * time.Millisecond
	// entryGap spaces the robots' entries, as all begin at one spawn point.
	entryGap = 10 * time.Millisecond
	// longestWalkOut bounds the walk from there, which takes about half a minute.
	longestWalkOut = 90 * time.Second
	// warmUpTime lets the views fill before play.
	warmUpTime = time.Second
)

// WorldOptions vary the scenario "world". The zero value suits any cluster.
type WorldOptions struct {
	// Zones are those that the robots are dealt out over; by default all three.
	// With only one, nobody takes a gate.
	Zones []string
	// DatabaseURL, if set, is the cluster's. The robots' places are then stored
	// there before they enter, which saves them the walk from the spawn point.
	DatabaseURL string
}

// World returns the scenario "world", for the reference game. Each robot walks at
// 20 inputs a second, fights, takes loot, crosses gates, and audits its view.
// Latency runs from when an input was due until a snapshot shows it.
func World(options WorldOptions) Scenario {
	if len(options.Zones) == 0 {
		options.Zones = []string{"meadow", "forest", "cave"}
	}
	return Scenario{
		Name: "world", Interval: stepTime,
		Start: func([]*Robot) turnFunc { return nil }, // the trial gives the turns
		newTrial: func(r *run) (trial, error) {
			if !catalog.HasReference() {
				return nil, errors.New("the world scenario plays the reference game, and this program has another game's packets")
			}
			if r.Pace != 1 || r.Process != alone {
				return nil, errors.New("the world scenario walks at the game's speed and audits all that it sees, so it takes no pace and no other process")
			}
			return &expedition{WorldOptions: options, run: r}, nil
		},
	}
}

// A stagedTrial has work to do outside the time that is measured.
type stagedTrial interface {
	prepare(context.Context, []*Robot)
	// audit is called once nothing more is on its way, before the robots log out.
	audit(context.Context)
}

func (r *run) prepare(ctx context.Context, robots []*Robot) {
	if t, ok := r.trial.(stagedTrial); ok && len(robots) > 0 {
		t.prepare(ctx, robots)
	}
}

func (r *run) audit(ctx context.Context) {
	if t, ok := r.trial.(stagedTrial); ok && ctx.Err() == nil {
		t.audit(ctx)
	}
}

// An expedition is the trial of the world scenario.
type expedition struct {
	calm
	WorldOptions
	run     *run
	atlas   rover.Atlas
	walkers []*walker // by the robots' Index
	taken   sync.Map  // the ids of the loot that was acknowledged

	before  []sample
	started time.Time
	report  WorldReport
}

func (e *expedition) zoneOf(w *walker) string {
	// Neighbours were dealt to different servers, so each zone gets some of each.
	return e.Zones[w.Index/len(e.run.Addrs)%len(e.Zones)]
}

// prepare brings the robots into the world, and spreads them over it.
func (e *expedition) prepare(ctx context.Context, robots []*Robot) {
	for _, r := range robots {
		e.walkers = append(e.walkers, newWalker(r, e))
	}
	if e.DatabaseURL == "" {
		e.walkOut(ctx)
	} else if err := e.placeAll(ctx); err != nil {
		e.run.tally.fail("enter", codeClient, "storing the robots' places: "+err.Error())
	}
	until := time.Now().Add(warmUpTime)
	e.rehearse(ctx, func() bool { return time.Now().After(until) })
	e.before = e.run.sample(ctx)
}

// walkOut has the robots enter one by one, and walk to their zones.
func (e *expedition) walkOut(ctx context.Context) {
	entered, began := make(chan struct{}), time.Now()
	go func() {
		defer close(entered)
		e.run.each(ctx, "enter", len(e.walkers), func(ctx context.Context, i int) error {
			pause(ctx, time.Until(began.Add(time.Duration(i)*entryGap)))
			return e.walkers[i].enter(ctx, e.zoneOf(e.walkers[i]))
		})
	}()
	limit := time.Duration(len(e.walkers))*entryGap + longestWalkOut
	e.rehearse(ctx, func() bool {
		select {
		case <-entered:
			return time.Since(began) > limit || !slices.ContainsFunc(e.walkers, (*walker).settling)
		default:
			return false
		}
	})
	<-entered
}

// placeAll has the robots enter as players who return to a random place. The first
// in each zone goes ahead, to learn where its walls are.
func (e *expedition) placeAll(ctx context.Context) error {
	conn, err := pgdial.ConnectWritable(ctx, e.DatabaseURL)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close(ctx) }()
	scouts := min(len(e.Zones)*len(e.run.Addrs), len(e.walkers))
	for _, wave := range [][]*walker{e.walkers[:scouts], e.walkers[scouts:]} {
		var places pgx.Batch
		for _, w := range wave {
			at, known := e.atlas.Anywhere(e.zoneOf(w))
			if !known {
				at = spawnPoint
			}
			places.Queue(`SELECT lamina.save_avatar(id, $2, $3, $4) FROM lamina.players WHERE name = $1`, w.Name, e.zoneOf(w), at.X, at.Y)
		}
		if err := conn.SendBatch(ctx, &places).Close(); err != nil {
			return err
		}
		e.run.each(ctx, "enter", len(wave), func(ctx context.Context, i int) error { return wave[i].enter(ctx, "") })
	}
	return nil
}

// rehearse has the robots walk until done. Their checks hold, but nothing is timed.
func (e *expedition) rehearse(ctx context.Context, done func() bool) {
	ticker := time.NewTicker(stepTime)
	defer ticker.Stop()
	for ; ctx.Err() == nil && !done(); <-ticker.C {
		for _, w := range e.walkers {
			w.turn(time.Now())
		}
	}
}

func (e *expedition) begin(_ context.Context, start time.Time, _ []*Robot, _ turnFunc) turnFunc {
	e.started = start
	for _, w := range e.walkers {
		w.setPlaying(true)
	}
	return func(r *Robot, due time.Time) { e.walkers[r.Index].turn(due) }
}

func (e *expedition) end() {
	var sum sightings
	for _, w := range e.walkers {
		sum.add(w.setPlaying(false))
	}
	e.report.describe(sum, float64(len(e.walkers))*time.Since(e.started).Seconds())
	e.report.Servers = worldUsage(e.before, e.run.sample(context.Background()))
}

func (e *expedition) fill(report *Report) {
	e.report.Refused = map[string]int64{}
	for _, w := range e.walkers {
		w.addOutcomes(&e.report)
	}
	report.World = &e.report
}

// claim fails if the loot has been given to a robot before.
func (e *expedition) claim(loot uint64) error {
	if _, again := e.taken.LoadOrStore(loot, true); again {
		return fmt.Errorf("loot %d was given twice", loot)
	}
	return nil
}
