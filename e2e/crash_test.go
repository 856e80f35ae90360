package e2e

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"

	gamepb "github.com/lamina-mmo/lamina/game/pb"
	ct "github.com/lamina-mmo/lamina/internal/testkit/clustertest"
	"github.com/lamina-mmo/lamina/internal/testkit/pgtest"
	"github.com/lamina-mmo/lamina/packets"
)

// A market is pairs of players on two servers, who give and trade until something breaks.
type market struct {
	cluster *ct.Cluster
	// gifts and trades count those that were acknowledged; doubts, the requests that had no clear answer.
	gifts, trades, doubts atomic.Int64
}

const pairs = 4

func TestHalfATrade(t *testing.T) {
	t.Parallel()
	database := pgtest.Private(t)
	c := ct.Start(t, ct.Options{DatabaseURL: database.URL()})
	for i := range 2 * pairs {
		ct.Call(c.Servers[i%2].Login(t, fmt.Sprint("Trader", i)), buy("potion", 10))
	}
	m := &market{cluster: c}

	m.runUntil(t, c.Servers[0].Kill)
	c.Servers[0].Restart()
	m.audit(t)

	m.runUntil(t, func() {
		database.Kill()
		ct.Eventually(t, "the servers miss the database", func() bool { return !c.Servers[0].Ready() && !c.Servers[1].Ready() })
		database.Restart()
	})
	c.WaitReady()
	m.audit(t)
	m.runUntil(t, func() {})
	m.audit(t)
}

// runUntil calls fault once trade is brisk.
func (m *market) runUntil(t *testing.T, fault func()) {
	var traders sync.WaitGroup
	var over atomic.Bool
	defer traders.Wait()
	defer over.Store(true)
	brisk := m.trades.Load() + 30
	for i := range pairs {
		a, b := m.cluster.Servers[0].Login(t, fmt.Sprint("Trader", 2*i)), m.cluster.Servers[1].Login(t, fmt.Sprint("Trader", 2*i+1))
		traders.Go(func() {
			for ; !over.Load(); a, b = b, a {
				switch err := m.deal(a, b); {
				case err == nil:
					continue
				case errors.Is(err, ct.ErrClosed), packets.CodeOf(err) == packets.OutcomeUnknown:
					m.doubts.Add(1)
				case packets.CodeOf(err) != packets.Unavailable:
					t.Errorf("%s and %s: %v", a.Name, b.Name, err)
				}
				return
			}
		})
	}
	ct.Eventually(t, "trade is brisk", func() bool { return m.trades.Load() >= brisk })
	fault()
}

func (m *market) deal(seller, buyer *ct.Player) error {
	if _, err := ct.Try(seller, gift(buyer.Name, 1)); err != nil {
		return err
	}
	m.gifts.Add(1)
	trade, err := ct.Try(seller, offer(buyer.Name, items("potion", 1), gold(7)))
	if err != nil {
		return err
	}
	for _, p := range []*ct.Player{seller, buyer} {
		if _, err := ct.Try(p, &gamepb.CLGS_TRADE_CONFIRM_REQ{TradeId: trade.TradeId}); err != nil {
			return err
		}
	}
	m.trades.Add(1)
	return nil
}

func (m *market) audit(t *testing.T) {
	t.Helper()
	count := func(sql string) int64 { return m.cluster.Int(t, sql) }
	want(t, "gold in all", count(`SELECT sum(count)::bigint FROM game.holdings WHERE item = 'gold'`), 2*pairs*800)
	want(t, "potions in all", count(`SELECT sum(count)::bigint FROM game.holdings WHERE item = 'potion'`), 2*pairs*10)
	want(t, "findings of the audit", count(`SELECT count(*) FROM game.audit()`), 0)
	want(t, "trades with other than two entries",
		count(`SELECT count(*) FROM (SELECT FROM game.ledger WHERE reason LIKE 'trade %' GROUP BY reason HAVING count(*) <> 2) halves`), 0)

	gifts := count(`SELECT count(*) FROM game.ledger WHERE reason = 'gift'`) - m.gifts.Load()
	trades := count(`SELECT count(DISTINCT reason) FROM game.ledger WHERE reason LIKE 'trade %'`) - m.trades.Load()
	if gifts < 0 || trades < 0 || gifts+trades > m.doubts.Load() {
		t.Errorf("%d gifts and %d trades more are stored than were acknowledged, with %d requests in doubt", gifts, trades, m.doubts.Load())
	}
}
