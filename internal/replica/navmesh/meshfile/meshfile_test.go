package meshfile_test

import (
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"math"
	"strings"
	"testing"
	"testing/fstest"

	"pgregory.net/rapid"

	"github.com/lamina-mmo/lamina/internal/replica/navmesh/meshfile"
)

const (
	vertices = "v 0 0 0\nv 1 0 0\nv 0 0 2\n"
	triangle = "[[0 0 0] [1 0 0] [0 0 2]]"
	limit    = 100
)

// buffer has three positions, each followed by 4 bytes of something else, and then three indices.
func buffer(x float32, lastIndex uint16) string {
	data, _ := binary.Append(nil, binary.LittleEndian, []float32{0, 0, 0, 9, x, 0, 0, 9, 0, 0, 2, 9})
	data, _ = binary.Append(data, binary.LittleEndian, []uint16{0, 1, lastIndex, 0})
	return string(data)
}

// gltf returns a file with one triangle, after making each pair of replacements in it.
func gltf(replacements ...string) string {
	return strings.NewReplacer(replacements...).Replace(`{"asset": {"version": "2.0"},
"scenes": [{"nodes": [0]}], "nodes": [{"mesh": 0}],
"meshes": [{"primitives": [{"attributes": {"POSITION": 0}, "indices": 1}]}],
"accessors": [{"bufferView": 0, "componentType": 5126, "count": 3, "type": "VEC3"}, {"bufferView": 1, "componentType": 5123, "count": 3, "type": "SCALAR"}],
"bufferViews": [{"buffer": 0, "byteLength": 48, "byteStride": 16}, {"buffer": 0, "byteOffset": 48, "byteLength": 6}],
"buffers": [{"uri": "my%20data.bin"}]}`)
}

func embedded(data string) string {
	return gltf("my%20data.bin", "data:application/octet-stream;base64,"+base64.StdEncoding.EncodeToString([]byte(data)))
}

func glb() string {
	size := func(n int) string { return string(binary.LittleEndian.AppendUint32(nil, uint32(n))) }
	text, data := gltf(`"uri": "my%20data.bin"`, ""), buffer(1, 2)
	chunks := size(len(text)) + "JSON" + text + size(len(data)) + "BIN\x00" + data
	return "glTF" + size(2) + size(12+len(chunks)) + chunks
}

func read(name, content string) ([]meshfile.Triangle, error) {
	return meshfile.Read(fstest.MapFS{"maps/" + name: {Data: []byte(content)}, "maps/my data.bin": {Data: []byte(buffer(1, 2))}}, "maps/"+name, limit)
}

var goodFiles = []struct{ name, content, want string }{
	{"plain.obj", vertices + "f 1 2 3", triangle},
	{"windows.OBJ", "\uFEFFv 0 0 0\r\nv 1 0 0\r\nv 0 0 2\r\nf 1 2 3\r\n", triangle},
	{"full.obj", "# by a tool\nmtllib C:\\maps\\\n" + vertices + "vt 0 0\nvn 0 1 0\no a\ng b c\ns off\nusemtl d\nl 1 2\nf 1/1/1 2//1 3/1 # top\n", triangle},
	{"relative.obj", "v 5 5 5\n" + vertices + "f -3 -2 \\\n -1\nv 6 6 6\n", triangle},
	{"colors.obj", "v\t0 0 0 1\n  v  +1.0e0 0 0 .5 .5 .5\nv 0 0 2\nf 1 2 3\n", triangle},
	{"external.gltf", gltf(), triangle},
	{"embedded.gltf", embedded(buffer(1, 2)), triangle},
	{"binary.glb", glb(), triangle},
	{"unindexed.gltf", gltf(`, "indices": 1`, `, "mode": 6`), triangle},
	{"bare.gltf", gltf(`"scenes": [{"nodes": [0]}], "nodes": [{"mesh": 0}],`, ""), triangle},
	{"unused.gltf", gltf(`{"mesh": 0}`, `{"mesh": 0}, {"mesh": 0}`), triangle},
	{"matrix.gltf", gltf(`"mesh": 0`, `"mesh": 0, "matrix": [2,0,0,0, 0,1,0,0, 0,1,1,0, 5,6,7,1]`), "[[5 6 7] [7 6 7] [5 8 9]]"},
	// The child is scaled, turned by a quarter about y, and moved. Then its parent is doubled.
	{"nested.gltf", gltf(`{"mesh": 0}`, `{"children": [1], "scale": [2,2,2]},
		{"mesh": 0, "scale": [3,1,1], "rotation": [0,0.70710678,0,0.70710678], "translation": [10,1,10]}`), "[[20 2 20] [20 2 14] [24 2 20]]"},
}

func TestGoodFiles(t *testing.T) {
	for _, c := range goodFiles {
		if got, err := read(c.name, c.content); fmt.Sprint(got) != "["+c.want+"]" {
			t.Errorf("%s: got %v, %v", c.name, got, err)
		}
	}
}

