package robots

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/lamina-mmo/lamina/game"
	gamepb "github.com/lamina-mmo/lamina/game/pb"
	"github.com/lamina-mmo/lamina/game/procs"
	"github.com/lamina-mmo/lamina/loadtest"
	"github.com/lamina-mmo/lamina/loadtest/rover"
)

// maxFindings is how many findings of one kind are told.
const maxFindings = 5

// A move is a line of the ledger. Player 0 is the world.
type move struct {
	From, To int64
	Item     string
	Count    int64
	Reason   string
}

// A taking is a line of game.taken_loot.
type taking struct{ Loot, Player int64 }

// A span is how often something may be in the database.
type span struct{ least, most int }

// claims are what the robots' record says of the database.
type claims[T comparable] map[T]span

func (c claims[T]) add(outcome loadtest.Outcome, lines ...T) {
	for _, line := range lines {
		s := c[line]
		if outcome == loadtest.Acknowledged {
			s.least++
		}
		if outcome != loadtest.Refused {
			s.most++
		}
		c[line] = s
	}
}

// check wants each stored line as often as it was claimed.
func (c claims[T]) check(table string, stored []T) error {
	times := map[T]int{}
	for _, line := range stored {
		times[line]++
		c.add(loadtest.Refused, line) // so that one which nobody claims is looked at
	}
	var errs []error
	for line, s := range c {
		switch n := times[line]; {
		case n < s.least:
			errs = append(errs, fmt.Errorf("a write was lost: %s has %+v %d times, but it was acknowledged %d times", table, line, n, s.least))
		case n > s.most:
			errs = append(errs, fmt.Errorf("a write was repeated, or ran though refused: %s has %+v %d times, but the record allows %d", table, line, n, s.most))
		}
	}
	return some(errs)
}

func some(errs []error) error {
	if more := len(errs) - maxFindings; more > 0 {
		errs = append(errs[:maxFindings], fmt.Errorf("and %d more of the kind", more))
	}
	return errors.Join(errs...)
}

func query[T any](ctx context.Context, db *pgx.Conn, sql string) ([]T, error) {
	rows, _ := db.Query(ctx, sql) // CollectRows returns its error.
	return pgx.CollectRows(rows, pgx.RowToStructByPos[T])
}

func (t *town) invariants(ctx context.Context, db *pgx.Conn, robots []*loadtest.Robot) error {
	ledger, ledgerErr := query[move](ctx, db,
		"SELECT coalesce(from_id, 0), coalesce(to_id, 0), item, count, reason FROM game.ledger WHERE reason <> 'welcome'")
	taken, takenErr := query[taking](ctx, db, "SELECT id, player_id FROM game.taken_loot")
	price, pays, waresErr := game.Prices(potion)
	unsound, auditErr := procs.Audit{}.Call(ctx, db)
	if err := errors.Join(ledgerErr, takenErr, waresErr, auditErr); err != nil {
		return err
	}
	b := books{moves: claims[move]{}, takings: claims[taking]{}, ids: map[string]int64{}, trades: map[int64]*deal{}}
	b.price, b.pays = price, pays
	for _, r := range robots {
		b.ids[r.Name] = r.Player
	}
	for _, r := range robots {
		for _, call := range r.Record() {
			b.enter(r.Player, call)
		}
	}
	b.settle(ledger)

	// With the ledger as claimed, holdings that equal its sums are conserved.
	var errs []error
	for _, h := range unsound {
		errs = append(errs, fmt.Errorf("player %d holds %d of %s, but the ledger gives it %d", h.PlayerID, h.Held, h.Item, h.Recorded))
	}
	return errors.Join(
		b.moves.check("the ledger", ledger), b.takings.check("the taken loot", taken), checkLootPaid(ledger, taken), some(errs), t.checkAvatars(ctx))
}

// books turn the robots' record into claims.
type books struct {
	moves       claims[move]
	takings     claims[taking]
	ids         map[string]int64
	price, pays int64 // for a potion
	trades      map[int64]*deal
	// Calls in doubt, of which the robot does not know the whole effect.
	offers  []deal
	lookers []int64 // the players of pickups
}

// A deal is a trade: gold of the maker for a potion of the taker.
type deal struct {
	maker, taker, gold int64
	done, doubtful     bool // by the answers to its confirmations
}

func (b *books) trade(id int64) *deal {
	if b.trades[id] == nil {
		b.trades[id] = new(deal)
	}
	return b.trades[id]
}

