// Command heavy is a game whose echo first computes for some hundreds of
// microseconds, so that the user layer is what limits it. The handler runs as a
// turn of its player.
package main

import (
	"crypto/sha256"

	"github.com/lamina-mmo/lamina/cli"
	"github.com/lamina-mmo/lamina/game/pb"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/server"
)

const hashes = 4000

type chain struct{ digest [sha256.Size]byte }

func (c *chain) extend(_ *user.Turn, req *pb.CLGS_ECHO_REQ) (*pb.GSCL_ECHO_ACK, error) {
	for range hashes {
		c.digest = sha256.Sum256(c.digest[:])
	}
	return &pb.GSCL_ECHO_ACK{Payload: req.Payload}, nil
}

func main() {
	cli.Main(server.Game{Name: "heavy", Register: func(r *user.Registry) {
		user.Handle(user.NewFeature[chain](r, nil), (*chain).extend)
	}})
}
