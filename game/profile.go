package game

import (
	"github.com/lamina-mmo/lamina/game/pb"
	"github.com/lamina-mmo/lamina/game/procs"
	"github.com/lamina-mmo/lamina/layers/user"
)

// A profile is a player's stored hit points and gold. An avatar's health in the
// world is another matter: it changes too often to commit.
type profile struct{}

func registerProfile(r *user.Registry) {
	f := user.NewFeature[profile](r, nil)
	user.Handle(f, (*profile).show)
	user.Handle(f, (*profile).updateHP)
}

func (*profile) show(t *user.Turn, _ *pb.CLGS_PROFILE_REQ) (*pb.GSCL_PROFILE_ACK, error) {
	row, err := user.Await(t, procs.Profile{PlayerID: t.Player()})
	return &pb.GSCL_PROFILE_ACK{Hp: row.HP, Gold: row.Gold}, err
}

func (*profile) updateHP(t *user.Turn, req *pb.CLGS_UPDATE_HP_REQ) (*pb.GSCL_UPDATE_HP_ACK, error) {
	hp, err := user.Await(t, procs.UpdateHP{PlayerID: t.Player(), Delta: req.Delta})
	return &pb.GSCL_UPDATE_HP_ACK{Hp: hp}, err
}
