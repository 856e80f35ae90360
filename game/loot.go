package game

import (
	"time"

	"github.com/lamina-mmo/lamina/game/pb"
	"github.com/lamina-mmo/lamina/game/procs"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/server/world"
)

const lootTime = 30 * time.Second

// A drop is loot on the ground, which anybody may take.
type drop struct {
	Loot    uint64
	Expires time.Time
}

// rollLoot returns what one monster of a kind leaves behind.
func rollLoot(t *user.Turn, kind string) (stacks []procs.Stack) {
	for _, s := range tablesOf(t).spoils[kind] {
		if t.Rand().Float64() < s.Chance {
			stacks = append(stacks, procs.Stack{Item: s.Item, Count: int64(s.Count)})
		}
	}
	return stacks
}

func (w *wilds) dropLoot(t *user.Turn, kind string, at world.Point) error {
	for _, s := range rollLoot(t, kind) {
		loot, err := w.zone.Spawn(t, w.loot.Class, at, 0)
		if err != nil {
			return err
		}
		w.loot.item.Set(loot, s.Item)
		w.loot.count.Set(loot, float64(s.Count))
		w.Drops = append(w.Drops, drop{loot.ID(), t.Now().Add(lootTime)})
	}
	return nil
}

func (w *wilds) expireLoot(t *user.Turn) {
	for ; len(w.Drops) > 0 && t.Now().After(w.Drops[0].Expires); w.Drops = w.Drops[1:] {
		if loot := w.zone.Entity(w.Drops[0].Loot); loot != nil {
			w.zone.Remove(loot)
		}
	}
}

// pickUp leaves the loot lying if the write fails or its outcome is unknown. The
// database knows whether it has been paid, and tells the next who tries.
func (r *realm) pickUp(avatar *world.Entity, t *user.Turn, req *pb.CLGS_PICKUP_REQ) (*pb.GSCL_PICKUP_ACK, error) {
	loot, err := inReach(avatar, r.loot.Class, req.Loot)
	if err != nil {
		return nil, err
	}
	ack := &pb.GSCL_PICKUP_ACK{Item: r.loot.item.Get(loot), Count: int64(r.loot.count.Get(loot))}
	_, err = user.Await(t, procs.TakeLoot{PlayerID: avatar.Owner(), LootID: int64(loot.ID()), Item: ack.Item, Count: ack.Count})
	if err == nil || packets.CodeOf(err) == packets.NotFound {
		loot.Zone().Remove(loot)
	}
	if err != nil {
		return nil, err
	}
	user.Notify(t, user.Player(avatar.Owner()), &pb.GSGS_GOODS_CHANGED_NOT{})
	return ack, nil
}
