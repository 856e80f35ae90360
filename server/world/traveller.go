package world

import (
	"math"
	"time"

	"github.com/lamina-mmo/lamina/internal/procs"
	"github.com/lamina-mmo/lamina/internal/snapshot"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets/pb"
)

const (
	// speedMargin allows for a client's clock, and for rounding to steps.
	speedMargin = 1.1
	// maxSavedUp is how much walking a client may catch up on, after a hitch in its link.
	maxSavedUp   = time.Second
	maxWaypoints = 16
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

	viewID      uint32 // 0 until its client asks for a view
	view        snapshot.View
	input       uint32 // the last waypoint dealt with
	corrections uint32

	stride
}

// A stride is how far an avatar may walk, as of a time.
type stride struct {
	reach   float64
	reachAt time.Time
}

// startView tells the client where it is, and has it see all there anew.
func (tr *traveller) startView(t *user.Turn) {
	e, s := tr.avatar, tr.world.feature.Of(t)
	s.views++
	// Short, and yet not that of a view before, here or on the last server.
	tr.viewID = 1 + uint32(tr.epoch%64)<<7 + s.views%128
	tr.view, tr.input, tr.corrections = snapshot.View{Eye: e.wire}, 0, 0
	zone := tr.world.describe(&e.zone.Map)
	zone.View, zone.Avatar, zone.X, zone.Y = tr.viewID, e.ID(), uint32(e.wire.X), uint32(e.wire.Y)
	t.Push(zone)
}

func (tr *traveller) sendSnapshot() {
	if tr.viewID == 0 {
		return
	}
	w, source := tr.world, tr.avatar.zone.source
	s := &w.snapshot
	if w.records, s.Seq = tr.view.Encode(source, w.records[:0], w.cfg.SnapshotBytes); s.Seq == 0 {
		return
	}
	s.View, s.Tick, s.Input, s.Corrections, s.Records = tr.viewID, source.Tick(), tr.input, tr.corrections, w.records
	if w.layer.Stream(tr.player, s) {
		w.metrics.snapshots.Inc()
		w.metrics.snapshotBytes.Add(float64(len(w.records)))
	}
}

// correct makes the client start again from where the avatar is.
func (tr *traveller) correct() {
	tr.corrections++
	tr.view.Insist()
}

func (w *World) input(_ *stay, t *user.Turn, in *pb.CLGS_INPUT_NOT) error {
	tr := w.traveller(t)
	if tr == nil || tr.viewID == 0 || in.View != tr.viewID || !tr.avatar.Exists() {
		return nil
	}
	tr.view.Ack(in.Ack)
	if in.Input > tr.input {
		fresh := int(min(in.Input-tr.input, uint32(len(in.Path)/2), maxWaypoints))
		tr.input = in.Input
		tr.view.Insist()
		// Until it has seen the last correction, the client walks from the wrong place.
		if in.Corrections == tr.corrections {
			tr.walk(t, in.Path[len(in.Path)/2*2-2*fresh:])
		}
	}
	if tr.unsaved {
		tr.save(t)
	}
	return nil
}

// walk follows waypoints up to the first that is too far, out of bounds or behind a wall.
func (tr *traveller) walk(t *user.Turn, path []uint32) {
	e := tr.avatar
	z := e.zone
	speed := z.Map.Speed * speedMargin
	tr.reach = min(tr.reach+speed*t.Now().Sub(tr.reachAt).Seconds(), speed*maxSavedUp.Seconds())
	tr.reachAt = t.Now()
	for ; len(path) >= 2; path = path[2:] {
		x, y := int32(min(path[0], 2*maxSteps)), int32(min(path[1], 2*maxSteps))
		from, to := e.Position(), z.Map.point(x, y)
		length := math.Hypot(to.X-from.X, to.Y-from.Y)
		if length > tr.reach || !z.Clear(from, to) {
			tr.world.metrics.refusedMoves.Inc()
			tr.correct()
			return
		}
		tr.reach -= length
		z.source.Move(e.wire, x, y)
		tr.unsaved = true
	}
}

// save has the avatar's place stored behind the play.
func (tr *traveller) save(t *user.Turn) {
	at := tr.avatar.Position()
	place := procs.SaveAvatar{PlayerID: tr.player, Zone: tr.avatar.zone.Map.Name, X: at.X, Y: at.Y}
	tr.unsaved, tr.world.feature.Of(t).place = false, &place
	user.SaveLater(t, place)
}
