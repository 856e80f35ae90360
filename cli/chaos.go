package cli

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"os"
	"slices"
	"time"

	"github.com/lamina-mmo/lamina/loadtest"
)

type chaosCommand struct {
	Seed     *uint64       `placeholder:"N" help:"Picks the configuration and the faults. The default is a random one."`
	Duration time.Duration `default:"60s" help:"How long faults go on."`
	Robots   int           `default:"60" help:"How many robots play."`
	Servers  int           `help:"How many game servers there are, from 2 to 8. By default the seed picks from 2 to 4."`
	Scenario string        `placeholder:"NAME" help:"How they play. The default is the game's scenario named chaos, or else its first."`
	Replica  bool          `help:"Run PostgreSQL with a synchronous standby, and add standby outages, failovers and switchovers to the faults."`
	Set      []string      `placeholder:"KEY=VALUE" sep:"none" help:"A setting for every node. Repeatable."`
}

func (c *chaosCommand) Run(ctx context.Context, own []loadtest.Scenario) error {
	name := c.Scenario
	if name == "" {
		if len(own) == 0 {
			return errors.New("the game has no scenario to play: pass a loadtest.Scenario to cli.Main")
		}
		name = own[max(0, slices.IndexFunc(own, func(s loadtest.Scenario) bool { return s.Name == "chaos" }))].Name
	}
	scenario, err := (&loadtestCommand{Scenario: name}).scenario(own)
	if err != nil {
		return err
	}
	// A closed terminal or pipe would otherwise leave the run's folder behind.
	ctx, stop := outliveTerminal(ctx)
	defer stop()
	return loadtest.Chaos(ctx, loadtest.ChaosOptions{
		Scenario: scenario, Seed: *cmp.Or(c.Seed, new(rand.Uint64N(1_000_000))),
		Duration: c.Duration, Robots: c.Robots, Servers: c.Servers, Replica: c.Replica, Settings: c.Set, Out: os.Stdout,
	})
}
