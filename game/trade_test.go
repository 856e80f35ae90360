package game_test

import (
	"errors"
	"testing"
	"time"

	"github.com/lamina-mmo/lamina/game/pb"
	"github.com/lamina-mmo/lamina/gametest"
	"github.com/lamina-mmo/lamina/packets"
	lamina "github.com/lamina-mmo/lamina/packets/pb"
)

func offerTo(name string) *pb.CLGS_TRADE_OFFER_REQ {
	return &pb.CLGS_TRADE_OFFER_REQ{To: name, Give: &pb.Goods{Gold: 1}}
}

func TestOffersDoNotReachAPlayerWhoBlocksTheirMaker(t *testing.T) {
	t.Parallel()
	s := gametest.NewServer(t)
	ann, bob, eve := s.Login("Ann"), s.Login("Bob"), s.Login("Eve")
	gametest.Call(ann, &lamina.CLGS_BLOCK_REQ{Name: "Eve"})
	gametest.Call(eve, &pb.CLGS_TRADE_CONFIRM_REQ{TradeId: gametest.Call(eve, offerTo("Ann")).TradeId})
	gametest.Call(eve, &pb.CLGS_TRADE_CANCEL_REQ{TradeId: gametest.Call(eve, offerTo("Ann")).TradeId})
	gametest.Call(bob, offerTo("Ann"))
	for _, p := range []*gametest.Player{ann, s.Login("Ann")} {
		if first := gametest.Push[pb.GSCL_TRADE_NOT](p); first.Partner != "Bob" {
			t.Errorf("Ann was first shown {%v}", first)
		}
	}
}

func TestOffersAreLimitedAcrossLogins(t *testing.T) {
	t.Parallel()
	s := gametest.NewServer(t, "limits.database_time=0s")
	eve := s.Login("Eve")
	s.Login("Ann")
	for range 100 {
		gametest.Call(eve, &pb.CLGS_TRADE_CANCEL_REQ{TradeId: gametest.Call(eve, offerTo("Ann")).TradeId})
	}
	gametest.Refused(s.Login("Eve"), packets.RateLimited, offerTo("Ann"))
}

func TestThePlayerWhoCannotPayIsTold(t *testing.T) {
	t.Parallel()
	s := gametest.NewServer(t)
	ann, bob := s.Login("Ann"), s.Login("Bob")
	dear := gametest.Call(ann, &pb.CLGS_TRADE_OFFER_REQ{To: "Bob", Get: &pb.Goods{Gold: 5000}})
	gametest.Refused(bob, "NOT_ENOUGH_GOLD", &pb.CLGS_TRADE_CONFIRM_REQ{TradeId: dear.TradeId})

	confirm := &pb.CLGS_TRADE_CONFIRM_REQ{TradeId: gametest.Call(ann, offerTo("Bob")).TradeId}
	gametest.Call(ann, confirm)
	gametest.Call(ann, &pb.CLGS_SEND_GOLD_REQ{To: "Bob", Amount: gold(ann)})
	gametest.Refused(bob, "PARTNER_CANNOT_PAY", confirm)
	if short := gametest.Push[pb.GSCL_TRADE_SHORT_NOT](ann); short.TradeId != confirm.TradeId || short.Partner != "Bob" {
		t.Errorf("Ann was told {%v}", short)
	}
}

func TestAGiftNamesItsGiverUnlessBlocked(t *testing.T) {
	t.Parallel()
	s := gametest.NewServer(t)
	ann, bob := s.Login("Ann"), s.Login("Bob")
	for _, want := range []string{"Ann", ""} {
		gametest.Call(ann, &pb.CLGS_SEND_GOLD_REQ{To: "Bob", Amount: 1})
		if gift := gametest.Push[pb.GSCL_INVENTORY_NOT](bob).Gift; gift.GetFrom() != want {
			t.Errorf("Bob was told of {%v}, want a gift from %q", gift, want)
		}
		gametest.Call(bob, &lamina.CLGS_BLOCK_REQ{Name: "Ann"})
	}
}

func TestExpiredTradesArePruned(t *testing.T) {
	t.Parallel()
	s := gametest.NewServer(t)
	ann, bob := s.Login("Ann"), s.Login("Bob")
	gametest.Call(ann, offerTo("Bob"))
	s.Exec(`INSERT INTO game.trades (maker_id, taker_id, maker_gives, taker_gives, expires)
		SELECT $1, $2, '{}', '{}', now() FROM generate_series(1, 2500)`, bob.ID, ann.ID)
	s.Advance(time.Minute)
	if n := s.Int(`SELECT count(*) FROM game.trades`); n != 1 {
		t.Errorf("%d trades are left, want only the open one", n)
	}
}

func TestAnAuditReadsOnlyTheLatestEntries(t *testing.T) {
	t.Parallel()
	s := gametest.NewServer(t)
	ann, bob := s.Login("Ann"), s.Login("Bob")
	expect := func(unsummed, faults int64) {
		t.Helper()
		if n := s.Int(`SELECT game.unsummed_entries()`); n != unsummed {
			t.Errorf("%d entries are not in the totals, want %d", n, unsummed)
		}
		if n := s.Int(`SELECT count(*) FROM game.audit()`); n != faults {
			t.Errorf("the audit finds %d faults, want %d", n, faults)
		}
	}
	s.Exec(`INSERT INTO game.ledger (from_id, to_id, item, count, reason)
		SELECT pair[1 + i % 2], pair[2 - i % 2], 'gold', 1, 'gift' FROM generate_series(1, 60000) i, (SELECT ARRAY[$1, $2]::bigint[]) p (pair)`, ann.ID, bob.ID)
	s.Advance(30 * time.Second)
	// PostgreSQL counts the rows that a transaction reads, which is steadier than its time.
	var read int64
	auditor := s.DB()
	_, err := auditor.Exec(t.Context(), `BEGIN; SELECT FROM game.audit()`)
	if err == nil {
		err = auditor.QueryRow(t.Context(), `SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_xact_user_tables WHERE relid = 'game.ledger'::regclass`).Scan(&read)
	}
	if err := errors.Join(err, auditor.Close(t.Context())); err != nil || read > 100 {
		t.Errorf("the audit has read %d of the ledger's entries: %v", read, err)
	}
	expect(0, 0)

	// An entry that commits after a later one is not passed over.
	slow := s.DB()
	if _, err := slow.Exec(t.Context(), `BEGIN; SELECT game._move(NULL, min(id), 'potion', 1, 'slow') FROM lamina.players`); err != nil {
		t.Fatal(err)
	}
	gametest.Call(ann, &pb.CLGS_SEND_GOLD_REQ{To: "Bob", Amount: 30})
	s.Advance(30 * time.Second)
	expect(2, 0)
	if _, err := slow.Exec(t.Context(), `COMMIT`); err != nil {
		t.Fatal(err)
	}
	s.Advance(30 * time.Second)
	expect(0, 0)

	s.Exec(`UPDATE game.holdings SET count = count + 1 WHERE player_id = $1`, bob.ID)
	expect(0, 1)
}
