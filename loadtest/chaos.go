package loadtest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/lamina-mmo/lamina/internal/harness/chaos"
)

const maxChaos = 24 * time.Hour

// ChaosOptions describe one call of [Chaos].
type ChaosOptions struct {
	Scenario Scenario
	Seed     uint64        // picks the configuration and the faults
	Duration time.Duration // during which faults begin
	Robots   int
	Servers  int       // from 2 to 8, or 0 for the seed to pick from 2 to 4
	Replica  bool      // gives PostgreSQL a synchronous standby, and adds its faults
	Settings []string  // KEY=VALUE, for every node
	Out      io.Writer // if set, gets the timeline and the findings
}

// Chaos is `lamina chaos`: it starts a cluster, plays a scenario while it breaks that
// cluster, and audits the result. The nodes are this process's own binary, which
// must hand its arguments to cli.Main. After a failed audit, their logs are kept.
func Chaos(ctx context.Context, o ChaosOptions) error {
	o.Out = cmp.Or(o.Out, io.Discard)
	// Play ends when the cluster has recovered, long before this duration.
	options := Options{Scenario: o.Scenario, Robots: o.Robots, Duration: 2 * maxChaos, Patience: chaos.Patience}
	switch {
	case o.Duration < time.Second || o.Duration > maxChaos:
		return fmt.Errorf("the duration must be between 1s and %v, not %v", maxChaos, o.Duration)
	case o.Servers != 0 && (o.Servers < 2 || o.Servers > 8):
		return fmt.Errorf("the number of servers must be from 2 to 8, not %d", o.Servers)
	case o.Scenario.newTrial != nil:
		return fmt.Errorf("scenario %q brings a trial of its own, and cannot be played under chaos", o.Scenario.Name)
	}
	if err := options.checkPlay(); err != nil {
		return err
	}
	cluster, err := chaos.Start(ctx, chaos.Options{Seed: o.Seed, Duration: o.Duration, Servers: o.Servers, Replica: o.Replica, Settings: o.Settings, Out: o.Out})
	if err != nil {
		return cmp.Or(interrupted(ctx), err)
	}
	keep := false
	defer func() { cluster.Stop(keep) }()

	trial := &chaosTrial{cluster: cluster}
	options.Addrs, options.Scenario.newTrial = cluster.Addrs(), trial.join
	report, err := Run(ctx, options)
	if err = cmp.Or(interrupted(ctx), err); err != nil {
		return err
	}
	cluster.Note("%d faults, %d requests, %d resumes, %d moves", cluster.Faults(), report.Requests, report.Reconnects, report.Moves)
	trial.summarize()
	for _, name := range slices.Sorted(maps.Keys(report.Figures)) {
		cluster.Note("%s: %.6g", name, report.Figures[name])
	}
	findings := errors.Join(trial.err, cluster.Err(), report.findings())
	if findings == nil {
		cluster.Note("seed %d passed", o.Seed)
		return nil
	}
	for line := range strings.Lines(findings.Error()) {
		cluster.Note("FAILED: %s", strings.TrimSpace(line))
	}
	keep = true
	cluster.SaveMetrics(ctx)
	return fmt.Errorf("seed %d failed: repeat it with --seed %[1]d and the same other flags; the timeline, the logs and the database are in %s", o.Seed, cluster.Dir)
}

func interrupted(ctx context.Context) error {
	if ctx.Err() != nil {
		return errors.New("the run was interrupted")
	}
	return nil
}

// findings lists what the robots themselves have found.
func (r *Report) findings() error {
	var errs []error
	if r.Connected < r.Robots {
		errs = append(errs, fmt.Errorf("only %d of %d robots logged in", r.Connected, r.Robots))
	}
	if r.Lost > 0 {
		errs = append(errs, fmt.Errorf("%d requests or pushes never got an answer, or never came", r.Lost))
	}
	for _, f := range r.Failures {
		errs = append(errs, fmt.Errorf("%s: %s, %d times, such as %s", f.Operation, f.Code, f.Count, f.Example))
	}
	return errors.Join(errs...)
}
