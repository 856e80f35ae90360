package navmesh

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
)

// A client gets a mesh in this form. Floats are little-endian float32, and other numbers are zigzag varints.
//
//	mesh      "LNM1", float seam, the counts of vertices and of triangles, the vertices, the triangles
//	vertex    floats X, Y, Z
//	triangle  three corners, the count of its links, the links
//	corner    its vertex less that of the corner before, which may be in the triangle before
//	link      (the other triangle less this one) << 3 | partial << 2 | edge, and if partial, floats start and end
//
// The links are sent so that a client need not work them out, and cannot disagree with the server about them.
const (
	magic   = "LNM1"
	partial = 4
)

// MaxBytes is more than any mesh takes.
const MaxBytes = 128 << 20

// Bytes returns the mesh in the form that [Decode] reads. Do not change them.
func (m *Mesh) Bytes() []byte { return m.encoded }

// Digest names the mesh. It is the first 8 bytes of the SHA-256 of [Mesh.Bytes], little-endian.
func (m *Mesh) Digest() uint64 { return m.digest }

func (m *Mesh) keep(encoded []byte) {
	sum := sha256.Sum256(encoded)
	m.encoded, m.digest = encoded, binary.LittleEndian.Uint64(sum[:])
}

func appendFloats(dst []byte, floats ...float32) []byte {
	for _, f := range floats {
		dst = binary.LittleEndian.AppendUint32(dst, math.Float32bits(f))
	}
	return dst
}

func (m *Mesh) encode() []byte {
	out := appendFloats([]byte(magic), float32(m.seam))
	out = binary.AppendVarint(binary.AppendVarint(out, int64(len(m.vertices))), int64(len(m.triangles)))
	for _, v := range m.vertices {
		out = appendFloats(out, float32(v.X), float32(v.Y), float32(v.Z))
	}
	previous := int32(0)
	for i, triangle := range m.triangles {
		for _, corner := range triangle {
			out, previous = binary.AppendVarint(out, int64(corner-previous)), corner
		}
		links := m.linksOf(int32(i))
		out = binary.AppendVarint(out, int64(len(links)))
		for _, l := range links {
			head := (int64(l.to)-int64(i))<<3 | int64(l.edge)
			if l.start == 0 && l.end == 1 {
				out = binary.AppendVarint(out, head)
			} else {
				out = appendFloats(binary.AppendVarint(out, head|partial), l.start, l.end)
			}
		}
	}
	return out
}

// Decode returns the mesh whose [Mesh.Bytes] these are.
func Decode(data []byte) (*Mesh, error) {
	rest, found := bytes.CutPrefix(data, []byte(magic))
	if !found {
		return nil, errors.New("malformed mesh: it does not start with " + magic)
	}
	d := decoder{rest: rest}
	m := &Mesh{seam: float64(d.float()), firstLink: []int32{0}}
	d.check(m.seam > 0, "its seam is not above zero")
	m.vertices, m.triangles = make([]Point, d.count(12)), make([][3]int32, d.count(4))
	for i := range m.vertices {
		m.vertices[i] = pointOf([3]float32{d.float(), d.float(), d.float()})
	}
	for i := 0; i < len(m.triangles) && d.fault == ""; i++ {
		d.triangle(m, int32(i))
	}
	d.check(len(d.rest) == 0, "bytes follow its end")
	if d.fault != "" {
		return nil, fmt.Errorf("malformed mesh: %s", d.fault)
	}
	m.plantTree()
	m.measure()
	m.keep(bytes.Clone(data))
	return m, nil
}

// A decoder keeps the first fault that it finds. What it reads after that means nothing.
type decoder struct {
	rest   []byte
	corner int64 // the last that was read
	fault  string
}

func (d *decoder) check(ok bool, fault string) bool {
	if !ok && d.fault == "" {
		d.fault = fault
	}
	return ok
}

func (d *decoder) float() float32 {
	if !d.check(len(d.rest) >= 4, "it is cut short") {
		return 0
	}
	f := math.Float32frombits(binary.LittleEndian.Uint32(d.rest))
	d.rest = d.rest[4:]
	d.check(math.Abs(float64(f)) <= math.MaxFloat32, "a number is not finite")
	return f
}

func (d *decoder) number() int64 {
	n, size := binary.Varint(d.rest)
	if d.check(size > 0, "it is cut short") {
		d.rest = d.rest[size:]
	}
	return n
}

// count reads how many things follow, each of which takes at least size bytes.
func (d *decoder) count(size int) int {
	n := d.number()
	if !d.check(n >= 0 && n <= int64(len(d.rest)/size), "it is cut short") {
		return 0
	}
	return int(n)
}

func (d *decoder) triangle(m *Mesh, index int32) {
	for i := range 3 {
		d.corner += d.number()
		if !d.check(d.corner >= 0 && d.corner < int64(len(m.vertices)), "a corner is no vertex") {
			return
		}
		m.triangles[index][i] = int32(d.corner)
	}
	a, b, c := m.corners(index)
	d.check(side(a.plan(), b.plan(), c.plan()) > 0, "a triangle does not run counterclockwise")
	for range d.count(1) {
		head := d.number()
		to := int64(index) + head>>3
		l := link{to: int32(to), edge: uint8(head & 3), end: 1}
		if head&partial != 0 {
			l.start, l.end = d.float(), d.float()
		}
		d.check(to >= 0 && to < int64(len(m.triangles)) && l.edge < 3, "a link leads nowhere")
		m.links = append(m.links, l)
	}
	m.firstLink = append(m.firstLink, int32(len(m.links)))
}
