package game

import (
	"github.com/lamina-mmo/lamina/game/pb"
	"github.com/lamina-mmo/lamina/game/procs"
	"github.com/lamina-mmo/lamina/layers/user"
)

// An avatar is a player's body. Its position changes too often to commit each
// step, so the copy in memory is the newer one.
type avatar struct{ x, y int32 }

func registerAvatar(r *user.Registry) {
	f := user.NewFeature(r, loadAvatar)
	f.OnInspect(func(a *avatar) any { return map[string]int32{"x": a.x, "y": a.y} })
	user.Handle(f, (*avatar).profile)
	user.Handle(f, (*avatar).updateHP)
	user.Handle(f, (*avatar).position)
	user.ReceiveNow(f, (*avatar).move)
}

func loadAvatar(t *user.Turn) (*avatar, error) {
	row, err := user.Await(t, procs.Profile{PlayerID: t.Player()})
	return &avatar{x: row.X, y: row.Y}, err
}

func (*avatar) profile(t *user.Turn, _ *pb.CLGS_PROFILE_REQ) (*pb.GSCL_PROFILE_ACK, error) {
	row, err := user.Await(t, procs.Profile{PlayerID: t.Player()})
	return &pb.GSCL_PROFILE_ACK{Hp: row.HP, Gold: row.Gold}, err
}

func (*avatar) updateHP(t *user.Turn, req *pb.CLGS_UPDATE_HP_REQ) (*pb.GSCL_UPDATE_HP_ACK, error) {
	hp, err := user.Await(t, procs.UpdateHP{PlayerID: t.Player(), Delta: req.Delta})
	return &pb.GSCL_UPDATE_HP_ACK{Hp: hp}, err
}

func (a *avatar) position(*user.Turn, *pb.CLGS_POSITION_REQ) (*pb.GSCL_POSITION_ACK, error) {
	return &pb.GSCL_POSITION_ACK{X: a.x, Y: a.y}, nil
}

func (a *avatar) move(t *user.Turn, to *pb.CLGS_MOVE_NOT) error {
	a.x, a.y = to.X, to.Y
	user.SaveLater(t, procs.SavePosition{PlayerID: t.Player(), X: a.x, Y: a.y})
	return nil
}
