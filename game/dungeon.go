package game

import (
	"embed"
	"time"

	"github.com/lamina-mmo/lamina/game/pb"
	"github.com/lamina-mmo/lamina/game/procs"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/server/world"
)

//go:embed maps
var meshes embed.FS

const (
	crypt, guard, boss = "crypt", "skeleton", "lich"

	slamRadius = 4
	// A crypt closes so long after its boss has died, or after the last player has left.
	farewellTime, emptyTime = 8 * time.Second, 10 * time.Second
)

var cryptEntrance = world.Point{X: 4, Y: 16}

// A prize is what each member of a party gets for a boss.
type prize struct {
	Boss uint64
	Loot []procs.Stack
}

func (r *realm) declareDungeon(registry *user.Registry) {
	outside := world.Point{X: middle, Y: middle}
	r.world.Template(world.Instance{
		Map: world.Map{
			Name: crypt, Ground: world.Ground{Files: meshes, Mesh: "maps/crypt.obj"}, Spawn: cryptEntrance, Speed: 6, Sight: 40,
			Gates: []world.Gate{{To: "meadow", Area: world.Rect{Y: 14, Width: 1.5, Height: 4}, Arrival: outside}},
		},
		Start: r.starter(
			monster{Kind: guard, Lair: &world.Point{X: 15, Y: 5}}, monster{Kind: guard, Lair: &world.Point{X: 10, Y: 5, Z: 3}},
			monster{Kind: boss, Lair: &world.Point{X: -8, Y: 5, Z: 3}},
		),
		ExitTo: "meadow", ExitAt: outside, EmptyTime: emptyTime,
	})
	r.prizes = world.NewReward(r.world, "boss", payPrize)
	user.HandleFunc(registry, r.enterCrypt)
}

func (r *realm) enterCrypt(t *user.Turn, req *pb.CLGS_DUNGEON_REQ) (*pb.GSCL_DUNGEON_ACK, error) {
	if req.Instance == "" {
		req.Instance = crypt
	} else if world.MapOf(req.Instance) != crypt { // Otherwise a client could travel to any zone.
		return nil, packets.Errorf(packets.NotFound, "there is no such crypt")
	}
	return req.NewAck(), r.world.Travel(t, req.Instance, cryptEntrance)
}

// slam is the boss's attack, which wounds all who stand near it on its floor.
func (w *wilds) slam(t *user.Turn, m *monster, body *world.Entity) {
	w.zone.Show(body.Position(), &pb.GSCL_SLAM_NOT{Entity: body.ID(), Radius: slamRadius})
	for _, avatar := range w.zone.Near(w.world.Avatars(), body.Position(), slamRadius) {
		if w.zone.Clear(body.Position(), avatar.Position()) {
			w.wound(t, avatar, m)
		}
	}
}

// cleared rewards everybody in the crypt, which then closes.
func (w *wilds) cleared(t *user.Turn, body *world.Entity) error {
	won := prize{Boss: body.ID(), Loot: rollLoot(t, boss)}
	var winners []int64
	for avatar := range w.zone.All(w.world.Avatars()) {
		winners = append(winners, avatar.Owner())
	}
	w.zone.CloseAfter(farewellTime)
	if err := w.prizes.Give(t, w.zone, won.Boss, won, winners...); err != nil {
		return err
	}
	for _, player := range winners {
		user.Notify(t, user.Player(player), &pb.GSCL_CLEARED_NOT{Boss: won.Boss, Loot: toGoods(won.Loot), ClosesInMs: uint32(farewellTime.Milliseconds())})
	}
	return nil
}

func payPrize(t *user.Turn, player int64, won prize) error {
	_, err := user.Await(t, procs.PayBossLoot{PlayerID: player, Boss: int64(won.Boss), Loot: won.Loot})
	if err == nil {
		user.Notify(t, user.Player(player), &pb.GSGS_GOODS_CHANGED_NOT{})
	}
	return err
}
