// Package loadtest plays a scenario with many robots against running servers,
// and checks every answer.
//
// The load is an open loop: one goroutine gives the robots their turns on a
// fixed schedule, whether or not the servers keep up, and latency counts from
// when a turn was due. Checks run in each robot's client callbacks.
package loadtest

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/lamina-mmo/lamina/internal/base/address"
)

// maxRobots is far beyond what one process has ports or descriptors for.
const maxRobots = 1_000_000

const minPace, maxPace = 0.01, 1000.0

// A Scenario is a way for robots to play.
type Scenario struct {
	Name string
	// Interval is the time between one robot's turns. The robots' turns are
	// spread evenly over it.
	Interval time.Duration
	// Start is called once, with the robots that logged in, each at its Index.
	// It registers their push handlers with [client.On], and returns what a robot does in its
	// turn. All turns run on one goroutine, so they must not wait.
	Start func(robots []*Robot) (turn func(r *Robot, due time.Time))
	// Operations, if set, are all the names that requests and pushes may be
	// counted under, so that a typo in a threshold is found before the run.
	Operations []string
	// Prepare, if set, is called for each robot before Start, many at a time, and is not timed.
	Prepare func(context.Context, *Robot) error
	// Audit, if set, is called after play and before the logouts, with the run's patience.
	// It reports faults by [Robot.Fail], and may return figures for the report.
	Audit func(context.Context) map[string]float64
	// Invariants, if set, is called by `lamina chaos`, and by a load test that has a DatabaseURL.
	// That happens once every request is answered, before the logouts. It holds each [Robot.Record]
	// against the database, and returns what does not agree. The database has other accounts too.
	Invariants func(ctx context.Context, db *pgx.Conn, robots []*Robot) error

	// Write, if set, is the game's part in [Standard], and in the scenarios that build on it.
	Write *Write

	// newTrial, if set, is called before any connection is made.
	newTrial func(*run) (trial, error)
}

// Options describe one run.
type Options struct {
	Scenario Scenario
	Addrs    []string // the robots are dealt out over these servers
	Robots   int
	Duration time.Duration // of play, after all have logged in

	// Pace multiplies the time between turns, and between world messages: 4 gives
	// a quarter of the requests. The default is 1.
	Pace float64
	// Sources, if any, are addresses of this machine, which the robots are dealt out over.
	Sources []netip.Addr
	// Process is this run's place among several that play together.
	Process Process

	// Stages, if any, say how many of the robots play as time goes on. The last
	// number holds until the end. The others stay logged in, and get pushes.
	Stages []Stage
	// Thresholds are further checks, such as "p99<50ms", "update_hp.max<=1s" or "rss<250MB".
	Thresholds []string
	// DatabaseURL, if set, is the servers' database. The scenario's Invariants then check it after the play.
	DatabaseURL string
	// TLS is for encrypted transports. The default trusts the system's roots.
	TLS *tls.Config

	// Patience is how long to wait for a login, for a logout, and for the last
	// answers before they count as lost. The default is 15 s.
	Patience time.Duration
	// Admins are the admin addresses of the nodes whose memory and CPU use
	// are to be reported.
	Admins []string
	// AdminToken is their admin.token, which they ask for beyond loopback.
	AdminToken string
	// Progress, if set, is a terminal to draw progress on.
	Progress io.Writer
}

// checkPlay checks the options that do not depend on a cluster.
func (o Options) checkPlay() error {
	switch {
	case o.Scenario.Start == nil || o.Scenario.Interval <= 0:
		return fmt.Errorf("scenario %q needs a Start function and a positive Interval", o.Scenario.Name)
	case o.Robots < 1 || o.Robots > maxRobots:
		return fmt.Errorf("the number of robots must be between 1 and %d, not %d", maxRobots, o.Robots)
	case o.Duration <= 0:
		return fmt.Errorf("the duration must be positive, not %v", o.Duration)
	}
	return checkDescriptors(o.Robots)
}

func (o Options) validate() error {
	if err := o.checkPlay(); err != nil {
		return err
	}
	switch {
	case !(o.Pace >= minPace && o.Pace <= maxPace):
		return fmt.Errorf("the pace must be between %v and %v, not %v", minPace, maxPace, o.Pace)
	case len(o.Addrs) == 0:
		return errors.New("no server address was given")
	case o.DatabaseURL != "" && o.Scenario.Invariants == nil:
		return fmt.Errorf("scenario %q has no Invariants to check the database with", o.Scenario.Name)
	}
	for _, addr := range o.Addrs {
		if _, err := address.Parse(addr); err != nil {
			return fmt.Errorf("the address %q is not of the form HOST:PORT, or tcp://, tls://, ws:// or wss:// and HOST:PORT", addr)
		}
	}
	for _, addr := range o.Admins {
		if _, port, err := net.SplitHostPort(addr); err != nil || port == "" {
			return fmt.Errorf("the address %q is not of the form HOST:PORT", addr)
		}
	}
	return cmp.Or(o.checkStages(), o.Process.check())
}

func (o Options) paced(pause time.Duration) time.Duration {
	return max(time.Duration(float64(pause)*o.Pace), 1)
}

// A run is the state of one call of Run.
type run struct {
	Options
	tally    *tally
	progress *progress
	trial    trial
	robots   []*Robot    // those that have logged in, each at its Index
	over     atomic.Bool // nothing more is to be sent; a trial sets it to end play early

	background sync.WaitGroup // the trial's goroutines, which the end of play waits for
	otherWorld atomic.Int64   // deliveries of world chat that no robot of this run sent
}

