package world

import (
	"cmp"
	"errors"
	"math"
	"time"

	"github.com/lamina-mmo/lamina/internal/database/procs"
	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/internal/engine/writes"
	"github.com/lamina-mmo/lamina/internal/replica/scene"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets/pb"
)

// This file finds the zone and the point at which an avatar appears.

// mostCatchUp bounds how far, in time of walking, a client's word may take its avatar from the saved position.
const mostCatchUp = 30 * time.Second

// areaOf returns the map of a zone, a template or a copy, or nil.
func (w *World) areaOf(id string) *area { return cmp.Or(w.named[id], w.named[MapOf(id)]) }

// reserveIn reserves a place for the turn's player. It returns the zone or the copy that it has asked last, even if that refuses.
// moving says that the avatar is there already, and is only changing servers.
func (w *World) reserveIn(t *user.Turn, id string, moving bool) (*Zone, error) {
	a := w.areaOf(id)
	switch {
	case a.layout.MeshBytes() != nil && !w.visits.Of(t).Meshes:
		return nil, errNoMeshes
	case id != a.layout.Name:
		z := w.copyOf(id)
		if z == nil {
			return nil, errClosed
		}
		return z, z.reserve(t, &clusterpb.GSGS_ZONE_RESERVE_REQ{Moving: moving})
	case a.main != nil && moving:
		return a.main, nil
	case a.main != nil && a.layout.Copies == 0:
		return a.main, a.main.reserve(t, &clusterpb.GSGS_ZONE_RESERVE_REQ{})
	}
	return w.findCopy(t, a)
}

// findPlace returns where the player last stood, or else where it comes back.
func (w *World) findPlace(t *user.Turn, moving bool, seen *pb.LastSeen) (*Zone, Point, error) {
	id, at, err := w.lastPlace(t, seen)
	if err != nil {
		return nil, Point{}, err
	}
	z, err := w.reserveIn(t, id, moving)
	if a := w.areaOf(id); err != nil && !moving && !writes.Transient(err) && a.main != nil && id != a.layout.Name {
		id = a.layout.Name // Its overflow copy is full or gone, so it needs room in the zone as a newcomer does.
		z, err = w.reserveIn(t, id, false)
	}
	unreachable := z != nil && writes.Transient(err)
	switch {
	// With no authority to ask, walking is better than waiting. But only an instance can say whom it admits.
	case err == nil, unreachable && (z.template == nil || moving):
		return z, at, nil
	case unreachable && !z.hasClosed(t) && w.shard.Cluster.IsShard(z.assignment.Server):
		return nil, Point{}, err
	case id != MapOf(id) && w.named[id] == nil:
		z, at = w.wayOut(t, id, at, moving)
		return z, at, nil
	case id == w.first.ID():
		return nil, Point{}, err
	}
	if z, err = w.reserveIn(t, w.first.ID(), false); err != nil && !writes.Transient(err) {
		return nil, Point{}, err
	}
	return cmp.Or(z, w.first), w.first.Map.Spawn, nil
}

// lastPlace returns a place that this version of the game has: the player's latest, or else a spawn point.
func (w *World) lastPlace(t *user.Turn, seen *pb.LastSeen) (id string, at Point, _ error) {
	s, crashed := w.visits.Of(t), false
	id, at = s.Zone, s.At
	if id == "" {
		found, err := user.Await(t, procs.FindAvatar{PlayerID: t.Player()})
		if err != nil {
			return "", Point{}, err
		}
		for _, row := range found {
			id, at, crashed = row.Zone, Point{X: row.X, Y: row.Y, Z: row.Z}, row.Walking
		}
	}
	switch a := w.areaOf(id); { // The game's maps may have changed since.
	case a == nil || a.main == nil && id == a.layout.Name:
		return w.first.ID(), w.first.Map.Spawn, nil
	case !a.layout.Clear(at, at):
		return id, a.layout.Spawn, nil
	case crashed && seen.GetZone() == a.layout.Name:
		return id, w.catchUp(a.layout, at, Point{X: seen.X, Y: seen.Y, Z: seen.Z}), nil
	}
	return id, at, nil
}

// catchUp returns where the client last saw its avatar, if that can have walked there since it was saved.
func (w *World) catchUp(layout *scene.Layout, saved, seen Point) Point {
	// The slack allows for a save that was under way, and for an avatar that is faster than the map says.
	reach := 2 * layout.Speed * min(w.saveTime+time.Second, mostCatchUp).Seconds()
	if !(math.Hypot(seen.X-saved.X, seen.Y-saved.Y) <= reach) || math.IsNaN(seen.Z-seen.Z) {
		return saved
	}
	path, found := layout.Path(saved, seen)
	at := saved
	for _, corner := range path {
		at, reach = corner, reach-math.Hypot(corner.X-at.X, corner.Y-at.Y)
	}
	if !found || reach < 0 {
		return saved
	}
	return at
}

// wayOut returns where an avatar goes from a copy that has closed or does not admit it. It cannot stay, so it goes there even if that is full.
// moving says that the avatar was in the copy until now, so it keeps its place in a full successor too.
func (w *World) wayOut(t *user.Turn, id string, at Point, moving bool) (*Zone, Point) {
	a := w.areaOf(id)
	if successor := w.ended[id].successor; successor != "" {
		if z, err := w.reserveIn(t, successor, moving); err == nil {
			return z, at
		}
	}
	if a.template != nil {
		a, at = w.named[a.template.declared.ExitTo], a.template.declared.ExitAt
	}
	z, err := w.reserveIn(t, a.layout.Name, false)
	switch {
	case errors.Is(err, errNoMeshes):
		return w.first, w.first.Map.Spawn
	case err != nil:
		z = a.main
	}
	return z, at
}
