package world

import (
	"github.com/lamina-mmo/lamina/internal/database/procs"
	"github.com/lamina-mmo/lamina/internal/engine"
	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/internal/replica/scene"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets/pb"
)

// A traveller is a player in the world: its avatar, its client's view, and the
// checks on its moves.
type traveller struct {
	world   *World
	player  int64
	epoch   int64
	stamp   int64 // of its avatars
	avatar  *Entity
	unsaved bool // it has been moved outside its player's turns

	scene.Viewer
}

// startView tells the client where it is, and has it see all there anew.
func (tr *traveller) startView(t *user.Turn) {
	e, s := tr.avatar, tr.world.visits.Of(t)
	s.views++
	// Short, and yet not that of a view before, here or on the last server.
	tr.Start(1+uint32(tr.epoch%64)<<7+s.views%128, &e.body)
	zone := e.zone.layout.Describe(tr.world.shapes, tr.world.cfg.TickRate)
	zone.View, zone.Avatar, zone.X, zone.Y = tr.View, e.ID(), uint32(e.body.State().X), uint32(e.body.State().Y)
	t.Push(zone)
}

func (tr *traveller) sendSnapshot() {
	w := tr.world
	if s := &w.snapshot; tr.Snapshot(s, w.cfg.SnapshotBytes) && w.shard.Players.Stream(tr.player, s) {
		w.metrics.snapshots.Inc()
		w.metrics.snapshotBytes.Add(float64(len(s.Records)))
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
func (tr *traveller) save(t *user.Turn) {
	at := tr.avatar.Position()
	place := procs.SaveAvatar{PlayerID: tr.player, Zone: tr.avatar.zone.Map.Name, X: at.X, Y: at.Y}
	tr.unsaved, tr.world.visits.Of(t).place = false, &place
	engine.SaveSeparately(builtin.Turn(t), place)
}
