package main

import (
	"context"
	"errors"
	"fmt"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/lamina-mmo/lamina/game/robots"
	"github.com/lamina-mmo/lamina/internal/harness/launcher"
	"github.com/lamina-mmo/lamina/loadtest"
)

const (
	failoverLimit = 5 * time.Second
	crashLimit    = 10 * time.Second

	// warmUp lets parties form before anything breaks.
	warmUp = 4 * time.Second
	// aftermath is how long play goes on past a limit, to show that all is well again.
	aftermath = 2 * time.Second
	// longestDrill is reached only by a script that is stuck.
	longestDrill = 5 * time.Minute
)

// steps runs each in turn, until one fails.
func steps(all ...func() error) error {
	for _, step := range all {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

func (c *command) failover(ctx context.Context) error {
	return c.drill(ctx, "failover", func(ctx context.Context, d *loadtest.Drill, s *cluster) error {
		var leader *launcher.Node
		strike := func(name string, signal syscall.Signal) (err error) {
			leader, err = s.nodes.AwaitLeader(ctx, patience)
			if err != nil {
				return err
			}
			d.Outage(name+" of the leader, "+leader.ID, false, failoverLimit)
			return errors.Join(s.signal(leader, signal), pause(ctx, failoverLimit+aftermath))
		}
		return steps(
			func() error { return strike("SIGKILL", syscall.SIGKILL) },
			func() error { return s.revive(ctx, leader) },
			func() error { return pause(ctx, aftermath) },
			func() error {
				err := strike("SIGSTOP", freezeSignal)
				if leader != nil { // also after an interrupt, or it could not be stopped
					err = errors.Join(err, s.signal(leader, thawSignal))
				}
				return err
			},
			func() error { return s.nodes.AwaitJoined(ctx, patience) },
			func() error { _, err := s.nodes.AwaitLeader(ctx, patience); return err },
		)
	}, func(r *loadtest.Report) target {
		return target{r.Reconnects+r.Moves == 0, fmt.Sprintf("nobody was disconnected (%d)", r.Reconnects+r.Moves)}
	})
}

func (c *command) crash(ctx context.Context) error {
	return c.drill(ctx, "crash", func(ctx context.Context, d *loadtest.Drill, s *cluster) error {
		d.Outage("SIGKILL of "+s.Servers[1].ID, true, crashLimit)
		return errors.Join(s.signal(s.nodes.Servers[1], syscall.SIGKILL), pause(ctx, crashLimit))
	}, func(r *loadtest.Report) target {
		return target{r.Reconnects == r.Robots/2, fmt.Sprintf("its %d robots resumed, and no others (%d)", r.Robots/2, r.Reconnects)}
	})
}

func (c *command) rolling(ctx context.Context) error {
	return c.drill(ctx, "rolling", func(ctx context.Context, _ *loadtest.Drill, s *cluster) error {
		for _, n := range s.nodes.Nodes() {
			began := time.Now()
			if err := s.signal(n, syscall.SIGTERM); err != nil {
				return fmt.Errorf("signalling %s: %w", n.ID, err)
			}
			if err := s.revive(ctx, n); err != nil {
				return err
			}
			fmt.Printf("%s was ready again after %.1f s.\n", n.ID, time.Since(began).Seconds())
			if err := pause(ctx, time.Second); err != nil {
				return err
			}
		}
		return nil
	}, func(r *loadtest.Report) target {
		return target{r.Reconnects == 0 && r.Moves >= r.Robots, fmt.Sprintf("all moved, and none was dropped (%d moves, %d drops)", r.Moves, r.Reconnects)}
	})
}

// drill plays on two centers and two servers while script runs, and holds the
// result to the targets of all drills and to one of its own.
func (c *command) drill(ctx context.Context, name string, script func(context.Context, *loadtest.Drill, *cluster) error, own func(*loadtest.Report) target) error {
	fmt.Printf("## %d robots in the drill %s\n\n", c.Robots, name)
	return withCluster(ctx, c.Lamina, 2, []string{"--centers", "2"}, func(s *cluster) error {
		d := loadtest.NewDrill(name, func(ctx context.Context, d *loadtest.Drill) error {
			return steps(
				func() error { return pause(ctx, warmUp) },
				func() error { return script(ctx, d, s) },
				func() error { return pause(ctx, aftermath) },
			)
		})
		var hp robots.HP
		r, err := loadtest.Run(ctx, loadtest.Options{Scenario: hp.AddTo(d.Scenario()), Addrs: s.Addrs(), Robots: c.Robots, Duration: longestDrill})
		if err != nil {
			return err
		}
		fmt.Println(r.Summary())
		stored, err := countStored(ctx, s.DatabaseURL, hp.Last())
		return errors.Join(err, r.Err(), judge(
			own(r),
			target{r.Errors+r.Lost == 0, fmt.Sprintf("no errors (%d), nothing lost (%d)", r.Errors, r.Lost)},
			target{stored == r.Robots, fmt.Sprintf("the database has each robot's last acknowledged HP (%d of %d)", stored, r.Robots)},
		))
	})
}

// countStored counts the players whose HP in the database is as given.
func countStored(ctx context.Context, url string, hp map[string]int32) (n int, err error) {
	conn, err := pgx.Connect(ctx, url)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, conn.Close(ctx)) }()
	err = conn.QueryRow(ctx, `
		SELECT count(*) FROM jsonb_each_text($1) AS told
		JOIN lamina.players ON name = told.key JOIN game.profiles ON player_id = id
		WHERE hp = told.value::int`, hp).Scan(&n)
	return n, err
}
