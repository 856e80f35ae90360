package world

import (
	"time"

	"github.com/lamina-mmo/lamina/internal/database/procs"
	"github.com/lamina-mmo/lamina/internal/engine"
	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/internal/replica/scene"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets/pb"
	"github.com/lamina-mmo/lamina/server/internal/parties"
)

// A traveller is a player in the world: its avatar, its client's view, and the
// checks on its moves.
type traveller struct {
	world      *World
	player     int64
	epoch      int64
	stamp      int64 // of its avatars
	avatar     *Entity
	unsaved    bool      // it has been moved outside its player's turns
	eventsSeen uint64    // of its zone
	sentAwayAt time.Time // when it was last told to leave a copy that has closed

	scene.Viewer
}

// startView tells the client where it is, and has it see all there anew.
func (tr *traveller) startView(t *user.Turn) {
	e, s := tr.avatar, tr.world.visits.Of(t)
	s.views++
	// Short, and yet not that of a view before, here or on the last server.
	tr.Start(1+uint32(tr.epoch%64)<<7+s.views%128, &e.body)
	zone := e.zone.layout.Describe(tr.world.shapes, tr.world.cfg.TickRate)
	at := e.body.State()
	zone.View, zone.Avatar, zone.X, zone.Y, zone.Z = tr.View, e.ID(), uint32(at.X), uint32(at.Y), uint32(at.Z)
	zone.ViewLimit = uint32(e.zone.Map.ViewLimit)
	if e.zone.isCopy() {
		zone.Instance = e.zone.ID()
	}
	t.Push(zone)
}

func (tr *traveller) sendSnapshot() {
	w := tr.world
	if s := &w.snapshot; tr.Snapshot(s, w.cfg.SnapshotBytes) && w.shard.Players.Stream(tr.player, s) {
		w.metrics.snapshots.Inc()
		w.metrics.snapshotBytes.Add(float64(len(s.Records)))
	}
	tr.sendEvents()
}

// tend keeps the player's party in view, and has the avatar leave a copy that has closed.
func (tr *traveller) tend(t *user.Turn) {
	z := tr.avatar.zone
	if z.scene.Len() > z.Map.ViewLimit {
		tr.SetFriends(parties.MembersOf(t, tr.player))
	}
	if z.closed && t.Now().Sub(tr.sentAwayAt) >= time.Second {
		tr.sentAwayAt = t.Now()
		user.Notify(t, user.Player(tr.player), &clusterpb.GSGS_TRAVEL_NOT{From: z.ID()})
	}
}

func (w *World) input(_ *struct{}, t *user.Turn, in *pb.CLGS_INPUT_NOT) error {
	tr := w.traveller(t)
	if tr == nil {
		return nil
	}
	moved, refused := tr.Input(t.Now(), in)
	if refused {
		w.metrics.refusedMoves.Inc()
	}
	if moved || tr.unsaved {
		tr.save(t)
	}
	return nil
}

// save has the avatar's place stored behind the play.
func (tr *traveller) save(t *user.Turn) { tr.saveAs(t, true) }

func (tr *traveller) saveAs(t *user.Turn, walking bool) {
	s := tr.world.visits.Of(t)
	tr.unsaved, s.Zone, s.At = false, tr.avatar.zone.ID(), tr.avatar.Position()
	engine.SaveSeparately(builtin.Turn(t), tr.saving(tr.avatar.zone, s.At, walking))
}

func (tr *traveller) saving(z *Zone, at Point, walking bool) procs.SaveAvatar {
	id := z.ID()
	if z.template == nil {
		id = z.Map.Name // At its next login, the player gets whichever copy has room.
	}
	return procs.SaveAvatar{PlayerID: tr.player, Zone: id, X: at.X, Y: at.Y, Z: at.Z, Walking: walking}
}
