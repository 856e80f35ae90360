package game_test

import (
	"testing"
	"time"

	"github.com/lamina-mmo/lamina/game"
	"github.com/lamina-mmo/lamina/game/pb"
	"github.com/lamina-mmo/lamina/gametest"
	"github.com/lamina-mmo/lamina/packets"
	lamina "github.com/lamina-mmo/lamina/packets/pb"
)

func TestMain(m *testing.M) { gametest.Main(m, game.New()) }

func gold(p *gametest.Player) int64 { return gametest.Call(p, &pb.CLGS_PROFILE_REQ{}).Gold }

func TestGoldReachesAnotherPlayer(t *testing.T) {
	t.Parallel()
	s := gametest.NewServer(t)
	ann, bob := s.Login("Ann"), s.Login("Bob")
	before := gold(bob)

	gametest.Refused(ann, packets.NotFound, &pb.CLGS_SEND_GOLD_REQ{To: "Nobody", Amount: 30})
	gametest.Call(ann, &pb.CLGS_SEND_GOLD_REQ{To: "Bob", Amount: 30})
	if got := gametest.Push[pb.GSCL_INVENTORY_NOT](bob).Goods.Gold; got != before+30 {
		t.Errorf("Bob has %d gold, and had %d", got, before)
	}
}

func TestAFlagRaisesTheWelcome(t *testing.T) {
	t.Parallel()
	s := gametest.NewServer(t)
	plain := gold(s.Login("Ann"))
	s.SetFlag("gold_rate", 2)
	if got := gold(s.Login("Bob")); got != 2*plain {
		t.Errorf("Bob starts with %d gold, and Ann with %d", got, plain)
	}
}

func TestATradeExpires(t *testing.T) {
	t.Parallel()
	s := gametest.NewServer(t)
	ann, bob := s.Login("Ann"), s.Login("Bob")
	offer := gametest.Call(ann, &pb.CLGS_TRADE_OFFER_REQ{To: "Bob", Give: &pb.Goods{Gold: 5}})
	s.Exec("UPDATE game.trades SET expires = now() - interval '1 second'")
	gametest.Refused(bob, packets.NotFound, &pb.CLGS_TRADE_CONFIRM_REQ{TradeId: offer.TradeId})
}

func TestNeighboursHearWhatIsSaid(t *testing.T) {
	t.Parallel()
	s := gametest.NewServer(t)
	ann, bob := s.Login("Ann"), s.Login("Bob")
	gametest.Call(ann, &lamina.CLGS_WORLD_ENTER_REQ{})
	gametest.Call(bob, &lamina.CLGS_WORLD_ENTER_REQ{})
	s.Advance(72 * time.Hour)
	gametest.Call(ann, &pb.CLGS_SAY_REQ{Text: "still here"})
	if said := gametest.Push[pb.GSCL_SAY_NOT](bob); said.From != "Ann" {
		t.Errorf("Bob heard %v", said)
	}
}

func TestQuickMatchFillsOneArena(t *testing.T) {
	t.Parallel()
	s := gametest.NewServer(t)
	first := gametest.Call(s.Login("Ann"), &lamina.CLGS_ROOM_MATCH_REQ{Kind: "arena"}).Room
	second := gametest.Call(s.Login("Bob"), &lamina.CLGS_ROOM_MATCH_REQ{Kind: "arena"}).Room
	if first.Id != second.Id {
		t.Errorf("Ann is in %v, and Bob in %v", first, second)
	}
}

func TestGoldSurvivesACrash(t *testing.T) {
	t.Parallel()
	c := gametest.NewCluster(t)
	ann := c.Servers[0].Login("Ann")
	before := gold(ann)
	c.Servers[1].Eval(`game.grant("Ann", 50, "a test")`)

	c.Servers[0].Kill()
	c.Servers[0].Restart()
	c.Servers[1].Resume(ann)
	if got := gold(ann); got != before+50 {
		t.Errorf("Ann has %d gold, and had %d", got, before)
	}
}
