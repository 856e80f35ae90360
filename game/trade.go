package game

import (
	"errors"
	"time"

	"github.com/lamina-mmo/lamina/game/pb"
	"github.com/lamina-mmo/lamina/game/procs"
	"github.com/lamina-mmo/lamina/layers/user"
)

// Offers and confirmations reach another player, so each account can make only so many.
const tradeStepsPerSecond, tradeStepBurst = 5, 100

// tradeTime is how long an offer lasts. The table game.trades has the same default.
const tradeTime = 5 * time.Minute

// trades is the feature on one shard.
type trades struct{ steps *user.Rate }

// A trader needs no state: trades are rows, so its partner may be on any server,
// and either server may die at any step.
type trader struct{}

func registerTrade(r *user.Registry) {
	f := user.NewFeature[trader](r, nil)
	all := trades{user.NewRate(r, "trade offers and confirmations", tradeStepsPerSecond, tradeStepBurst)}
	f.OnEnter((*trader).showOpen)
	user.Handle(f, all.offer)
	user.Handle(f, all.confirm)
	user.Handle(f, (*trader).cancel)
}

func (*trader) showOpen(t *user.Turn, _ bool) error {
	sides, err := user.Await(t, procs.OpenTrades{PlayerID: t.Player()})
	if len(sides) == 0 {
		return err
	}
	deadlines, err := user.Await(t, procs.TradeDeadlines{PlayerID: t.Player()})
	left := map[int64]time.Duration{}
	for _, d := range deadlines {
		left[d.TradeID] = time.Duration(d.MsLeft) * time.Millisecond
	}
	for _, side := range sides {
		if left[side.TradeID] > 0 {
			t.Push(tradePacket(side, pb.TradeState_OPEN, left[side.TradeID]))
		}
	}
	return err
}

func (all trades) admit(t *user.Turn) error {
	if err := checkTrading(t); err != nil {
		return err
	}
	return all.steps.Take(t, 1)
}

func (all trades) offer(_ *trader, t *user.Turn, req *pb.CLGS_TRADE_OFFER_REQ) (*pb.GSCL_TRADE_OFFER_ACK, error) {
	if err := all.admit(t); err != nil {
		return nil, err
	}
	sides, err := user.Await(t, procs.OfferTrade{
		PlayerID: t.Player(), ToKey: user.NameKey(req.To), Give: toStacks(req.Give), Get: toStacks(req.Get),
	})
	if err != nil {
		return nil, err
	}
	tellBoth(t, sides, pb.TradeState_OPEN, tradeTime)
	return &pb.GSCL_TRADE_OFFER_ACK{TradeId: sides[0].TradeID}, nil
}

func (all trades) confirm(_ *trader, t *user.Turn, req *pb.CLGS_TRADE_CONFIRM_REQ) (*pb.GSCL_TRADE_CONFIRM_ACK, error) {
	if err := all.admit(t); err != nil {
		return nil, err
	}
	sides, err := user.Await(t, procs.ConfirmTrade{PlayerID: t.Player(), TradeID: req.TradeId})
	if errors.Is(err, procs.ErrPartnerCannotPay) {
		tellShort(t, req.TradeId)
	}
	if err != nil {
		return nil, err
	}
	if !sides[0].Confirmed || !sides[0].PartnerConfirmed {
		tellBoth(t, sides, pb.TradeState_OPEN, 0)
		return &pb.GSCL_TRADE_CONFIRM_ACK{}, nil
	}
	tellBoth(t, sides, pb.TradeState_DONE, 0)
	for _, side := range sides {
		user.Notify(t, user.Player(side.PlayerID), &pb.GSGS_GOODS_CHANGED_NOT{})
	}
	return &pb.GSCL_TRADE_CONFIRM_ACK{Done: true}, nil
}

func (*trader) cancel(t *user.Turn, req *pb.CLGS_TRADE_CANCEL_REQ) (*pb.GSCL_TRADE_CANCEL_ACK, error) {
	sides, err := user.Await(t, procs.CancelTrade{PlayerID: t.Player(), TradeID: req.TradeId})
	tellBoth(t, sides, pb.TradeState_CANCELLED, 0)
	return &pb.GSCL_TRADE_CANCEL_ACK{}, err
}

// tellShort tells the partner that the trade has failed for want of its goods. If the partner cannot be looked up, it is not told.
func tellShort(t *user.Turn, trade int64) {
	if partner, err := user.Await(t, procs.TradePartner{PlayerID: t.Player(), TradeID: trade}); err == nil && partner != 0 {
		user.Notify(t, user.Player(partner).From(t.Player()), &pb.GSCL_TRADE_SHORT_NOT{TradeId: trade, Partner: t.Name()})
	}
}

// tellBoth pushes each player its side of the trade. A player who blocks the turn's player is told
// only when the trade is done. left is the time until it expires, or 0 if the players have been told that before.
func tellBoth(t *user.Turn, sides []procs.TradeSide, state pb.TradeState, left time.Duration) {
	for _, side := range sides {
		to := user.Player(side.PlayerID)
		if state != pb.TradeState_DONE {
			to = to.From(t.Player())
		}
		user.Notify(t, to, tradePacket(side, state, left))
	}
}

func tradePacket(side procs.TradeSide, state pb.TradeState, left time.Duration) *pb.GSCL_TRADE_NOT {
	return &pb.GSCL_TRADE_NOT{
		TradeId: side.TradeID, State: state, Partner: side.Partner, Give: toGoods(side.Give), Get: toGoods(side.Get),
		YouConfirmed: side.Confirmed, PartnerConfirmed: side.PartnerConfirmed, ExpiresInMs: uint32(left.Milliseconds()),
	}
}
