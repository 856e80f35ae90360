// Command load is `make load`: it starts clusters with `lamina dev`, plays the
// load test's scenarios against them, and holds the results to the project's
// targets. Reports go to standard output, and a missed target exits 1.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/alecthomas/kong"
	"golang.org/x/term"

	"github.com/lamina-mmo/lamina/cli"
	"github.com/lamina-mmo/lamina/game/robots"
	"github.com/lamina-mmo/lamina/internal/base/loadheap"
	"github.com/lamina-mmo/lamina/loadtest"
)

const (
	maxP99Millis    = 50
	maxPeakRSSBytes = 250e6
	maxLoginSeconds = 15

	tableRows = 5
)

type command struct {
	Lamina        string        `default:"bin/lamina" type:"existingfile" help:"The binary to test."`
	Parts         []string      `default:"one,two,hostile,storm,runaway,failover,crash,rolling,ramp,world,crowd,spot,instances,lockstep,hosted,table,soak" enum:"one,two,hostile,storm,runaway,failover,crash,rolling,ramp,world,crowd,spot,instances,lockstep,hosted,table,soak,scale" help:"What to run: one server, two servers, misbehaving clients, a reconnect storm, runaway Lua, the loss of a center, the loss of a server, a rolling restart, a ramp up and down, the world, one crowd on more and more servers, a crowd on one spot, idle instances, the bytes of a lockstep match, a hosted map, the table of memory and CPU, a soak, and (only if named) ten times the robots."`
	Robots        int           `default:"5000" help:"How many robots play. The table rises to this in five steps."`
	HostileRobots int           `default:"2000" help:"How many play in the part hostile, beside as many that misbehave."`
	WorldRobots   int           `default:"1000" help:"How many walk in the part world."`
	WorldServers  int           `default:"2" help:"On how many servers they do."`
	CrowdRobots   int           `default:"400" help:"How many share one zone in the part crowd."`
	SpotRobots    int           `default:"3000" help:"How many mill about on one spot in the part spot."`
	Instances     int           `default:"1000" help:"How many are open in the part instances."`
	Duration      time.Duration `default:"60s" help:"How long they play in one, two, hostile, storm, world, crowd, spot and scale."`
	TableDuration time.Duration `default:"20s" help:"How long they play for each row of the parts table, lockstep and hosted."`
	SoakPlayers   int           `default:"500" help:"How many players churn in the part soak."`
	SoakDuration  time.Duration `default:"20m" help:"For how long they do. Below 13m, the receipts are still filling up when the judging begins."`
	ScaleSizes    []size        `default:"5000x1,15000x1,50000x4" placeholder:"ROBOTSxSERVERS" help:"The runs of the part scale. The others are compared with the first."`
	ScaleRate     int           `default:"1000" help:"The requests a second that each server gets in them."`
}

func main() {
	if os.Getenv(tableVariable) != "" {
		cli.Main(tableGame())
		return
	}
	if addr := os.Getenv(hostVariable); addr != "" {
		fmt.Fprintln(os.Stderr, "load's host:", volunteer(context.Background(), addr))
		os.Exit(1)
	}
	if addrs := os.Getenv(bystanderVariable); addrs != "" {
		if err := standBy(context.Background(), strings.Split(addrs, ",")); err != nil {
			fmt.Fprintln(os.Stderr, "load's bystanders:", err)
			os.Exit(1)
		}
		return
	}
	var c command
	kong.Parse(&c, kong.Name("load"))
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := c.run(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "load:", err)
		os.Exit(1)
	}
}

// run runs the chosen parts. It goes on after one has failed, because the figures of the others help to say why.
func (c *command) run(ctx context.Context) error {
	playing := func(scenario loadtest.Scenario, servers, count int) func(context.Context) error {
		return func(ctx context.Context) error { return c.playAndJudge(ctx, scenario, servers, count) }
	}
	parts := []struct {
		name string
		run  func(context.Context) error
	}{
		{"one", playing(loadtest.Standard(), 1, c.Robots)},
		{"two", playing(loadtest.Standard(), 2, c.Robots)},
		{"hostile", playing(loadtest.Hostile(), 1, c.HostileRobots)},
		{"storm", playing(loadtest.Storm(), 1, c.Robots)},
		{"runaway", c.runaway},
		{"failover", c.failover},
		{"crash", c.crash},
		{"rolling", c.rolling},
		{"ramp", c.ramp},
		{"world", c.world},
		{"crowd", c.crowd},
		{"spot", c.spot},
		{"instances", c.instances},
		{"lockstep", c.lockstep},
		{"hosted", c.hosted},
		{"table", c.table},
		{"soak", c.soak},
		{"scale", c.scale},
	}
	var failures []error
	for _, part := range parts {
		if ctx.Err() != nil || !slices.Contains(c.Parts, part.name) {
			continue
		}
		if err := part.run(ctx); err != nil {
			failures = append(failures, fmt.Errorf("part %s: %w", part.name, err))
		}
	}
	return errors.Join(append(failures, ctx.Err())...)
}

