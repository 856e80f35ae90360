package game

import (
	"github.com/lamina-mmo/lamina/game/pb"
	"github.com/lamina-mmo/lamina/game/procs"
	"github.com/lamina-mmo/lamina/layers/user"
)

type shop struct{}

func registerShop(r *user.Registry) {
	f := user.NewFeature[shop](r, nil)
	user.Handle(f, (*shop).list)
	user.Handle(f, (*shop).buy)
	user.Handle(f, (*shop).sell)
}

func (*shop) list(t *user.Turn, _ *pb.CLGS_SHOP_REQ) (*pb.GSCL_SHOP_ACK, error) {
	rows, err := user.Await(t, procs.Wares{})
	ack := &pb.GSCL_SHOP_ACK{}
	for _, row := range rows {
		ack.Wares = append(ack.Wares, &pb.Ware{Item: row.Item, Price: row.Price, Pays: row.Pays})
	}
	return ack, err
}

func (*shop) buy(t *user.Turn, req *pb.CLGS_BUY_REQ) (*pb.GSCL_BUY_ACK, error) {
	deal, err := user.Await(t, procs.Buy{PlayerID: t.Player(), Item: req.Item, Count: req.Count})
	return &pb.GSCL_BUY_ACK{Gold: deal.Gold, Count: deal.Count}, err
}

func (*shop) sell(t *user.Turn, req *pb.CLGS_SELL_REQ) (*pb.GSCL_SELL_ACK, error) {
	deal, err := user.Await(t, procs.Sell{PlayerID: t.Player(), Item: req.Item, Count: req.Count})
	return &pb.GSCL_SELL_ACK{Gold: deal.Gold, Count: deal.Count}, err
}
