package user_test

import (
	"fmt"
	"time"

	"github.com/lamina-mmo/lamina/game/pb"
	"github.com/lamina-mmo/lamina/game/procs"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
)

// A feature has a state for each player, and a handler for each of its requests.
func Example() {
	type healer struct{ resting bool }

	register := func(r *user.Registry) {
		f := user.NewFeature[healer](r, nil)
		user.Handle(f, func(h *healer, t *user.Turn, req *pb.CLGS_UPDATE_HP_REQ) (*pb.GSCL_UPDATE_HP_ACK, error) {
			if h.resting {
				return nil, packets.Errorf("TOO_SOON", "rest for a minute first")
			}
			// Only this player's turns wait for the commit.
			hp, err := user.Await(t, procs.UpdateHP{PlayerID: t.Player(), Delta: req.Delta})
			if err != nil {
				return nil, err
			}
			h.resting = true
			f.After(t, time.Minute, func(h *healer, _ *user.Turn) error {
				h.resting = false
				return nil
			})
			return &pb.GSCL_UPDATE_HP_ACK{Hp: hp}, nil
		})
	}
	_ = register // is a server.Game's Register
}

func ExampleNameKey() {
	fmt.Println(user.NameKey("Ann") == user.NameKey("ANN"))
	// Output: true
}
