package loadtest

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/lamina-mmo/lamina/client"
	"github.com/lamina-mmo/lamina/internal/base/version"
	"github.com/lamina-mmo/lamina/packets/pb"
)

// atOnce is how many robots log in or out at once: enough to share commits, and
// few enough for a listener's backlog.
const atOnce = 128

// probe fails on an address where no server answers, so that a typo gives one
// line and not thousands of errors.
func (r *run) probe(ctx context.Context) error {
	for _, addr := range r.Addrs {
		for i := range max(len(r.Sources), 1) {
			options := r.clientOptions(i)
			c, err := client.Dial(ctx, addr, options)
			if err != nil && options.Source.IsValid() {
				return fmt.Errorf("from the source address %v: %w", options.Source, err)
			} else if err != nil {
				return err
			}
			c.Close()
		}
	}
	for _, admin := range r.Admins {
		if s := r.scrape(ctx, admin); s.err != nil {
			return s.err
		}
	}
	return nil
}

// clientOptions are for a server's nth robot, so that each server sees every source.
func (r *run) clientOptions(nth int) client.Options {
	options := client.Options{Version: version.Newest, Timeout: r.Patience, TLS: r.TLS, KeepRepeatedWhispers: true}
	if len(r.Sources) > 0 {
		options.Source = r.Sources[nth%len(r.Sources)]
	}
	return options
}

// newPrefix has 50 random bits, to keep names apart from those of every other run.
func newPrefix() string { return "R" + rand.Text()[:10] }

func newLogin(name string) *pb.CLGS_LOGIN_REQ {
	return &pb.CLGS_LOGIN_REQ{Name: name, DeviceKey: rand.Text() + rand.Text(), Create: true}
}

// logIn returns the robots that got in.
func (r *run) logIn(ctx context.Context) []*Robot {
	prefix := newPrefix()
	robots := make([]*Robot, r.Robots)
	r.each(ctx, "login", len(robots), func(ctx context.Context, i int) error {
		robot := &Robot{Name: prefix + strconv.Itoa(i), Addr: r.Addrs[i%len(r.Addrs)], run: r, tally: r.tally}
		var err error
		if robot.Client, err = client.Dial(ctx, robot.Addr, r.trial.equip(robot, r.clientOptions(i/len(r.Addrs)))); err != nil {
			return err
		}
		ack, err := robot.Client.Login(ctx, newLogin(robot.Name))
		if err != nil {
			robot.Client.Close()
			return err
		}
		robot.Player, robots[i] = ack.PlayerId, robot
		return nil
	})
	robots = slices.DeleteFunc(robots, func(robot *Robot) bool { return robot == nil })
	for i, robot := range robots {
		robot.Index = i
	}
	return robots
}

// logOut closes every robot, counts what their clients put up with, and returns
// the numbers of reconnects and moves.
func (r *run) logOut(ctx context.Context) (reconnects, moves int) {
	r.each(ctx, "logout", len(r.robots), func(ctx context.Context, i int) error {
		return r.robots[i].Client.Logout(ctx)
	})
	for _, robot := range r.robots {
		robot.Client.Close()
		stats := robot.Client.Stats()
		reconnects += stats.Reconnects
		moves += stats.Moves
		for range stats.StrayAnswers {
			r.tally.fail("connection", codeRepeated, robot.Name+" got an answer to no open request")
		}
		for range stats.StrayPushes {
			r.tally.fail("connection", codeRepeated, robot.Name+" got a numbered push twice")
		}
	}
	return reconnects, moves
}

// each runs step for n robots, a batch at a time, and counts its failures. It
// starts no more after one has timed out: waiting for every batch in turn on a
// server that is stuck would take many minutes.
func (r *run) each(ctx context.Context, operation string, n int, step func(ctx context.Context, i int) error) {
	r.progress.begin(operation, int64(n))
	var (
		group    errgroup.Group
		finished atomic.Int64
		stuck    atomic.Bool
	)
	group.SetLimit(atOnce)
	for i := 0; i < n && !stuck.Load() && ctx.Err() == nil; i++ {
		group.Go(func() error {
			patient, cancel := context.WithTimeout(ctx, r.Patience)
			defer cancel()
			if err := step(patient, i); err != nil && ctx.Err() == nil {
				r.tally.fail(operation, codeOf(err), fmt.Sprintf("robot %d: %v", i, err))
				if errors.Is(err, context.DeadlineExceeded) {
					stuck.Store(true)
				}
			}
			r.progress.set(finished.Add(1))
			return nil
		})
	}
	_ = group.Wait() // the steps return nil
}
