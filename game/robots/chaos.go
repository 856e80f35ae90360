package robots

import (
	"context"
	"math"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/lamina-mmo/lamina/client"
	"github.com/lamina-mmo/lamina/client/world"
	gamepb "github.com/lamina-mmo/lamina/game/pb"
	"github.com/lamina-mmo/lamina/loadtest"
	"github.com/lamina-mmo/lamina/loadtest/rover"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

const (
	chaosStep = 100 * time.Millisecond
	// blowTurns keeps a robot's blows apart by the game's cooldown.
	blowTurns = 6
	reach     = 2.5
	potion    = "potion"
)

// Chaos returns the scenario "chaos". Robots give gold, shop, trade and form parties,
// while they hunt monsters and take their loot. Its invariants hold their record
// against the ledger.
func Chaos() loadtest.Scenario {
	t := new(town)
	return loadtest.Scenario{Name: "chaos", Interval: chaosStep, Start: t.start, Invariants: t.invariants}
}

// A town is the robots of one run. Turns touch it, and callbacks only what is atomic.
type town struct {
	robots []*loadtest.Robot
	folk   []townsman
	atlas  rover.Atlas
	random *rand.Rand
}

type townsman struct {
	view    atomic.Pointer[world.View] // nil until it has entered
	waiting atomic.Bool                // to enter, or in a gate
	rover   *rover.Rover
	turns   int
}

func (t *town) start(robots []*loadtest.Robot) func(*loadtest.Robot, time.Time) {
	t.robots, t.folk, t.random = robots, make([]townsman, len(robots)), rand.New(rand.NewPCG(1, 2))
	for _, r := range robots {
		client.On(r.Client, func(push *gamepb.GSCL_TRADE_NOT) {
			if push.State == gamepb.TradeState_OPEN && !push.YouConfirmed {
				ask(r, "trade_confirm", time.Now(), &gamepb.CLGS_TRADE_CONFIRM_REQ{TradeId: push.TradeId}, packets.NotFound, noGold, noItems, "PARTNER_CANNOT_PAY")
			}
		})
		client.On(r.Client, func(push *pb.GSCL_PARTY_INVITE_NOT) {
			ask(r, "party_join", time.Now(), &pb.CLGS_PARTY_JOIN_REQ{PartyId: push.PartyId}, packets.NotFound, "ALREADY_IN_PARTY", "PARTY_FULL")
		})
	}
	return func(r *loadtest.Robot, due time.Time) {
		t.hunt(r, due)
		t.deal(r, due)
	}
}

const noGold, noItems = "NOT_ENOUGH_GOLD", "NOT_ENOUGH_ITEMS"

// ask makes a request that the game's rules may turn down with one of the codes.
func ask[A packets.Packet](r *loadtest.Robot, operation string, due time.Time, req packets.Request[A], codes ...string) {
	loadtest.Request(r, operation, due, req, func(_ A, err error) error { return expect(err, codes...) })
}

// deal makes a request in about one turn of six.
func (t *town) deal(r *loadtest.Robot, due time.Time) {
	other := t.robots[(r.Index+1+t.random.IntN(max(1, len(t.robots)-1)))%len(t.robots)]
	count := 1 + t.random.Int64N(3)
	switch card := t.random.IntN(72); {
	case card < 2:
		ask(r, "buy", due, &gamepb.CLGS_BUY_REQ{Item: potion, Count: count}, noGold)
	case card < 4:
		ask(r, "sell", due, &gamepb.CLGS_SELL_REQ{Item: potion, Count: count}, noItems)
	case other == r:
	case card < 9:
		ask(r, "gift", due, &gamepb.CLGS_SEND_GOLD_REQ{To: other.Name, Amount: 1 + t.random.Int64N(50)}, noGold)
	case card < 10:
		ask(r, "trade_offer", due, &gamepb.CLGS_TRADE_OFFER_REQ{
			To: other.Name, Give: &gamepb.Goods{Gold: 1 + t.random.Int64N(30)}, Get: &gamepb.Goods{Items: []*gamepb.Stack{{Item: potion, Count: 1}}},
		}, noGold, "TOO_MANY_TRADES")
	case card < 11:
		ask(r, "party_invite", due, &pb.CLGS_PARTY_INVITE_REQ{Name: other.Name}, "ALREADY_IN_PARTY", "PARTY_FULL")
	case card < 12:
		ask(r, "party_leave", due, &pb.CLGS_PARTY_LEAVE_REQ{}, "NOT_IN_PARTY")
	}
}

// hunt walks towards the nearest monster or loot, and strikes or takes it.
func (t *town) hunt(r *loadtest.Robot, due time.Time) {
	man := &t.folk[r.Index]
	view := man.view.Load()
	switch {
	case man.waiting.Load():
		return
	case view == nil:
		man.await(r, func(ctx context.Context) {
			if view, err := world.Enter(ctx, r.Client, world.Options{}); err == nil {
				man.view.Store(view)
			}
		})
		return
	case man.rover == nil:
		man.rover = rover.New(view, &t.atlas)
		if gates := view.Zone().Gates; r.Index%3 < len(gates) {
			man.rover.Settle(gates[r.Index%3].To)
		}
	}
	if man.turns++; man.turns%blowTurns == 0 {
		man.strike(r, view, due)
	}
	if _, gate := man.rover.Step(chaosStep.Seconds()); gate != "" {
		man.await(r, func(ctx context.Context) { _ = view.Gate(ctx, gate) }) // if it is refused, it strolls on
	}
}

// await keeps the robot standing while it does something that waits, which a turn must not.
func (m *townsman) await(r *loadtest.Robot, do func(context.Context)) {
	m.waiting.Store(true)
	go func() {
		defer m.waiting.Store(false)
		do(r.Client.Context())
	}()
}

func (m *townsman) strike(r *loadtest.Robot, view *world.View, due time.Time) {
	var prey world.Entity
	nearest := math.Inf(1)
	for _, e := range view.Entities() {
		if d := m.rover.Position().Distance(rover.Point{X: e.X, Y: e.Y}); d < nearest && (e.Class == "monster" || e.Class == "loot") {
			prey, nearest = e, d
		}
	}
	switch {
	case prey.Class == "":
	case nearest > reach:
		m.rover.Visit(rover.Point{X: prey.X, Y: prey.Y})
	case prey.Class == "loot":
		ask(r, "pickup", due, &gamepb.CLGS_PICKUP_REQ{Loot: prey.ID}, packets.NotFound, "TOO_FAR", "NOT_IN_WORLD")
	default:
		ask(r, "attack", due, &gamepb.CLGS_ATTACK_REQ{Target: prey.ID}, packets.NotFound, "TOO_FAR", "COOLDOWN", "NOT_IN_WORLD")
	}
}
