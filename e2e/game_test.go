package e2e

import (
	"math"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	gamepb "github.com/lamina-mmo/lamina/game/pb"
	ct "github.com/lamina-mmo/lamina/internal/testkit/clustertest"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

func items(item string, count int64) *gamepb.Goods {
	return &gamepb.Goods{Items: []*gamepb.Stack{{Item: item, Count: count}}}
}

func gold(amount int64) *gamepb.Goods { return &gamepb.Goods{Gold: amount} }

func offer(to string, give, get *gamepb.Goods) *gamepb.CLGS_TRADE_OFFER_REQ {
	return &gamepb.CLGS_TRADE_OFFER_REQ{To: to, Give: give, Get: get}
}

func seesTrade(p *ct.Player, state gamepb.TradeState) *gamepb.GSCL_TRADE_NOT {
	return ct.PushWhere(p, func(trade *gamepb.GSCL_TRADE_NOT) bool { return trade.State == state })
}

func TestGame(t *testing.T) {
	t.Parallel()
	c := ct.Start(t, ct.Options{})
	one, two := c.Servers[0], c.Servers[1]
	run := sharing(t)

	run("hit points", func(t *testing.T) {
		p := one.Login(t, "Hero")
		want(t, "hp at first", profile(p).Hp, 100)
		for _, step := range [][2]int32{{-30, 70}, {math.MaxInt32, 1000}, {math.MaxInt32, 1000}, {math.MinInt32, 0}, {math.MinInt32, 0}, {7, 7}} {
			want(t, "hp", ct.Call(p, &gamepb.CLGS_UPDATE_HP_REQ{Delta: step[0]}).Hp, step[1])
		}
		want(t, "hp on the other server", profile(two.Login(t, "Hero")).Hp, 7)
	})

	run("gifts", func(t *testing.T) {
		giver, taker := one.Login(t, "Giver"), two.Login(t, "Taker")
		want(t, "the giver's gold", ct.Call(giver, gift("TAKER", 100)).Gold, 900)
		want(t, "the gold that the taker is told of", ct.Push[gamepb.GSCL_INVENTORY_NOT](taker).Goods.Gold, 1100)
		ct.Call(taker, &pb.CLGS_LOGOUT_REQ{})
		taker.Closed(packets.LoggedOut)
		want(t, "the giver's gold", ct.Call(giver, gift("Taker", 900)).Gold, 0)
		want(t, "the gold of one who was offline", profile(one.Login(t, "Taker")).Gold, 2000)
	})

	run("bad amounts", func(t *testing.T) {
		p := one.Login(t, "Cheat")
		two.Login(t, "Mark")
		for _, n := range []int64{0, -1, math.MinInt64} {
			ct.Refused(p, packets.BadRequest, gift("Mark", n))
		}
		for _, n := range []int64{0, -1, math.MinInt64, math.MaxInt64} {
			ct.Refused(p, packets.BadRequest, buy("potion", n))
			ct.Refused(p, packets.BadRequest, &gamepb.CLGS_SELL_REQ{Item: "potion", Count: n})
			ct.Refused(p, packets.BadRequest, offer("Mark", gold(n), nil))
			ct.Refused(p, packets.BadRequest, offer("Mark", gold(1), items("sword", n)))
		}
		ct.Refused(p, "NOT_ENOUGH_GOLD", gift("Mark", 1001))
		ct.Refused(p, "NOT_ENOUGH_GOLD", gift("Mark", math.MaxInt64))
		ct.Refused(p, packets.BadRequest, gift("CHEAT", 1))
		ct.Refused(p, packets.BadRequest, offer("Cheat", gold(1), nil))
		ct.Refused(p, packets.NotFound, gift("Nobody", 1))
		ct.Refused(p, packets.NotFound, buy("gold", 1))
		ct.Refused(p, packets.NotFound, offer("Mark", gold(1), items(`a "b", (c) {d} \`, 1)))
		ct.Refused(p, "NOT_ENOUGH_ITEMS", offer("Mark", items("sword", 1), nil))
		want(t, "gold", profile(p).Gold, 1000)
	})

	run("text that the database cannot hold", func(t *testing.T) {
		p := one.Login(t, "Nul")
		ct.Refused(p, packets.NotFound, buy("po\x00tion", 1))
		ct.Refused(p, packets.BadRequest, offer("Mark", gold(1), items("po\x00tion", 1)))
		want(t, "gold", ct.Call(p, buy("potion", 1)).Gold, 980)
	})

	run("overtaking", func(t *testing.T) {
		p, sale := one.Login(t, "Shopper"), &gamepb.CLGS_SELL_REQ{Item: "crown", Count: 1}
		want(t, "the cheapest ware", ct.Call(p, &gamepb.CLGS_SHOP_REQ{}).Wares[0].Item, "potion")
		ct.Call(p, buy("crown", 1))
		seq := p.Send(sale, buy("sword", 1))
		want(t, "gold after the sale", answer(t, p, seq-1, sale).Gold, 1000)
		want(t, "gold after the purchase", answer(t, p, seq, buy("sword", 1)).Gold, 400)
		ct.Refused(p, "NOT_ENOUGH_ITEMS", sale)
	})

	run("rapid clicks", func(t *testing.T) {
		p, click := one.Login(t, "Clicker"), buy("sword", 1)
		first := p.Seq + 1
		for range 100 {
			p.Send(click)
		}
		want(t, "swords", answer(t, p, first, click).Count, 1)
		for seq := first + 1; seq <= p.Seq; seq++ {
			want(t, "a later click", outcome(ct.Answer(p, seq, click)), "NOT_ENOUGH_GOLD")
		}
		want(t, "gold", profile(p).Gold, 400)
	})

	run("trade", func(t *testing.T) {
		seller, buyer := one.Login(t, "Seller"), two.Login(t, "Buyer")
		ct.Call(seller, buy("sword", 1))
		confirm := &gamepb.CLGS_TRADE_CONFIRM_REQ{TradeId: ct.Call(seller, offer("Buyer", items("sword", 1), gold(450))).TradeId}
		want(t, "the price shown", seesTrade(buyer, gamepb.TradeState_OPEN).Give.Gold, 450)
		ct.Refused(one.Login(t, "Meddler"), packets.NotFound, confirm)
		want(t, "done after one side", ct.Call(buyer, confirm).Done, false)
		want(t, "done after that side again", ct.Call(buyer, confirm).Done, false)
		want(t, "done after both", ct.Call(seller, confirm).Done, true)
		seesTrade(buyer, gamepb.TradeState_DONE)
		has := ct.Push[gamepb.GSCL_INVENTORY_NOT](buyer).Goods
		want(t, "the buyer has the sword and the change", proto.Equal(has, &gamepb.Goods{Gold: 550, Items: items("sword", 1).Items}), true)
		want(t, "the seller's gold", profile(seller).Gold, 850)
		ct.Refused(seller, packets.NotFound, confirm)
	})

	run("a trade whose goods are gone moves nothing", func(t *testing.T) {
		maker, taker := one.Login(t, "Maker"), two.Login(t, "Partner")
		ct.Call(maker, buy("shield", 1))
		give := items("shield", 1)
		give.Gold = 50
		id := ct.Call(maker, offer("Partner", give, gold(400))).TradeId
		ct.Call(maker, &gamepb.CLGS_TRADE_CONFIRM_REQ{TradeId: id})
		ct.Call(maker, &gamepb.CLGS_SELL_REQ{Item: "shield", Count: 1})
		taker = one.Login(t, taker.Name)
		want(t, "the trade shown at login", seesTrade(taker, gamepb.TradeState_OPEN).TradeId, id)
		ct.Refused(taker, "PARTNER_CANNOT_PAY", &gamepb.CLGS_TRADE_CONFIRM_REQ{TradeId: id})
		want(t, "the taker's gold", profile(taker).Gold, 1000)
		ct.Call(taker, &gamepb.CLGS_TRADE_CANCEL_REQ{TradeId: id})
		seesTrade(maker, gamepb.TradeState_CANCELLED)
	})

	run("ledger", func(t *testing.T) {
		p, db := one.Login(t, "Forger"), c.DB(t)
		for _, sql := range []string{`UPDATE game.ledger SET count = 1`, `DELETE FROM game.ledger`} {
			if _, err := db.Exec(t.Context(), sql); err == nil || !strings.Contains(err.Error(), "append-only") {
				t.Errorf("%s gave %v", sql, err)
			}
		}
		want(t, "findings", c.Int(t, `SELECT count(*) FROM game.audit()`), 0)
		c.Exec(t, `UPDATE game.holdings SET count = count + 5 WHERE player_id = $1`, p.ID)
		want(t, "the surplus found", c.Int(t, `SELECT held - recorded FROM game.audit() WHERE player_id = $1`, p.ID), 5)
	})
}