// judge prints the targets, and returns an error that names those that were missed.
func judge(targets ...target) error {
	var failures []error
	for _, t := range targets {
		verdict := "ok  "
		if !t.met {
			verdict = "FAIL"
			failures = append(failures, errors.New("missed: "+t.text))
		}
		fmt.Println(verdict, t.text)
	}
	fmt.Println()
	return errors.Join(failures...)
}

// playAndJudge plays a scenario, and holds it to its own checks. It holds the standard one to the project's targets too.
func (c *command) playAndJudge(ctx context.Context, base loadtest.Scenario, servers, count int) error {
	fmt.Printf("## %d robots in the scenario %s for %v; servers: %d\n\n", count, base.Name, c.Duration, servers)
	report, err := c.play(ctx, robots.WithHP(base), servers, count, c.Duration)
	if report == nil {
		return err
	}
	fmt.Println(report.Summary())
	if base.Name == "standard" {
		err = errors.Join(err, judge(targets(report)...))
	}
	return err
}

type target struct {
	met  bool
	text string
}

func targets(r *loadtest.Report) []target {
	all := []target{
		{
			r.Connected == r.Robots && r.LoginSeconds <= maxLoginSeconds,
			fmt.Sprintf("all logged in within %d s (%d of %d in %.1f s)", maxLoginSeconds, r.Connected, r.Robots, r.LoginSeconds),
		},
		{r.Errors == 0, fmt.Sprintf("no errors (%d)", r.Errors)},
		{r.Lost == 0, fmt.Sprintf("nothing lost (%d)", r.Lost)},
		{r.Reconnects == 0, fmt.Sprintf("no reconnects (%d)", r.Reconnects)},
		{r.Requests > 0 && r.Latency.P99 < maxP99Millis, fmt.Sprintf("p99 under %d ms (%.1f ms)", maxP99Millis, r.Latency.P99)},
	}
	for _, m := range r.Members {
		all = append(all, target{
			m.PeakRSSBytes > 0 && m.PeakRSSBytes < maxPeakRSSBytes,
			fmt.Sprintf("peak RSS of %s under %.0f MB (%.1f MB)", m.Admin, maxPeakRSSBytes/1e6, float64(m.PeakRSSBytes)/1e6),
		})
	}
	return all
}

func (c *command) table(ctx context.Context) error {
	fmt.Printf("## One server's memory and CPU, %v for each row\n\n", c.TableDuration)
	fmt.Println("| robots | requests/s | peak RSS, MB | CPU, % of one core | p50, ms | p99, ms |")
	fmt.Println("|---:|---:|---:|---:|---:|---:|")
	for row := 1; row <= tableRows; row++ {
		robots := max(c.Robots*row/tableRows, 1)
		r, err := c.play(ctx, standard(), 1, robots, c.TableDuration)
		if err != nil {
			if r != nil {
				fmt.Print("\n", r.Summary())
			}
			return fmt.Errorf("%d robots: %w", robots, err)
		}
		server := r.Members[0]
		fmt.Printf("| %d | %.0f | %.1f | %.1f | %.1f | %.1f |\n", robots, float64(r.Requests)/r.Seconds,
			float64(server.PeakRSSBytes)/1e6, server.CPUPercent, r.Latency.P50, r.Latency.P99)
	}
	return nil
}

func standard() loadtest.Scenario { return robots.WithHP(loadtest.Standard()) }

// play runs the robots against a new cluster, so that a peak is this run's own.
// A report comes with an error if the robots' checks, or the cluster, failed.
func (c *command) play(ctx context.Context, scenario loadtest.Scenario, servers, robots int, duration time.Duration) (report *loadtest.Report, err error) {
	loadheap.Prepare(c.Robots)
	err = withCluster(ctx, c.Lamina, servers, nil, func(s *cluster) (err error) {
		report, err = s.play(ctx, scenario, robots, duration)
		return err
	})
	return report, err
}

// play runs the robots against all servers, and reads those servers' metrics.
// A report comes with an error if a check failed, or a server gave no figures.
func (s *cluster) play(ctx context.Context, scenario loadtest.Scenario, robots int, duration time.Duration) (*loadtest.Report, error) {
	options := loadtest.Options{Scenario: scenario, Addrs: s.Addrs(), Robots: robots, Duration: duration}
	if term.IsTerminal(int(os.Stderr.Fd())) {
		options.Progress = os.Stderr
	}
	for _, server := range s.Servers {
		options.Admins = append(options.Admins, server.Admin)
	}
	report, err := loadtest.Run(ctx, options)
	if err != nil {
		return nil, err
	}
	for _, m := range report.Members {
		if m.Error != "" {
			return report, errors.New(m.Error)
		}
	}
	return report, report.Err()
}
