package meshfile

import (
	"errors"
	"fmt"
	"math"
)

type node struct {
	Name        string
	Children    []int
	Mesh        *int
	Matrix      *transform
	Translation vertex
	Rotation    *[4]float64
	Scale       *vertex
	Extensions  struct {
		Instancing *struct{} `json:"EXT_mesh_gpu_instancing"`
	}
}

type primitive struct {
	Attributes struct{ Position *int }
	Indices    *int
	Mode       *int
}

// The modes of a primitive that make triangles. Lower ones make points and lines.
const (
	modeTriangles = 4 + iota
	modeStrip
	modeFan
)

// A transform is a 4 by 4 matrix, column by column.
type transform [16]float64

var identity = transform{0: 1, 5: 1, 10: 1, 15: 1}

// The conversions in these methods keep the compiler from fusing a product with a sum, as it does on some
// processors. Servers of all kinds then load a file to the same numbers, and agree on its digest.

func (t *transform) times(inner transform) (product transform) {
	for i := range product {
		for k := range 4 {
			product[i] += float64(t[4*k+i%4] * inner[i/4*4+k])
		}
	}
	return product
}

func (t *transform) apply(v vertex) (moved vertex) {
	for i := range moved {
		moved[i] = float64(t[i]*v[0]) + float64(t[4+i]*v[1]) + float64(t[8+i]*v[2]) + t[12+i]
	}
	return moved
}

func (n *node) transform() transform {
	if n.Matrix != nil {
		return *n.Matrix
	}
	t := identity
	if q := n.Rotation; q != nil && *q != [4]float64{} {
		product := func(i, j int) float64 { return float64(q[i] * q[j]) }
		twice := 2 / (product(0, 0) + product(1, 1) + product(2, 2) + product(3, 3))
		for i := range 3 {
			j, k := (i+1)%3, (i+2)%3
			t[4*i+i] = 1 - float64(twice*(product(j, j)+product(k, k)))
			t[4*i+j] = twice * (product(i, j) + product(k, 3))
			t[4*i+k] = twice * (product(i, k) - product(j, 3))
		}
	}
	if n.Scale != nil {
		for i := range 12 {
			t[i] *= n.Scale[i/4]
		}
	}
	copy(t[12:], n.Translation[:])
	return t
}

// roots returns the nodes of the default scene or, in a file without scenes, all that have no parent.
func (d *document) roots() ([]int, error) {
	if len(d.Scenes) > 0 {
		scene, err := item(d.Scenes, d.Scene, "scene")
		if err != nil {
			return nil, err
		}
		// A scene that lists no nodes is treated as no scene.
		if len(scene.Nodes) > 0 {
			return scene.Nodes, nil
		}
	}
	if len(d.Nodes) == 0 {
		for i := range d.Meshes {
			d.Nodes = append(d.Nodes, node{Mesh: &i})
		}
	}
	isChild := map[int]bool{}
	for _, n := range d.Nodes {
		for _, child := range n.Children {
			isChild[child] = true
		}
	}
	var roots []int
	for i := range d.Nodes {
		if !isChild[i] {
			roots = append(roots, i)
		}
	}
	return roots, nil
}

func (r *gltfReader) addScene() error {
	roots, err := r.roots()
	if err != nil {
		return err
	}
	type family struct {
		children []int
		parent   transform
	}
	visited := make([]bool, len(r.Nodes))
	for pending := []family{{roots, identity}}; len(pending) > 0; pending = pending[1:] {
		for _, index := range pending[0].children {
			n, err := item(r.Nodes, index, "node")
			if err != nil {
				return err
			}
			if visited[index] {
				return fmt.Errorf("node %d has two parents, or is its own ancestor", index)
			}
			visited[index] = true
			placement := pending[0].parent.times(n.transform())
			if err := r.addNode(n, &placement); err != nil {
				return fmt.Errorf("node %d %.40q: %w", index, n.Name, err)
			}
			pending = append(pending, family{n.Children, placement})
		}
	}
	return nil
}

func (r *gltfReader) addNode(n *node, placement *transform) error {
	if n.Mesh == nil {
		return nil
	}
	if n.Extensions.Instancing != nil {
		return errors.New("it uses GPU instancing: export it without that")
	}
	mesh, err := item(r.Meshes, *n.Mesh, "mesh")
	if err != nil {
		return err
	}
	r.placed += len(mesh.Primitives)
	if r.placed > r.out.limit {
		return fmt.Errorf("the mesh is too large: the limit is %d triangles, and as many primitives", r.out.limit)
	}
	for _, p := range mesh.Primitives {
		if err := r.addPrimitive(p, placement); err != nil {
			return err
		}
	}
	return nil
}

func (r *gltfReader) addPrimitive(p primitive, placement *transform) error {
	mode := modeTriangles
	if p.Mode != nil {
		mode = *p.Mode
	}
	if p.Attributes.Position == nil || mode < modeTriangles || mode > modeFan {
		return nil
	}
	positions, err := r.open(*p.Attributes.Position, "VEC3")
	if err != nil {
		return err
	}
	order := positions
	if p.Indices != nil {
		order, err = r.open(*p.Indices, "SCALAR")
		if err != nil {
			return err
		}
	}
	stride := 1
	if mode == modeTriangles {
		stride = 3
	}
	if order.Count%stride != 0 {
		return fmt.Errorf("accessor %d: its %d corners do not make whole triangles", order.index, order.Count)
	}
	for first := 0; first+2 < order.Count; first += stride {
		picks := [3]int{first, first + 1, first + 2}
		if mode == modeFan {
			picks[0] = 0
		}
		var corners [3]vertex
		for i, pick := range picks {
			if p.Indices != nil {
				index := order.number(pick, 0)
				if !(index >= 0 && index < float64(positions.Count)) || index != math.Trunc(index) {
					return fmt.Errorf("accessor %d: index %.10g is out of range: there are %d vertices", order.index, index, positions.Count)
				}
				pick = int(index)
			}
			corners[i] = placement.apply(vertex{positions.number(pick, 0), positions.number(pick, 1), positions.number(pick, 2)})
			if err := checkVertex(corners[i]); err != nil {
				return fmt.Errorf("accessor %d: vertex %d: %w", positions.index, pick, err)
			}
		}
		if err := r.out.add(corners[:]...); err != nil {
			return err
		}
	}
	return nil
}
