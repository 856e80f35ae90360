// Package meshfile reads the triangles of OBJ and glTF files, and nothing else that they hold.
// It keeps no state, so any goroutine may call it.
package meshfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"path"
	"strings"
)

const (
	// MaxFileBytes is the size of the largest file, and of all the buffers that a glTF file names.
	MaxFileBytes = 256 << 20
	// MaxCoordinate is how far a vertex may be from the origin, along each axis.
	MaxCoordinate = 1_000_000
)

// A Triangle is three corners, each with the file's own x, y and z.
type Triangle = [3][3]float32

type vertex = [3]float64

// Read returns the triangles of an .obj, .gltf or .glb file, of which there must be from 1 to limit.
// An error starts with the file's name.
func Read(files fs.FS, name string, limit int) ([]Triangle, error) {
	out := collector{limit: limit}
	if err := read(files, name, &out); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return out.triangles, nil
}

func read(files fs.FS, name string, out *collector) error {
	extension := strings.ToLower(path.Ext(name))
	if extension != ".obj" && extension != ".gltf" && extension != ".glb" {
		return errors.New("a mesh must be an .obj, .gltf or .glb file: export it as one of those")
	}
	data, err := readFile(files, name, MaxFileBytes)
	if err != nil {
		return err
	}
	if err := checkKind(data); err != nil {
		return err
	}
	switch {
	case extension != ".obj":
		err = readGLTF(files, name, data, out)
	case bytes.HasPrefix(data, []byte(glbMagic)) || bytes.HasPrefix(bytes.TrimSpace(data), []byte("{")):
		err = errors.New("it is not an OBJ file, and looks like glTF: give it the extension .glb or .gltf")
	default:
		err = readOBJ(data, out)
	}
	if err == nil && len(out.triangles) == 0 {
		return errors.New("it has no faces: bake the mesh before you export it, and export faces, not only points or lines")
	}
	return err
}

func readFile(files fs.FS, name string, limit int) ([]byte, error) {
	if files == nil {
		return nil, errors.New("no file system was given to read it from")
	}
	if !fs.ValidPath(name) {
		return nil, errors.New(`the name must be a path within the game's files, with forward slashes and without "." or ".."`)
	}
	file, err := files.Open(name)
	if err != nil {
		var named *fs.PathError
		if errors.As(err, &named) {
			return nil, named.Err // the caller names the file
		}
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, int64(limit)+1))
	if len(data) > limit {
		return nil, fmt.Errorf("it is too large: the limit is %d MiB", MaxFileBytes>>20)
	}
	return data, err
}

// checkKind fails for the files that are most often mistaken for a mesh.
func checkKind(data []byte) error {
	if len(data) == 0 {
		return errors.New("the file is empty")
	}
	for _, kind := range [...]struct{ start, what string }{
		{"Kaydara FBX", "an FBX file: export it as OBJ or glTF, because renaming does not convert it"},
		{"; FBX", "an FBX file: export it as OBJ or glTF, because renaming does not convert it"},
		{"BLENDER", "a Blender project: export it as OBJ or glTF"},
		{"[gd_", "a Godot resource: export its mesh as OBJ or glTF"},
		{"TESM", "a set of Detour tiles: export its detail triangles as OBJ"},
		{"PK\x03\x04", "a ZIP archive: unpack it"},
		{"version https://git-lfs", "a Git LFS pointer: run git lfs pull to fetch the file itself"},
	} {
		if bytes.HasPrefix(data, []byte(kind.start)) {
			return errors.New("it is " + kind.what)
		}
	}
	return nil
}

// A collector gathers triangles up to a limit.
type collector struct {
	triangles []Triangle
	limit     int
}

func (c *collector) add(corners ...vertex) error {
	if len(c.triangles) == c.limit {
		return fmt.Errorf("the mesh is too large: the limit is %d triangles", c.limit)
	}
	var t Triangle
	for i, v := range corners {
		t[i] = [3]float32{float32(v[0]), float32(v[1]), float32(v[2])}
	}
	c.triangles = append(c.triangles, t)
	return nil
}

func checkVertex(v vertex) error {
	for _, n := range v {
		if math.IsNaN(n) || math.IsInf(n, 0) {
			return fmt.Errorf("a coordinate is %v, which is not a finite number", n)
		}
		if math.Abs(n) > MaxCoordinate {
			return fmt.Errorf("the coordinate %g is too large: the limit is %d either way", n, MaxCoordinate)
		}
	}
	return nil
}