func TestBrokenFiles(t *testing.T) {
	for _, c := range [][3]string{
		{"a.obj", "", "the file is empty"},
		{"a.obj", vertices, "it has no faces"},
		{"a.obj", vertices + "f 1 2 4", "line 4: index 4 is out of range"},
		{"a.obj", vertices + "f 1 2 -4", "line 4: index -4 is out of range"},
		{"a.obj", vertices + "f 0 1 2", "line 4: index 0 is out of range"},
		{"a.obj", vertices + "f 1 2", "line 4: a face needs 3 corners, and this has 2: the file may be truncated"},
		{"a.obj", vertices + "f 1 2 3 \\", "line 4: the file is truncated"},
		{"a.obj", "v 0 0", "line 1: a vertex needs 3 coordinates"},
		{"a.obj", "\nv 0 nan 0", "line 2: a coordinate is NaN"},
		{"a.obj", "v 0 1e9 0", "line 1: the coordinate 1e+09 is too large"},
		{"a.obj", "v 0,5 1 0", `line 1: "0,5" has a decimal comma`},
		{"a.obj", "v0 1 0", `line 1: "v0" is not a statement`},
		{"a.obj", vertices + strings.Repeat("f 1 2 3\n", limit+1), "line 104: the mesh is too large: the limit is 100 triangles"},
		{"a.obj", vertices + "f" + strings.Repeat(" 1", 2000), "line 4: a face has 2000 corners"},
		{"a.obj", "Kaydara FBX Binary  \x00", "it is an FBX file"},
		{"a.obj", glb(), "looks like glTF"},
		{"a.fbx", "", "must be an .obj, .gltf or .glb file"},
		{"a.glb", "version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"},
		{"a.glb", glb()[:100], "it is truncated: it has 100 of its"},
		{"a.gltf", gltf()[:100], "line 3: it is truncated"},
		{"a.gltf", vertices, "line 1: it is not glTF"},
		{"a.gltf", gltf("2.0", "1.0"), "it is glTF 1.0"},
		{"a.gltf", gltf(`"mesh": 0`, `"mesh": "floor"`), "line 2: Nodes.Mesh cannot be a JSON string"},
		{"a.gltf", gltf(`"scenes"`, `"extensionsRequired": ["KHR_draco_mesh_compression"], "scenes"`), "Draco compression"},
		{"a.gltf", gltf(`"mesh": 0`, `"children": [0]`), "node 0 has two parents, or is its own ancestor"},
		{"a.gltf", gltf(`"indices": 1`, `"indices": 7`), "accessor 7 is out of range"},
		{"a.gltf", gltf(`"indices": 1`, `"mode": 1`), "it has no faces"},
		{"a.gltf", gltf(`"count": 3`, `"count": 4`), "accessor 0: its 4 elements do not fit"},
		{"a.gltf", gltf("my%20", "lost "), "accessor 0: buffer 0: maps/lost data.bin: file does not exist"},
		{"a.gltf", gltf("my%20", "../../"), "is outside the game's files"},
		{"a.gltf", gltf("my%20", "file:///"), "is outside the game's files"},
		{"a.gltf", embedded(buffer(1, 2)[:40]), "accessor 0: buffer 0 is truncated"},
		{"a.gltf", embedded(buffer(1, 3)), "accessor 1: index 3 is out of range"},
		{"a.gltf", embedded(buffer(float32(math.NaN()), 2)), "accessor 0: vertex 1: a coordinate is NaN"},
	} {
		if _, err := read(c[0], c[1]); err == nil || !strings.HasPrefix(err.Error(), "maps/"+c[0]+": ") || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("got %v, want %s", err, c[2])
		}
	}
}

func TestConcaveFacesKeepTheirArea(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		radii := rapid.SliceOfN(rapid.Float64Range(1, 10), 3, 30).Draw(t, "radii")
		turn := rapid.SampledFrom([]float64{2, -2}).Draw(t, "winding") * math.Pi / float64(len(radii))
		obj, face, want := "", "f", 0.0
		for i, radius := range radii {
			obj += fmt.Sprintln("v", radius*math.Cos(turn*float64(i)), 0, radius*math.Sin(turn*float64(i)))
			face += fmt.Sprint(" ", i+1)
			want += radius * radii[(i+1)%len(radii)] * math.Abs(math.Sin(turn))
		}
		triangles, err := read("star.obj", obj+face)
		got := 0.0
		for _, c := range triangles {
			got += math.Abs(float64((c[1][0]-c[0][0])*(c[2][2]-c[0][2]) - (c[1][2]-c[0][2])*(c[2][0]-c[0][0])))
		}
		if err != nil || math.Abs(got-want) > 0.01 {
			t.Fatalf("twice the area is %v, want %v: %v", got, want, err)
		}
	})
}

func fuzz(f *testing.F, name string) {
	for _, c := range goodFiles {
		f.Add(c.content)
	}
	f.Fuzz(func(t *testing.T, content string) {
		if triangles, err := read(name, content); err == nil && (len(triangles) == 0 || len(triangles) > limit) {
			t.Fatalf("it has %d triangles", len(triangles))
		}
	})
}

func FuzzOBJ(f *testing.F)  { fuzz(f, "a.obj") }
func FuzzGLTF(f *testing.F) { fuzz(f, "a.gltf") }