// Run logs the robots in with new accounts, plays, and logs them out. An error
// says that the run could not start; see [Report.Err] for how it went. If ctx
// ends during play, the report covers the time until then.
func Run(ctx context.Context, options Options) (*Report, error) {
	options.Patience = cmp.Or(options.Patience, 15*time.Second)
	options.Pace, options.Process = cmp.Or(options.Pace, 1), cmp.Or(options.Process, alone)
	if err := options.validate(); err != nil {
		return nil, err
	}
	rules, err := options.parseRules()
	if err != nil {
		return nil, err
	}
	options.Scenario.Interval = options.paced(options.Scenario.Interval)
	r := &run{Options: options, tally: newTally(), trial: noTrial{}}
	if newTrial := r.Scenario.newTrial; newTrial != nil {
		r.trial, err = newTrial(r)
		if err != nil {
			return nil, err
		}
	}
	if err := cmp.Or(r.probe(ctx), r.withDatabase(ctx, func(context.Context, *pgx.Conn) error { return nil })); err != nil {
		return nil, err
	}
	r.progress = newProgress(options.Progress, r.tally)
	defer r.progress.finish()

	report := r.conduct(ctx)
	report.Generator.Bottleneck = report.signsOfBottleneck()
	for _, rule := range rules {
		report.Thresholds = append(report.Thresholds, rule.judge(report))
	}
	return report, nil
}

// conduct takes the robots from login to logout.
func (r *run) conduct(ctx context.Context) *Report {
	report := &Report{
		Scenario: r.Scenario.Name, Robots: r.Robots, Addrs: r.Addrs,
		Began: time.Now(), IntervalSeconds: r.Scenario.Interval.Seconds(),
	}
	for _, stage := range r.Stages {
		report.Stages = append(report.Stages, fmt.Sprintf("%v:%d", stage.Duration, stage.Robots))
	}
	r.robots = r.logIn(ctx)
	report.Connected, report.LoginSeconds = len(r.robots), time.Since(report.Began).Seconds()
	if prepare := r.Scenario.Prepare; prepare != nil {
		r.each(ctx, "prepare", len(r.robots), func(ctx context.Context, i int) error { return prepare(ctx, r.robots[i]) })
	}

	if len(r.robots) > 0 {
		r.trial.prepare(ctx)
	}
	var series *recorder
	if len(r.robots) > 0 && ctx.Err() == nil {
		// Handlers come first, as another process may begin to play before this one.
		turn := r.Scenario.Start(r.robots)
		r.gather(ctx)
		nodes, own := r.sample(ctx), readEffort()
		series = r.record(ctx, nodes)
		report.Seconds = r.play(ctx, turn).Seconds()
		series.stop()
		report.Generator = readEffort().since(own)
		report.Members = usage(nodes, r.sample(ctx))
	}
	report.Interrupted = ctx.Err() != nil
	if report.Interrupted {
		r.Patience = min(r.Patience, 2*time.Second)
	}
	r.settle()
	r.stayForOthers(ctx)
	r.over.Store(true)
	if series != nil {
		series.finish(report)
	}
	if ctx.Err() == nil {
		r.trial.audit(ctx)
	}
	if series != nil {
		r.checkInvariants(ctx)
	}
	if series != nil && r.Scenario.Audit != nil && ctx.Err() == nil {
		patient, cancel := context.WithTimeout(ctx, r.Patience)
		report.Figures = r.Scenario.Audit(patient)
		cancel()
	}
	for _, robot := range r.robots {
		robot.refuseEarly()
	}
	report.Reconnects, report.Moves = r.logOut(context.WithoutCancel(ctx))
	report.OtherWorld = r.otherWorld.Load()
	excused := r.excused()
	for _, push := range excused {
		push.robot.Excuse(push.operation, push.content)
	}
	r.trial.fill(report, excused)
	r.tally.fill(report)
	return report
}

// play gives out every turn that falls within the duration, however late, and
// returns how long that took.
func (r *run) play(ctx context.Context, turn turnFunc) time.Duration {
	places := joiningOrder(len(r.robots))
	r.progress.begin("playing", r.Duration.Milliseconds())
	start, count := time.Now(), time.Duration(len(r.robots))
	ctx, stop := context.WithCancel(ctx)
	turn = r.trial.begin(ctx, start, turn)
	defer r.trial.end()
	defer r.background.Wait()
	defer stop()
	alarm := time.NewTimer(0)
	defer alarm.Stop()

	for n := time.Duration(0); ctx.Err() == nil && !r.over.Load(); n++ {
		offset := min(n/count*r.Scenario.Interval+n%count*r.Scenario.Interval/count, r.Duration)
		if offset < r.Duration && places[n%count] >= r.playing(offset) {
			continue
		}
		due := start.Add(offset)
		if wait := time.Until(due); wait > 0 {
			r.progress.set(offset.Milliseconds())
			alarm.Reset(wait)
			select {
			case <-alarm.C:
			case <-ctx.Done():
				continue
			}
		}
		if offset == r.Duration {
			break
		}
		r.tally.turnBegan(due)
		turn(r.robots[n%count], due)
	}
	return time.Since(start)
}

// settle waits for what is still on its way.
func (r *run) settle() {
	r.progress.begin("waiting", r.Patience.Milliseconds())
	for start := time.Now(); int64(len(r.excused())) < r.tally.open() && time.Since(start) < r.Patience; {
		r.progress.set(time.Since(start).Milliseconds())
		time.Sleep(10 * time.Millisecond)
	}
}
