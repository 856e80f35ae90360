package game

import (
	"github.com/lamina-mmo/lamina/game/pb"
	"github.com/lamina-mmo/lamina/game/procs"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/server/chat"
)

// gold is an item in the database, and a field of its own in packets.
const gold = "gold"

// goods is a player's gold and items. It keeps no copy of them: other players
// change them too, and only the database can say what is there.
type goods struct{}

func registerGoods(r *user.Registry) {
	f := user.NewFeature[goods](r, nil)
	user.Handle(f, (*goods).inventory)
	user.Handle(f, (*goods).sendGold)
	user.Receive(f, (*goods).changed)
}

func (*goods) inventory(t *user.Turn, _ *pb.CLGS_INVENTORY_REQ) (*pb.GSCL_INVENTORY_ACK, error) {
	stacks, err := user.Await(t, procs.Inventory{PlayerID: t.Player()})
	return &pb.GSCL_INVENTORY_ACK{Goods: toGoods(stacks)}, err
}

func (*goods) sendGold(t *user.Turn, req *pb.CLGS_SEND_GOLD_REQ) (*pb.GSCL_SEND_GOLD_ACK, error) {
	if err := checkTrading(t); err != nil {
		return nil, err
	}
	row, err := user.Await(t, procs.SendGold{PlayerID: t.Player(), ToKey: user.NameKey(req.To), Amount: req.Amount})
	if err != nil {
		return nil, err
	}
	user.Notify(t, user.Player(row.ToID), &pb.GSGS_GOODS_CHANGED_NOT{Giver: t.Player(), Gift: &pb.Gift{From: t.Name(), Gold: req.Amount}})
	user.Emit(t, "gift", map[string]any{"to": req.To, "gold": req.Amount})
	return &pb.GSCL_SEND_GOLD_ACK{Gold: row.Gold}, nil
}

// changed reads what the player has now, so the order of such messages does not matter.
func (*goods) changed(t *user.Turn, news *pb.GSGS_GOODS_CHANGED_NOT) error {
	stacks, err := user.Await(t, procs.Inventory{PlayerID: t.Player()})
	if err != nil {
		return err
	}
	push := &pb.GSCL_INVENTORY_NOT{Goods: toGoods(stacks)}
	if news.Gift != nil {
		if blocked, err := chat.Blocks(t, t.Player(), news.Giver); err == nil && !blocked {
			push.Gift = news.Gift
		}
	}
	t.Push(push)
	return nil
}

// checkTrading lets an operator stop things from changing hands between players,
// with flags.set("trading", false).
func checkTrading(t *user.Turn) error {
	if !user.Flag(t, "trading", true) {
		return packets.Errorf("TRADING_CLOSED", "gifts and trade are switched off for now")
	}
	return nil
}

func toGoods(stacks []procs.Stack) *pb.Goods {
	g := &pb.Goods{}
	for _, s := range stacks {
		if s.Item == gold {
			g.Gold = s.Count
		} else {
			g.Items = append(g.Items, &pb.Stack{Item: s.Item, Count: s.Count})
		}
	}
	return g
}

func toStacks(g *pb.Goods) (stacks []procs.Stack) {
	if g.GetGold() != 0 {
		stacks = append(stacks, procs.Stack{Item: gold, Count: g.Gold})
	}
	for _, s := range g.GetItems() {
		stacks = append(stacks, procs.Stack{Item: s.Item, Count: s.Count})
	}
	return stacks
}
