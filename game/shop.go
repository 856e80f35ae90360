package game

import (
	"github.com/lamina-mmo/lamina/game/pb"
	"github.com/lamina-mmo/lamina/game/procs"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
)

type shop struct{}

func registerShop(r *user.Registry) {
	f := user.NewFeature[shop](r, nil)
	user.Handle(f, (*shop).list)
	user.Handle(f, (*shop).buy)
	user.Handle(f, (*shop).sell)
}

func (*shop) list(t *user.Turn, _ *pb.CLGS_SHOP_REQ) (*pb.GSCL_SHOP_ACK, error) {
	ack := &pb.GSCL_SHOP_ACK{}
	for _, ware := range tablesOf(t).wares {
		ack.Wares = append(ack.Wares, &pb.Ware{Item: ware.Name, Price: ware.Price, Pays: ware.Pays})
	}
	return ack, nil
}

func findWare(t *user.Turn, name string) (item, error) {
	ware, _ := tablesOf(t).Items.Get(name)
	if ware.Price == 0 {
		return ware, packets.Errorf(packets.NotFound, "the shop does not deal in that")
	}
	return ware, nil
}

func (*shop) buy(t *user.Turn, req *pb.CLGS_BUY_REQ) (*pb.GSCL_BUY_ACK, error) {
	ware, err := findWare(t, req.Item)
	if err != nil {
		return nil, err
	}
	deal, err := user.Await(t, procs.Buy{PlayerID: t.Player(), Item: ware.Name, Count: req.Count, Price: ware.Price})
	return &pb.GSCL_BUY_ACK{Gold: deal.Gold, Count: deal.Count}, err
}

func (*shop) sell(t *user.Turn, req *pb.CLGS_SELL_REQ) (*pb.GSCL_SELL_ACK, error) {
	ware, err := findWare(t, req.Item)
	if err != nil {
		return nil, err
	}
	deal, err := user.Await(t, procs.Sell{PlayerID: t.Player(), Item: ware.Name, Count: req.Count, Price: ware.Pays})
	return &pb.GSCL_SELL_ACK{Gold: deal.Gold, Count: deal.Count}, err
}
