package loadtest

import (
	"context"
	"time"

	"github.com/lamina-mmo/lamina/client"
)

type turnFunc = func(r *Robot, due time.Time)

// A trial is what befalls the robots while they play. Its methods are called in
// this order, and all but equip from the goroutine that gives out the turns.
type trial interface {
	// equip returns the options for one robot's client.
	equip(*Robot, client.Options) client.Options
	// begin is called as play starts, and returns what to call for each turn.
	begin(ctx context.Context, start time.Time, robots []*Robot, turn turnFunc) turnFunc
	// end is called as play ends, and waits for the trial's goroutines.
	end()
	// excused counts the expected pushes that need not come.
	excused() int64
	// fill adds the trial's findings, once the robots have logged out.
	fill(*Report)
}

// calm is the trial in which nothing happens.
type calm struct{}

func (calm) equip(_ *Robot, options client.Options) client.Options { return options }

func (calm) begin(_ context.Context, _ time.Time, _ []*Robot, turn turnFunc) turnFunc { return turn }

func (calm) end() {}

func (calm) excused() int64 { return 0 }

func (calm) fill(*Report) {}

// pause reports false if ctx ends before the time is up.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}
