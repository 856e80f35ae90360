package game

import (
	"github.com/lamina-mmo/lamina/game/pb"
	"github.com/lamina-mmo/lamina/layers/user"
)

// An echo takes the path of any handler and does nothing on it, so its cost is
// the framework's. `make bench` measures it.
type echo struct{}

func registerEcho(r *user.Registry) {
	user.Handle(user.NewFeature[echo](r, nil), (*echo).answer)
}

func (*echo) answer(_ *user.Turn, req *pb.CLGS_ECHO_REQ) (*pb.GSCL_ECHO_ACK, error) {
	return &pb.GSCL_ECHO_ACK{Payload: req.Payload}, nil
}
