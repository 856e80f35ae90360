package robots

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"github.com/lamina-mmo/lamina/client"
	gamepb "github.com/lamina-mmo/lamina/game/pb"
	"github.com/lamina-mmo/lamina/loadtest"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

const (
	retryPause = 500 * time.Millisecond
	// A run that lasts for bossTime must kill a boss. Otherwise it has checked no loot.
	bossTime = 40 * time.Second
)

// audit has every robot leave its crypt and its party. Then each waits until its crypts have closed, and counts its gold.
func (e *expedition) audit(ctx context.Context) map[string]float64 {
	played := time.Since(e.began)
	everyRobot := func(operation string, step func(context.Context, *delver) error) {
		var group errgroup.Group
		group.SetLimit(auditors)
		for _, d := range e.delvers { // Only prepare adds to this map.
			group.Go(func() error {
				if err := persist(ctx, func() error { return step(ctx, d) }); err != nil {
					d.Fail(operation, err)
				}
				return nil
			})
		}
		_ = group.Wait() // The steps return nil.
	}
	everyRobot("audit", e.withdraw)
	everyRobot("audit", e.checkClosed)
	everyRobot("inventory", e.checkGold)

	e.mu.Lock()
	defer e.mu.Unlock()
	bosses := map[uint64]int64{}
	for _, d := range e.delvers {
		maps.Copy(bosses, d.prizes)
	}
	if len(bosses) == 0 && played >= bossTime && len(e.robots) > 0 {
		e.robots[0].Fail("audit", packets.Errorf("NO_BOSS_KILLED", "no boss was killed in %v, so no loot was checked", played.Round(time.Second)))
	}
	return map[string]float64{"instances": float64(len(e.owners)), "most_instances_at_once": float64(e.mostOpen), "bosses_killed": float64(len(bosses))}
}

// persist tries a step until it succeeds or ctx ends, and returns its last error.
func persist(ctx context.Context, step func() error) error {
	for {
		err := step()
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(retryPause):
		}
	}
}

// withdraw takes the robot to the meadow, by way of leaving its party: a crypt does not admit it again after that.
func (e *expedition) withdraw(ctx context.Context, d *delver) error {
	if _, err := client.Call(ctx, d.Client, &pb.CLGS_PARTY_LEAVE_REQ{}); err != nil && packets.CodeOf(err) != "NOT_IN_PARTY" {
		return err
	}
	if _, err := client.Call(ctx, d.Client, &pb.CLGS_WORLD_EXIT_REQ{}); err != nil || len(d.leader.party) == 1 {
		return err
	}
	done := make(chan error, 1)
	client.Go(d.Client, &pb.CLGS_WORLD_ENTER_REQ{Meshes: true}, func(_ *pb.GSCL_WORLD_ENTER_ACK, err error) { done <- err })
	select {
	case err := <-done:
		e.mu.Lock()
		defer e.mu.Unlock()
		if err == nil && d.instance != "" { // Its server may not have heard yet that it has left.
			return packets.Errorf("UNINVITED", "its saved position has taken it back into %s, without a party", d.instance)
		}
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// checkClosed asks to enter each of the robot's crypts. One that is open refuses it with FORBIDDEN.
func (e *expedition) checkClosed(ctx context.Context, d *delver) error {
	e.mu.Lock()
	visited := slices.Collect(maps.Keys(d.visited))
	e.mu.Unlock()
	if len(d.leader.party) == 1 {
		return nil // A robot that plays alone is still admitted.
	}
	for _, instance := range visited {
		if _, err := client.Call(ctx, d.Client, &gamepb.CLGS_DUNGEON_REQ{Instance: instance}); packets.CodeOf(err) != packets.NotFound {
			return packets.Errorf("LEFT_OPEN", "%s has not closed, and answers: %v", instance, err)
		}
	}
	return nil
}

// checkGold wants each prize that the robot was told of. It may have more only if a fault has cost it that push.
func (e *expedition) checkGold(ctx context.Context, d *delver) error {
	goods, err := inventory(ctx, d.Robot)
	if err != nil {
		return err
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	promised := d.gold
	for _, gold := range d.prizes {
		promised += gold
	}
	if has := goods["gold"]; has < promised || has > promised && !e.faulted() {
		return packets.Errorf("WRONG_ANSWER", "it has %d gold, and its prizes add up to %d", has, promised)
	}
	return nil
}

// faulted reports whether a robot has lost a connection, or has had no clear answer to a blow.
func (e *expedition) faulted() bool {
	return slices.ContainsFunc(e.robots, func(r *loadtest.Robot) bool {
		return r.Client.Stats().Reconnects > 0 || r.Count("attack", loadtest.Doubtful) > 0
	})
}

// A payment is a line of game.boss_prizes.
type payment struct{ Boss, Player int64 }

// invariants holds the prizes in the database against those that the robots were told of.
func (e *expedition) invariants(ctx context.Context, db *pgx.Conn, _ []*loadtest.Robot) error {
	return persist(ctx, func() error {
		rows, _ := db.Query(ctx, `SELECT boss, player_id FROM game.boss_prizes`)
		stored, err := pgx.CollectRows(rows, pgx.RowToStructByPos[payment])
		if err != nil {
			return err
		}
		paid, errs := map[payment]int{}, []error(nil)
		for _, p := range stored {
			if paid[p]++; paid[p] == 2 {
				errs = append(errs, fmt.Errorf("player %d was paid twice for boss %d", p.Player, p.Boss))
			}
		}
		e.mu.Lock()
		for _, d := range e.delvers {
			for boss := range d.prizes {
				if paid[payment{int64(boss), d.Player}] == 0 {
					errs = append(errs, fmt.Errorf("%s was not paid for boss %d", d.Name, boss))
				}
			}
		}
		e.mu.Unlock()
		var faults int
		if err := db.QueryRow(ctx, `SELECT count(*) FROM game.audit()`).Scan(&faults); err != nil || faults > 0 {
			errs = append(errs, errors.Join(fmt.Errorf("game.audit() finds %d faults", faults), err))
		}
		return some(errs)
	})
}
