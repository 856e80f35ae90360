package loadtest

import (
	"context"
	"time"

	"github.com/lamina-mmo/lamina/client"
)

type turnFunc = func(r *Robot, due time.Time)

// A trial is what a built-in scenario does besides the robots' turns, such as cutting their
// connections. Its methods are called in this order, and all but equip from the goroutine
// that gives out the turns.
type trial interface {
	// equip returns the options for one robot's client.
	equip(*Robot, client.Options) client.Options
	// prepare is called once the robots have logged in, and is not timed.
	prepare(context.Context)
	// begin is called as play starts, and returns what to call for each turn. Its ctx ends with play.
	begin(ctx context.Context, start time.Time, turn turnFunc) turnFunc
	// end is called as play ends, once the goroutines in the run's background have returned.
	end()
	// excuses reports whether the trial is why a push has not come. Such a push is not lost.
	excuses(missedPush) bool
	// audit is called once nothing more is on its way, before the robots log out.
	audit(context.Context)
	// fill adds the trial's findings, once the robots have logged out.
	fill(report *Report, excused []missedPush)
}

// noTrial does nothing. A trial embeds it for the methods that it does not need.
type noTrial struct{}

func (noTrial) equip(_ *Robot, options client.Options) client.Options        { return options }
func (noTrial) prepare(context.Context)                                      {}
func (noTrial) begin(_ context.Context, _ time.Time, turn turnFunc) turnFunc { return turn }
func (noTrial) end()                                                         {}
func (noTrial) excuses(missedPush) bool                                      { return false }
func (noTrial) audit(context.Context)                                        {}
func (noTrial) fill(*Report, []missedPush)                                   {}

// A missedPush is one that a robot still expects.
type missedPush struct {
	robot *Robot
	expectation
}

// excused returns the pushes that have not come, and need not come.
func (r *run) excused() (pushes []missedPush) {
	for _, robot := range r.robots {
		for _, e := range robot.open() {
			if push := (missedPush{robot, e}); r.trial.excuses(push) {
				pushes = append(pushes, push)
			}
		}
	}
	return pushes
}
