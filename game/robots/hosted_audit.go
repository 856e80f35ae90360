package robots

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/lamina-mmo/lamina/client"
	"github.com/lamina-mmo/lamina/client/world"
	gamepb "github.com/lamina-mmo/lamina/game/pb"
	"github.com/lamina-mmo/lamina/loadtest/rover"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

const (
	pearlGold  = 5
	auditPause = 100 * time.Millisecond
)

func wrongView(format string, args ...any) error {
	return packets.Errorf("WRONG_VIEW", format, args...)
}

func waypointName(input uint32) string { return strconv.FormatUint(uint64(input), 10) }

// pass goes through a gate that was reached in the given term. A change of host may lose
// the last steps, which is the one fair cause of a refusal.
func (i *islander) pass(ctx context.Context, gate string, term uint32) error {
	err := i.guest.Gate(ctx, gate)
	if err != nil && i.guest.Status().Term != term {
		return nil
	}
	if zone := i.guest.Zone().Zone; err == nil && zone != gate {
		return wrongView("the gate to the %s led to the %s", gate, zone)
	}
	return err
}

// restarted gives up the waypoints of the view before, which no snapshot can show now.
func (i *islander) restarted(*pb.GSCL_ZONE_NOT) {
	i.mu.Lock()
	defer i.mu.Unlock()
	for _, input := range i.unshown {
		i.Excuse("input", waypointName(input))
	}
	i.unshown = nil
}

func (i *islander) shown(s world.Snapshot) {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.guest == nil {
		return
	}
	switch status := i.guest.Status(); {
	case status.Direct:
		i.all.direct.Add(1)
	case status.Host != 0:
		i.all.relayed.Add(1)
	default:
		i.all.served.Add(1)
	}
	if s.Corrected {
		i.Fail("view", packets.Errorf("CORRECTED", "the host has refused a step"))
	}
	for len(i.unshown) > 0 && i.unshown[0] <= s.Input {
		i.Arrived("input", waypointName(i.unshown[0]))
		i.unshown = i.unshown[1:]
	}
}

// An outlook is what one robot has of its map.
type outlook struct {
	player   int64
	room     string
	at       rover.Point // where it has walked to
	sight    float64
	entities []world.Entity
}

func (i *islander) look() outlook {
	x, y := i.guest.Position()
	zone := i.guest.Zone()
	return outlook{int64(zone.Avatar), i.guest.Room().ID(), rover.Point{X: x, Y: y}, zone.Sight, i.guest.Entities()}
}

// check holds one robot's view against where all the robots are. It passes over other players.
func (s outlook) check(truth map[int64]outlook) error {
	shown := map[int64]bool{}
	for _, e := range s.entities {
		other, robot := truth[e.Owner]
		switch at := (rover.Point{X: e.X, Y: e.Y}); {
		case e.Class != "avatar" || !robot:
			continue
		case shown[e.Owner]:
			return wrongView("player %d has two avatars in room %s", e.Owner, s.room)
		case other.room != s.room:
			return wrongView("player %d is in room %s, and has an avatar in %s", e.Owner, other.room, s.room)
		case other.at != at:
			return wrongView("player %d is at %v, and is shown at %v", e.Owner, other.at, at)
		}
		shown[e.Owner] = true
	}
	for player, other := range truth {
		if !shown[player] && other.room == s.room && other.at.Distance(s.at) < s.sight {
			return wrongView("player %d has no avatar in room %s", player, s.room)
		}
	}
	return nil
}

// audit checks every view and purse, now that the robots stand still.
func (a *archipelago) audit(ctx context.Context) map[string]float64 {
	entered := slices.DeleteFunc(slices.Clone(a.islanders), func(i *islander) bool {
		i.mu.Lock()
		defer i.mu.Unlock()
		return i.guest == nil
	})
	figures := map[string]float64{
		"snapshots_direct": float64(a.direct.Load()), "snapshots_relayed": float64(a.relayed.Load()), "snapshots_by_server": float64(a.served.Load()),
		"views_right": float64(auditViews(ctx, entered)),
	}
	for _, i := range entered {
		gathered, paid, err := i.auditPay(ctx)
		if err != nil {
			i.Fail("pay", err)
		}
		figures["pearls_gathered"] += gathered
		figures["pearls_paid"] += paid
	}
	return figures
}

// auditViews gives each view until ctx ends to be right, as a map may be changing hosts. It returns how many were.
func auditViews(ctx context.Context, all []*islander) (right int) {
	for open := slices.Clone(all); len(open) > 0; time.Sleep(auditPause) {
		truth, last := map[int64]outlook{}, ctx.Err() != nil
		for _, i := range all {
			s := i.look()
			truth[s.player] = s
		}
		open = slices.DeleteFunc(open, func(i *islander) bool {
			err := i.look().check(truth)
			if !i.guest.Status().Live || i.guest.Err() != nil {
				err = wrongView("it has no view; its guest's error is %v", i.guest.Err())
			}
			if err == nil {
				right++
			} else if last {
				i.Fail("view", err)
			}
			return err == nil || last
		})
	}
	return right
}

// auditPay fails if the robot was paid for more pearls than its avatar has carried through gates
// and changes of host. It may be paid for fewer, as the server rations them.
func (i *islander) auditPay(ctx context.Context) (gathered, paid float64, err error) {
	gold, err := i.purse(ctx)
	if err != nil {
		return 0, 0, err
	}
	for paid = float64(gold-i.gold) / pearlGold; ctx.Err() == nil; time.Sleep(auditPause) {
		avatar, _ := i.guest.Entity(i.guest.Zone().Avatar)
		if gathered = avatar.Number("pearls"); gathered >= paid {
			return gathered, paid, nil
		}
	}
	return gathered, paid, packets.Errorf("OVERPAID", "it was paid for %v pearls, and its avatar has %v", paid, gathered)
}

func (i *islander) purse(ctx context.Context) (int64, error) {
	ack, err := client.Call(ctx, i.Client, &gamepb.CLGS_INVENTORY_REQ{})
	return ack.GetGoods().GetGold(), err
}
