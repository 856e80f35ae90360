package loadtest

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/lamina-mmo/lamina/client"
	gamepb "github.com/lamina-mmo/lamina/game/pb"
	"github.com/lamina-mmo/lamina/loadtest/rover"
)

const (
	auditPause = 200 * time.Millisecond
	// hysteresis is how far, in sights, an entity may stay in view.
	hysteresis = 1.1
)

// A whereabouts is where a robot knows its own avatar to be.
type whereabouts struct {
	zone string
	at   rover.Point
}

// audit checks every view and inventory, now that the robots stand still.
func (e *expedition) audit(ctx context.Context) {
	entered := slices.DeleteFunc(slices.Clone(e.walkers), func(w *walker) bool { return w.view == nil })
	e.auditViews(ctx, entered)
	e.run.each(ctx, "inventory", len(entered), func(ctx context.Context, i int) error { return entered[i].auditGoods(ctx) })
}

// auditViews gives each view until the run's patience ends to be right, since the
// last snapshots may be on their way, and monsters go on killing.
func (e *expedition) auditViews(ctx context.Context, all []*walker) {
	open, deadline := slices.Clone(all), time.Now().Add(e.run.Patience)
	for len(open) > 0 && pause(ctx, auditPause) {
		truth, last := make(map[uint64]whereabouts, len(all)), time.Now().After(deadline)
		for _, w := range all {
			zone := w.view.Zone()
			x, y := w.view.Position()
			truth[zone.Avatar] = whereabouts{zone.Zone, rover.Point{X: x, Y: y}}
		}
		open = slices.DeleteFunc(open, func(w *walker) bool {
			err := w.auditView(truth)
			if err == nil {
				e.report.ViewsRight++
			} else if last {
				w.fail(codeWrongView, "%v", err)
			}
			return err == nil || last
		})
	}
}

// auditView passes over the avatars of players who are not this run's robots.
func (w *walker) auditView(truth map[uint64]whereabouts) error {
	zone, shown := w.view.Zone(), map[uint64]rover.Point{}
	for _, e := range w.view.Entities() {
		shown[e.ID] = placeOf(e)
	}
	own := truth[zone.Avatar]
	for id, other := range truth {
		at, visible := shown[id]
		switch distance := own.at.Distance(other.at); {
		case !visible && other.zone == own.zone && distance < zone.Sight:
			return fmt.Errorf("avatar %d is missing, %.1f units away", id, distance)
		case visible && (other.zone != own.zone || distance > zone.Sight*hysteresis):
			return fmt.Errorf("avatar %d, at %v, is in the view from %v", id, other, own)
		case visible && at != other.at:
			return fmt.Errorf("avatar %d is at %v, and is shown at %v", id, other.at, at)
		}
	}
	return nil
}

func (w *walker) auditGoods(ctx context.Context) error {
	goods, err := w.inventory(ctx)
	w.lock.Lock()
	defer w.lock.Unlock()
	if err == nil && !maps.Equal(goods, w.goods) {
		w.tally.fail("inventory", codeWrong, fmt.Sprintf("%s has %v, and its loot adds up to %v", w.Name, goods, w.goods))
	}
	return err
}

func (w *walker) inventory(ctx context.Context) (map[string]int64, error) {
	ack, err := client.Call(ctx, w.Client, &gamepb.CLGS_INVENTORY_REQ{})
	if err != nil {
		return nil, err
	}
	goods := map[string]int64{"gold": ack.Goods.GetGold()}
	for _, stack := range ack.Goods.GetItems() {
		goods[stack.Item] = stack.Count
	}
	return goods, nil
}
