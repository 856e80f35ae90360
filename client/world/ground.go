package world

import (
	"fmt"
	"hash/maphash"
	"math"

	"github.com/lamina-mmo/lamina/internal/replica/navmesh"
	"github.com/lamina-mmo/lamina/internal/replica/snapshot"
	"github.com/lamina-mmo/lamina/internal/replica/terrain"
	"github.com/lamina-mmo/lamina/packets/pb"
)

// A Point is a place in a zone's units. Z is its height, which is 0 in a flat zone.
type Point struct{ X, Y, Z float64 }

// A place is a position in steps from the zone's origin.
type place struct{ x, y, z uint32 }

func placeOf(c *snapshot.Copy) place { return place{uint32(c.X), uint32(c.Y), uint32(c.Z)} }

// ground is where the avatar can walk in one zone.
type ground struct {
	origin  Point
	step    float64
	highest place
	bounds  terrain.Ground // counted from the origin

	// shared holds the zone's mesh. In a flat zone it is nil until a path is asked for.
	shared *sharedMesh
	meshed bool
}

func groundOf(zone *pb.GSCL_ZONE_NOT) ground {
	g := ground{step: zone.Precision, bounds: terrain.Of(zone), meshed: zone.Ground != nil}
	g.highest = place{g.steps(zone.Width), g.steps(zone.Height), g.steps(zone.Ground.GetRise())}
	if g.meshed {
		g.origin = Point{zone.Ground.OriginX, zone.Ground.OriginY, zone.Ground.OriginZ}
		g.shared = meshes.get(meshKey{digest: zone.Ground.Digest, bytes: int(zone.Ground.Bytes)})
		for i := range g.bounds.Walls {
			g.bounds.Walls[i].X -= g.origin.X
			g.bounds.Walls[i].Y -= g.origin.Y
		}
		// The last step may lie just beyond the size, because that is rounded.
		g.bounds.Width, g.bounds.Height = float64(g.highest.x)*g.step, float64(g.highest.y)*g.step
	}
	return g
}

func (g *ground) steps(length float64) uint32 { return uint32(max(snapshot.Steps(length, g.step), 0)) }

func (g *ground) point(p place) Point {
	return Point{g.origin.X + float64(p.x)*g.step, g.origin.Y + float64(p.y)*g.step, g.origin.Z + float64(p.z)*g.step}
}

// walk returns where a straight walk ends, once that is rounded to steps.
func (g *ground) walk(from place, x, y float64) (_ place, ok bool) {
	x, y = x-g.origin.X, y-g.origin.Y
	if g.meshed {
		x, y = math.Round(x/g.step)*g.step, math.Round(y/g.step)*g.step
	}
	to := place{x: g.steps(x), y: g.steps(y)}
	if !g.bounds.Clear(x, y, x, y) || !g.bounds.Clear(float64(from.x)*g.step, float64(from.y)*g.step, float64(to.x)*g.step, float64(to.y)*g.step) {
		return place{}, false
	}
	if !g.meshed {
		return to, true
	}
	mesh, end := g.shared.mesh.Load(), g.point(to)
	if mesh == nil {
		return place{}, false
	}
	// The server allows two steps, so it accepts whatever passes here.
	z, ok := mesh.Walk(navmesh.Point(g.point(from)), end.X, end.Y, g.step)
	to.z = min(g.steps(z-g.origin.Z), g.highest.z)
	return to, ok
}

// Clear reports whether a straight walk stays within the zone and off every wall. On a mesh it must also
// follow connected floor, starting on the floor whose height is nearest to the avatar's.
func (v *View) Clear(fromX, fromY, toX, toY float64) bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	g := &v.ground
	inBounds := g.bounds.Clear(fromX-g.origin.X, fromY-g.origin.Y, toX-g.origin.X, toY-g.origin.Y)
	if !inBounds || !g.meshed {
		return inBounds
	}
	mesh := g.shared.mesh.Load()
	if mesh == nil {
		return false
	}
	floor, ok := mesh.Snap(navmesh.Point{X: fromX, Y: fromY, Z: g.point(v.at).Z}, g.step)
	if ok {
		_, ok = mesh.Walk(navmesh.Point{X: fromX, Y: fromY, Z: floor.Z}, toX, toY, g.step)
	}
	return ok
}

// Path returns the corners of a short way from the avatar to a point, on the floor whose height is nearest
// to z. It reports false if there is no way, or the mesh has not loaded. Take waypoints from the straight line
// between one corner and the next. Aiming anew from each rounded position drifts off that line, into a wall.
// In a flat zone z is ignored, and the path keeps two steps of precision away from the walls, even at its end.
func (v *View) Path(x, y, z float64) (_ []Point, found bool) {
	v.mu.Lock()
	if v.ground.shared == nil {
		v.ground.shared = meshes.get(meshKey{digest: maphash.String(wallSeed, fmt.Sprint(v.ground.step, v.ground.bounds)), flat: true})
	}
	g, from := v.ground, navmesh.Point(v.ground.point(v.at))
	v.mu.Unlock()

	mesh, tolerance := g.shared.mesh.Load(), 2*g.step
	if !g.meshed {
		if !g.bounds.Clear(x, y, x, y) {
			return nil, false
		}
		mesh = g.shared.build(func() *navmesh.Mesh {
			return navmesh.FromWalls(g.bounds.Width, g.bounds.Height, g.bounds.Walls, 2*g.step)
		})
		// An avatar may stand nearer to a wall than this mesh reaches.
		z, tolerance = 0, 4*g.step+0.02
	}
	if mesh == nil {
		return nil, false
	}
	corners, found := mesh.Path(from, navmesh.Point{X: x, Y: y, Z: z}, tolerance)
	if !found {
		return nil, false
	}
	// An avatar that stands just off the mesh steps onto it first, so that every later line lies on it.
	var path []Point
	if start, _ := mesh.Snap(from, tolerance); start.X != from.X || start.Y != from.Y {
		path = append(path, Point(start))
	}
	for _, corner := range corners {
		path = append(path, Point(corner))
	}
	return path, true
}
