package loadtest

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/lamina-mmo/lamina/client/world"
	"github.com/lamina-mmo/lamina/internal/database/pgdial"
	"github.com/lamina-mmo/lamina/internal/harness/wait"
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

// WorldOptions vary the scenario "world". With the zero value, robots only walk.
type WorldOptions struct {
	// Zones are those that the robots are dealt out over; by default the reference game's three.
	// With only one, nobody takes a gate.
	Zones []string
	// DatabaseURL, if set, is the cluster's. The robots' places are then stored
	// there before they enter, which saves them the walk from the spawn point.
	DatabaseURL string

	// Reach, if set, is the game's part. It is called once a second for a robot that stands
	// beside an entity other than an avatar, and may make a [Request] about it.
	Reach func(r *Robot, target world.Entity, due time.Time)
	// Kills, if set, returns the figure of that name in the report.
	Kills func() int64
}

// World returns the scenario "world". Each robot walks at 20 inputs a second, goes after
// the entities near it, crosses gates, and audits its view.
// Latency runs from when an input was due until a snapshot shows it.
func World(options WorldOptions) Scenario {
	if len(options.Zones) == 0 {
		options.Zones = []string{"meadow", "forest", "cave"}
	}
	return Scenario{
		Name: "world", Interval: stepTime,
		Start: func([]*Robot) turnFunc { return nil }, // the trial gives the turns
		newTrial: func(r *run) (trial, error) {
			if r.Pace != 1 || r.Process != alone {
				return nil, errors.New("the world scenario walks at the game's speed and audits all that it sees, so it takes no pace and no other process")
			}
			return &worldTrial{WorldOptions: options, run: r}, nil
		},
	}
}

// A worldTrial brings the robots into the world, walks them, and audits their views.
type worldTrial struct {
	noTrial
	WorldOptions
	run     *run
	atlas   rover.Atlas
	walkers []*walker // by the robots' Index
	deaths  atomic.Int64
	before  []sample
	started time.Time
	report  WorldReport
}

func (e *worldTrial) zoneOf(w *walker) string {
	// Neighbours were dealt to different servers, so each zone gets some of each.
	return e.Zones[w.Index/len(e.run.Addrs)%len(e.Zones)]
}

// prepare brings the robots into the world, and spreads them over it.
func (e *worldTrial) prepare(ctx context.Context) {
	for _, r := range e.run.robots {
		r.requests = asideKind // The report's latency is that of the inputs alone.
		e.walkers = append(e.walkers, &walker{Robot: r, trial: e, turns: r.Index})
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
func (e *worldTrial) walkOut(ctx context.Context) {
	entered, began := make(chan struct{}), time.Now()
	go func() {
		defer close(entered)
		e.run.each(ctx, "enter", len(e.walkers), func(ctx context.Context, i int) error {
			wait.Pause(ctx, time.Until(began.Add(time.Duration(i)*entryGap)))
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
func (e *worldTrial) placeAll(ctx context.Context) error {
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
			places.Queue(`SELECT lamina.save_avatar(id, $2, $3, $4, 0, false) FROM lamina.players WHERE name = $1`, w.Name, e.zoneOf(w), at.X, at.Y)
		}
		if err := conn.SendBatch(ctx, &places).Close(); err != nil {
			return err
		}
		e.run.each(ctx, "enter", len(wave), func(ctx context.Context, i int) error { return wave[i].enter(ctx, "") })
	}
	return nil
}

// rehearse has the robots walk until done. Their checks hold, but nothing is timed.
func (e *worldTrial) rehearse(ctx context.Context, done func() bool) {
	for steps := time.Tick(stepTime); ctx.Err() == nil && !done(); <-steps {
		for _, w := range e.walkers {
			w.turn(time.Now())
		}
	}
}

func (e *worldTrial) begin(_ context.Context, start time.Time, _ turnFunc) turnFunc {
	e.started = start
	for _, w := range e.walkers {
		w.setPlaying(true)
	}
	return func(r *Robot, due time.Time) { e.walkers[r.Index].turn(due) }
}

func (e *worldTrial) end() {
	var sum sightings
	for _, w := range e.walkers {
		sum.add(w.setPlaying(false))
	}
	e.report.describe(sum, float64(len(e.walkers))*time.Since(e.started).Seconds())
	e.report.Servers = worldUsage(e.before, e.run.sample(context.Background()))
}

// audit checks every view, now that the robots stand still. It gives each view the run's
// patience to become right, because the last snapshots may still be on their way.
func (e *worldTrial) audit(ctx context.Context) {
	entered := slices.DeleteFunc(slices.Clone(e.walkers), func(w *walker) bool { return w.view == nil })
	patient, cancel := context.WithTimeout(ctx, e.run.Patience)
	defer cancel()
	for i, err := range rover.AuditViews(patient, entered, (*walker).outlook) {
		if err == nil {
			e.report.ViewsRight++
		} else if ctx.Err() == nil {
			entered[i].fail(codeWrongView, "%v", err)
		}
	}
}

func (e *worldTrial) fill(report *Report, _ []missedPush) {
	if e.Kills != nil {
		e.report.Kills = e.Kills()
	}
	e.report.Deaths, e.report.Refused = e.deaths.Load(), e.run.tally.lostRaces()
	report.World = &e.report
}
