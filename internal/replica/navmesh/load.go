package navmesh

import (
	"fmt"
	"io/fs"
	"math"

	"github.com/lamina-mmo/lamina/internal/replica/navmesh/meshfile"
)

// Load reads a walkable mesh from an .obj, .gltf or .glb file. Such files have Y up, so a file's
// (x, y, z) becomes X = x, Y = z and Z = y. An error names the file and the cause.
func Load(files fs.FS, name string) (*Mesh, error) {
	faces, err := readFaces(files, name, MaxTriangles)
	if err != nil {
		return nil, err
	}
	var fromAbove, fromFront float64
	all := box{faces[0][0], faces[0][0]}
	for _, f := range faces {
		a, b, c := pointOf(f[0]), pointOf(f[1]), pointOf(f[2])
		n := normal(a, b, c)
		fromAbove, fromFront, all = fromAbove+math.Abs(n.Z), fromFront+math.Abs(n.Y), all.with(boxOf(a, b, c))
	}
	// Ground would have to slope by more than 63 degrees on average to look like this.
	if fromFront > 2*fromAbove {
		return nil, fmt.Errorf("%s: the mesh stands upright, as if Z were up in the file: export it with Y up", name)
	}
	m, err := build(faces, seamOf(all))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if len(m.triangles) == 0 {
		return nil, fmt.Errorf("%s: no face has any area when seen from above, so there is nothing to walk on", name)
	}
	return m, nil
}

// readFaces returns at least one face, with Z up.
func readFaces(files fs.FS, name string, limit int) ([]face, error) {
	faces, err := meshfile.Read(files, name, limit)
	for i := range faces {
		for j, corner := range faces[i] {
			faces[i][j] = [3]float32{corner[0], corner[2], corner[1]}
		}
	}
	return faces, err
}
