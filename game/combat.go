package game

import (
	"slices"
	"time"

	"github.com/lamina-mmo/lamina/game/pb"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/server/world"
)

const (
	blowDamage = 10
	blowPause  = 500 * time.Millisecond
	bitePause  = time.Second
)

// attack runs in the zone's mailbox, so of two last blows only one finds the monster.
func (r *realm) attack(avatar *world.Entity, t *user.Turn, req *pb.CLGS_ATTACK_REQ) (*pb.GSCL_ATTACK_ACK, error) {
	body, err := inReach(avatar, r.monster.Class, req.Target)
	if err != nil {
		return nil, err
	}
	w := wildsOf(avatar.Zone())
	i := slices.IndexFunc(w.Monsters, func(m monster) bool { return m.Body == body.ID() })
	switch {
	case i < 0:
		return nil, packets.Errorf(packets.NotFound, "that monster has gone with the zone's last server")
	case t.Now().Before(w.rested[avatar.ID()]):
		return nil, packets.Errorf("COOLDOWN", "you can strike once in %v", blowPause)
	}
	m := &w.Monsters[i]
	w.rested[avatar.ID()] = t.Now().Add(blowPause)
	if health := r.monster.health.Get(body) - blowDamage; health > 0 {
		r.monster.health.Set(body, health)
		m.prey, m.planAt = avatar, t.Now()
		return req.NewAck(), nil
	}
	w.zone.Remove(body)
	*m = monster{Kind: m.Kind, Lair: m.Lair, RespawnAt: t.Now().Add(respawnTime)}
	if m.Kind == boss {
		return &pb.GSCL_ATTACK_ACK{Killed: true}, w.cleared(t, body)
	}
	return &pb.GSCL_ATTACK_ACK{Killed: true}, w.dropLoot(t, m.Kind, body.Position())
}

// bite attacks a monster's prey, if the monster is ready to.
func (w *wilds) bite(t *user.Turn, m *monster, body *world.Entity) {
	if t.Now().Before(m.biteAt) {
		return
	}
	m.biteAt = t.Now().Add(bitePause)
	if m.Kind == boss {
		w.slam(t, m, body)
	} else {
		w.wound(t, m.prey, m)
	}
}

// wound takes a monster's damage from an avatar. One that dies of it wakes at the spawn point.
func (w *wilds) wound(t *user.Turn, avatar *world.Entity, by *monster) {
	if health := w.avatar.health.Get(avatar) - float64(by.species(t).Damage); health > 0 {
		w.avatar.health.Set(avatar, health)
		return
	}
	w.avatar.health.Set(avatar, fullHealth)
	avatar.MoveTo(w.zone.Map.Spawn)
	avatar.Push(t, &pb.GSCL_DIED_NOT{Killer: by.Kind})
}
