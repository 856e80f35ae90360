package robots

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/lamina-mmo/lamina/client"
	"github.com/lamina-mmo/lamina/client/world"
	gamepb "github.com/lamina-mmo/lamina/game/pb"
	"github.com/lamina-mmo/lamina/loadtest"
	"github.com/lamina-mmo/lamina/packets"
)

// auditors is how many robots read their inventories at once.
const auditors = 128

// World returns the scenario "world", in which the robots of [loadtest.World] also strike
// monsters and take their loot. It serves one run.
func World(options loadtest.WorldOptions) loadtest.Scenario {
	h := &hunt{goods: map[*loadtest.Robot]map[string]int64{}, taken: map[uint64]bool{}}
	options.Reach, options.Kills = h.reach, h.kills.Load
	s := loadtest.World(options)
	s.Prepare, s.Audit = h.prepare, h.audit
	return s
}

// A hunt is what the robots of one run have killed and taken.
type hunt struct {
	kills atomic.Int64

	mu    sync.Mutex
	goods map[*loadtest.Robot]map[string]int64 // what each inventory should hold
	taken map[uint64]bool                      // the ids of the loot that was acknowledged
}

func (h *hunt) prepare(ctx context.Context, r *loadtest.Robot) error {
	goods, err := inventory(ctx, r)
	h.mu.Lock()
	defer h.mu.Unlock()
	if err == nil {
		h.goods[r] = goods
	}
	return err
}

func (h *hunt) reach(r *loadtest.Robot, target world.Entity, due time.Time) {
	switch target.Class {
	case "monster":
		loadtest.Request(r, "attack", due, &gamepb.CLGS_ATTACK_REQ{Target: target.ID}, func(ack *gamepb.GSCL_ATTACK_ACK, err error) error {
			if err == nil && ack.Killed {
				h.kills.Add(1)
			}
			return expect(err, races...)
		})
	case "loot":
		loadtest.Request(r, "pickup", due, &gamepb.CLGS_PICKUP_REQ{Loot: target.ID}, func(ack *gamepb.GSCL_PICKUP_ACK, err error) error {
			if err != nil {
				return expect(err, races...)
			}
			h.mu.Lock()
			defer h.mu.Unlock()
			if goods := h.goods[r]; goods != nil { // It is nil if prepare has failed.
				goods[ack.Item] += ack.Count
			}
			if h.taken[target.ID] {
				return fmt.Errorf("loot %d was given twice", target.ID)
			}
			h.taken[target.ID] = true
			return nil
		})
	}
}

// races are the refusals that a robot can earn by acting on a view that is a moment old.
var races = []string{packets.NotFound, "TOO_FAR", "COOLDOWN"}

// expect marks a refusal with one of the codes as the right answer.
func expect(err error, codes ...string) error {
	if slices.Contains(codes, packets.CodeOf(err)) {
		return loadtest.ErrExpected
	}
	return nil
}

// audit checks that each inventory has grown by exactly the loot that was acknowledged.
func (h *hunt) audit(ctx context.Context) map[string]float64 {
	var group errgroup.Group
	group.SetLimit(auditors)
	for r := range h.goods { // Only prepare adds to this map.
		group.Go(func() error {
			goods, err := inventory(ctx, r)
			h.mu.Lock()
			defer h.mu.Unlock()
			if err == nil && !maps.Equal(goods, h.goods[r]) {
				err = packets.Errorf("WRONG_ANSWER", "it has %v, and its loot adds up to %v", goods, h.goods[r])
			}
			if err != nil {
				r.Fail("inventory", err)
			}
			return nil
		})
	}
	_ = group.Wait() // The checks return nil.
	return nil
}

// inventory returns how much a robot has of each item, and of "gold".
func inventory(ctx context.Context, r *loadtest.Robot) (map[string]int64, error) {
	ack, err := client.Call(ctx, r.Client, &gamepb.CLGS_INVENTORY_REQ{})
	goods := map[string]int64{"gold": ack.GetGoods().GetGold()}
	for _, stack := range ack.GetGoods().GetItems() {
		goods[stack.Item] = stack.Count
	}
	return goods, err
}
