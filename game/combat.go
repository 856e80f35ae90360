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
	w := r.wilds[avatar.Zone()]
	i := slices.IndexFunc(w.monsters, func(m monster) bool { return m.body == body })
	switch {
	case i < 0:
		return nil, packets.Errorf(packets.NotFound, "that monster has gone with the zone's last server")
	case t.Now().Before(w.rested[avatar.ID()]):
		return nil, packets.Errorf("COOLDOWN", "you can strike once in %v", blowPause)
	}
	w.rested[avatar.ID()] = t.Now().Add(blowPause)
	if health := r.monster.health.Get(body) - blowDamage; health > 0 {
		r.monster.health.Set(body, health)
		w.monsters[i].prey = avatar
		return req.NewAck(), nil
	}
	w.zone.Remove(body)
	w.monsters[i] = monster{respawnAt: t.Now().Add(respawnTime)}
	return &pb.GSCL_ATTACK_ACK{Killed: true}, w.dropLoot(t, body.Position())
}

// bite wounds a monster's prey. One that dies of it wakes at the spawn point.
func (w *wilds) bite(t *user.Turn, m *monster) {
	if t.Now().Before(m.biteAt) {
		return
	}
	m.biteAt = t.Now().Add(bitePause)
	if health := w.avatar.health.Get(m.prey) - float64(w.dweller.Damage); health > 0 {
		w.avatar.health.Set(m.prey, health)
		return
	}
	w.avatar.health.Set(m.prey, fullHealth)
	user.Notify(t, user.Player(m.prey.Owner()), &pb.GSCL_DIED_NOT{Killer: w.dweller.Kind})
	m.prey.MoveTo(w.zone.Map.Spawn)
}