func (b *books) enter(me int64, call loadtest.Call) {
	acknowledged, doubtful := call.Outcome == loadtest.Acknowledged, call.Outcome == loadtest.Doubtful
	switch req := call.Request.(type) {
	case *gamepb.CLGS_SEND_GOLD_REQ:
		b.moves.add(call.Outcome, move{me, b.ids[req.To], "gold", req.Amount, "gift"})
	case *gamepb.CLGS_BUY_REQ:
		b.moves.add(call.Outcome, move{me, 0, "gold", req.Count * b.price, "purchase"}, move{0, me, potion, req.Count, "purchase"})
	case *gamepb.CLGS_SELL_REQ:
		b.moves.add(call.Outcome, move{0, me, "gold", req.Count * b.pays, "sale"}, move{me, 0, potion, req.Count, "sale"})
	case *gamepb.CLGS_PICKUP_REQ:
		b.takings.add(call.Outcome, taking{int64(req.Loot), me})
		if ack, ok := call.Ack.(*gamepb.GSCL_PICKUP_ACK); ok {
			b.moves.add(call.Outcome, move{0, me, ack.Item, ack.Count, "loot"})
		} else if doubtful {
			b.lookers = append(b.lookers, me)
		}
	case *gamepb.CLGS_TRADE_OFFER_REQ:
		if acknowledged {
			d := b.trade(call.Ack.(*gamepb.GSCL_TRADE_OFFER_ACK).TradeId)
			d.maker, d.taker, d.gold = me, b.ids[req.To], req.Give.Gold
		} else if doubtful {
			b.offers = append(b.offers, deal{maker: me, taker: b.ids[req.To], gold: req.Give.Gold})
		}
	case *gamepb.CLGS_TRADE_CONFIRM_REQ:
		d := b.trade(req.TradeId)
		d.done = d.done || acknowledged && call.Ack.(*gamepb.GSCL_TRADE_CONFIRM_ACK).Done
		d.doubtful = d.doubtful || doubtful
	}
}

// settle claims the trades, and lets each call in doubt account for one line that fits it.
func (b *books) settle(ledger []move) {
	for _, line := range ledger {
		if i := slices.Index(b.lookers, line.To); i >= 0 && line.Reason == "loot" {
			b.moves.add(loadtest.Doubtful, line) // checkLootPaid bounds these
		}
	}
	for id, d := range b.trades {
		reason := fmt.Sprint("trade ", id)
		payment := func(d deal) move { return move{d.maker, d.taker, "gold", d.gold, reason} }
		if d.maker == 0 {
			if i := slices.IndexFunc(b.offers, func(offer deal) bool { return slices.Contains(ledger, payment(offer)) }); i >= 0 {
				d.maker, d.taker, d.gold = b.offers[i].maker, b.offers[i].taker, b.offers[i].gold
				b.offers = slices.Delete(b.offers, i, i+1)
			}
		}
		// One in doubt is there whole or not at all.
		if d.done || d.doubtful && slices.Contains(ledger, payment(*d)) {
			b.moves.add(loadtest.Acknowledged, payment(*d), move{d.taker, d.maker, potion, 1, reason})
		}
	}
}

// checkLootPaid wants one line of the ledger for each loot that a player took.
func checkLootPaid(ledger []move, taken []taking) error {
	owed := claims[int64]{}
	for _, t := range taken {
		owed.add(loadtest.Acknowledged, t.Player)
	}
	var paid []int64
	for _, line := range ledger {
		if line.Reason == "loot" {
			paid = append(paid, line.To)
		}
	}
	return owed.check("the ledger's loot for players", paid)
}

// checkAvatars waits until every avatar in any robot's sight stands where its owner has it.
// One that a dead or frozen server left behind stands somewhere else.
func (t *town) checkAvatars(ctx context.Context) error {
	for i, err := range rover.AuditViews(ctx, t.robots, t.outlook) {
		if err != nil {
			return fmt.Errorf("the view of %s is wrong: %w", t.robots[i].Name, err)
		}
	}
	return nil
}

// outlook takes a robot's place from its latest snapshot, because a fault may have cost its last steps.
func (t *town) outlook(r *loadtest.Robot) rover.Outlook {
	view := t.folk[r.Index].view.Load()
	if view == nil {
		return rover.Outlook{Player: r.Player, Err: errors.New("it could not enter the world")}
	}
	zone := view.Zone()
	avatar, found := view.Entity(zone.Avatar)
	o := rover.Outlook{Player: r.Player, Place: zone.Zone, At: rover.Point{X: avatar.X, Y: avatar.Y}, Entities: view.Entities()}
	if !found {
		o.Err = fmt.Errorf("it has no avatar in the %s", zone.Zone)
	}
	return o
}
