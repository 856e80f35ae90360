package game

import (
	"github.com/lamina-mmo/lamina/game/pb"
	"github.com/lamina-mmo/lamina/game/procs"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/server/world"
)

const (
	potion       = "potion"
	potionHealth = 40
)

// drink heals only after the potion is gone from the database. The write counts as the
// player's, so a request that is resent takes no second potion.
func (r *realm) drink(avatar *world.Entity, t *user.Turn, _ *pb.CLGS_DRINK_REQ) (*pb.GSCL_DRINK_ACK, error) {
	if r.avatar.health.Get(avatar) >= fullHealth {
		return nil, packets.Errorf("NOT_HURT", "you are at full health")
	}
	player := avatar.Owner()
	if _, err := user.Await(t, procs.UseItem{PlayerID: player, Item: potion}); err != nil {
		return nil, err
	}
	user.Notify(t, user.Player(player), &pb.GSGS_GOODS_CHANGED_NOT{})
	if !avatar.Exists() {
		return nil, packets.Errorf(packets.OutcomeUnknown, "you left the zone while you drank")
	}
	health := min(r.avatar.health.Get(avatar)+potionHealth, fullHealth)
	r.avatar.health.Set(avatar, health)
	return &pb.GSCL_DRINK_ACK{Health: int32(health)}, nil
}
