package robots

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/lamina-mmo/lamina/client/world"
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

func (i *islander) outlook() rover.Outlook {
	o := rover.OutlookOf(i.guest.View, i.Player, "room "+i.guest.Room().ID())
	if !i.guest.Status().Live || i.guest.Err() != nil {
		o.Err = errors.Join(errors.New("it has no view"), i.guest.Err())
	}
	return o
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
		"views_right": 0,
	}
	// A view may take a while to become right, as its map may be changing hosts.
	for n, err := range rover.AuditViews(ctx, entered, (*islander).outlook) {
		if err == nil {
			figures["views_right"]++
		} else {
			entered[n].Fail("view", wrongView("%v", err))
		}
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

// auditPay fails if the robot was paid for more pearls than its avatar has carried through gates
// and changes of host. It may be paid for fewer, as the server rations them.
func (i *islander) auditPay(ctx context.Context) (gathered, paid float64, err error) {
	goods, err := inventory(ctx, i.Robot)
	if err != nil {
		return 0, 0, err
	}
	for paid = float64(goods["gold"]-i.gold) / pearlGold; ctx.Err() == nil; time.Sleep(auditPause) {
		avatar, _ := i.guest.Entity(i.guest.Zone().Avatar)
		if gathered = avatar.Number("pearls"); gathered >= paid {
			return gathered, paid, nil
		}
	}
	return gathered, paid, packets.Errorf("OVERPAID", "it was paid for %v pearls, and its avatar has %v", paid, gathered)
}
