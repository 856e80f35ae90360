package game

import (
	"github.com/lamina-mmo/lamina/game/isles"
	"github.com/lamina-mmo/lamina/game/pb"
	"github.com/lamina-mmo/lamina/game/procs"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/server/room"
)

// payPearl decides what the host of an isle has claimed. It cannot know that the claim
// is true, so the procedure pays no more than an honest player could earn, or a map could grow.
func payPearl(t *user.Turn, claim room.Claim) error {
	if claim.Reward != isles.Pearl || claim.Amount != 1 {
		return packets.Errorf(packets.BadRequest, "the only reward is one pearl")
	}
	if _, err := user.Await(t, procs.PayPearl{PlayerID: t.Player(), Room: claim.Room, Claim: claim.ID}); err != nil {
		return err
	}
	user.Notify(t, user.Player(t.Player()), &pb.GSGS_GOODS_CHANGED_NOT{})
	return nil
}
