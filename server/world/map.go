package world

import (
	"errors"

	"github.com/lamina-mmo/lamina/internal/replica/navmesh"
	"github.com/lamina-mmo/lamina/internal/replica/scene"
	"github.com/lamina-mmo/lamina/internal/replica/terrain"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

type (
	// A Point is a place in a zone: X, Y and the height Z. The unit is the game's choice.
	Point = scene.Point
	// A Rect is an area with sides along the axes: X, Y, Width and Height.
	Rect = terrain.Rect
	// A Gate has a Name and an Area, and leads To a zone and a point of Arrival there.
	Gate = scene.Gate
	// A Map is the fixed part of a zone. docs/reference/world.md lists its fields.
	Map = scene.Map
	// Ground names, among some Files, the Mesh that can be walked on, and the Solid geometry that blocks sight.
	Ground = scene.Ground
)

// lay reads the files that a map names, if any.
func lay(m Map) (_ *scene.Layout, err error) {
	g := m.Ground
	switch {
	case g.Files == nil && g.Mesh == "" && g.Solid == "":
		return scene.Lay(m), nil
	case g.Files == nil || g.Mesh == "":
		return nil, errors.New("its Ground needs both Files and Mesh")
	}
	mesh, err := navmesh.Load(g.Files, g.Mesh)
	var solid *navmesh.Solid
	if err == nil && g.Solid != "" {
		solid, err = navmesh.LoadSolid(g.Files, g.Solid)
	}
	if err != nil {
		return nil, err
	}
	return scene.LayOnMesh(m, mesh, solid)
}

// meshPartBytes is how much of a mesh one request reads.
const meshPartBytes = 32 << 10

func (w *World) readMesh(t *user.Turn, req *pb.CLGS_GROUND_REQ) (*pb.GSCL_GROUND_ACK, error) {
	avatar := w.Avatar(t)
	if avatar == nil {
		return nil, errNotInWorld
	}
	mesh := avatar.zone.layout.MeshBytes()
	if mesh == nil || req.Digest != avatar.zone.layout.MeshDigest() {
		return nil, packets.Errorf(packets.NotFound, "the zone that you are in has no such mesh")
	}
	rest := mesh[min(int64(req.Offset), int64(len(mesh))):]
	return &pb.GSCL_GROUND_ACK{Part: rest[:min(len(rest), meshPartBytes)]}, nil
}

// Clear reports whether a straight walk stays within the zone and off every wall. On a mesh, it must end on the floor of to.
func (z *Zone) Clear(from, to Point) bool { return z.layout.Clear(from, to) }

// Path returns the corners of a short way round walls and over floors, for [Entity.Follow]. The last corner is to.
// It reports false if there is no way.
func (z *Zone) Path(from, to Point) (corners []Point, found bool) { return z.layout.Path(from, to) }

// Sees reports whether one who stands at a point has a line of sight to one who stands at another. In a flat zone, walls block it.
func (z *Zone) Sees(from, to Point) bool { return z.layout.Sees(from, to) }

// Anywhere returns a random point at which one can stand.
func (z *Zone) Anywhere(t *user.Turn) Point { return z.layout.Anywhere(t.Rand()) }
