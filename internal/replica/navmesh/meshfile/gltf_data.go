package meshfile

import (
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"net/url"
	"path"
	"strings"
)

// The types of an accessor's components.
const (
	typeInt8    = 5120
	typeUint8   = 5121
	typeInt16   = 5122
	typeUint16  = 5123
	typeUint32  = 5125
	typeFloat32 = 5126
)

var componentSizes = map[int]int{typeInt8: 1, typeUint8: 1, typeInt16: 2, typeUint16: 2, typeUint32: 4, typeFloat32: 4}

type accessor struct {
	BufferView                       *int
	ByteOffset, ComponentType, Count int
	Normalized                       bool
	Type                             string
	Sparse                           *struct{}
}

// An array is an accessor whose elements are all known to lie within its data.
type array struct {
	*accessor
	index        int
	data         []byte
	size, stride int // of a component, and from one element to the next
}

// open returns an accessor that must be of the kind SCALAR or VEC3.
func (r *gltfReader) open(index int, kind string) (*array, error) {
	described, err := item(r.Accessors, index, "accessor")
	if err != nil {
		return nil, err
	}
	a := &array{accessor: described, index: index, size: componentSizes[described.ComponentType]}
	if err := r.attach(a, kind); err != nil {
		return nil, fmt.Errorf("accessor %d: %w", index, err)
	}
	return a, nil
}

func (r *gltfReader) attach(a *array, kind string) error {
	switch {
	case a.Type != kind || a.size == 0:
		return fmt.Errorf("it holds %.20q of component type %d, where %s of a known type is needed", a.Type, a.ComponentType, kind)
	case a.Sparse != nil:
		return errors.New("it is sparse: export without sparse accessors")
	case a.BufferView == nil:
		return errors.New("it has no data, as happens with Draco compression: export without compression")
	}
	view, err := item(r.BufferViews, *a.BufferView, "buffer view")
	if err != nil {
		return err
	}
	buffer, err := r.buffer(view.Buffer)
	if err != nil {
		return err
	}
	if view.ByteOffset < 0 || view.ByteLength < 0 || view.ByteLength > len(buffer)-view.ByteOffset {
		return fmt.Errorf("buffer %d is truncated: it has %d bytes, and %d are needed from byte %d on", view.Buffer, len(buffer), view.ByteLength, view.ByteOffset)
	}
	element := a.size
	if kind == "VEC3" {
		element *= 3
	}
	a.stride = max(view.ByteStride, element)
	room := view.ByteLength - a.ByteOffset
	if a.ByteOffset < 0 || a.Count < 0 || room < 0 || a.Count > 0 && (room < element || a.Count-1 > (room-element)/a.stride) {
		return fmt.Errorf("its %d elements do not fit into buffer view %d, which may be truncated", a.Count, *a.BufferView)
	}
	a.data = buffer[view.ByteOffset+a.ByteOffset:]
	return nil
}

// number returns one component of an element.
func (a *array) number(element, component int) float64 {
	at := a.data[element*a.stride+component*a.size:]
	var n, highest float64
	switch a.ComponentType {
	case typeInt8:
		n, highest = float64(int8(at[0])), math.MaxInt8
	case typeUint8:
		n, highest = float64(at[0]), math.MaxUint8
	case typeInt16:
		n, highest = float64(int16(binary.LittleEndian.Uint16(at))), math.MaxInt16
	case typeUint16:
		n, highest = float64(binary.LittleEndian.Uint16(at)), math.MaxUint16
	case typeUint32:
		n, highest = float64(binary.LittleEndian.Uint32(at)), math.MaxUint32
	default:
		return float64(math.Float32frombits(binary.LittleEndian.Uint32(at)))
	}
	if a.Normalized {
		return max(n/highest, -1)
	}
	return n
}

func (r *gltfReader) buffer(index int) ([]byte, error) {
	if data, found := r.buffers[index]; found {
		return data, nil
	}
	described, err := item(r.Buffers, index, "buffer")
	if err != nil {
		return nil, err
	}
	data, err := r.fetch(described.URI)
	if err != nil {
		return nil, fmt.Errorf("buffer %d: %w", index, err)
	}
	r.buffers[index] = data
	return data, nil
}

// fetch returns what a buffer's URI names, which must be in the glTF file or in the same file system.
func (r *gltfReader) fetch(uri string) ([]byte, error) {
	if uri == "" {
		if r.embedded == nil {
			return nil, errors.New("it has no URI, and the file has no binary chunk")
		}
		return r.embedded, nil
	}
	if strings.HasPrefix(uri, "data:") {
		_, encoded, found := strings.Cut(uri, ";base64,")
		data, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(encoded, "="))
		if !found || err != nil {
			return nil, errors.New("its data URI is not valid base64")
		}
		return data, nil
	}
	// Some exporters do not escape names, so one that cannot be unescaped is taken as it is.
	if unescaped, err := url.PathUnescape(uri); err == nil {
		uri = unescaped
	}
	uri = strings.ReplaceAll(uri, `\`, "/")
	name := path.Join(path.Dir(r.name), uri)
	if strings.Contains(uri, ":") || path.IsAbs(uri) || !fs.ValidPath(name) {
		return nil, fmt.Errorf("%.200q is outside the game's files: put the buffer beside the glTF file, or export one .glb", uri)
	}
	data, err := readFile(r.files, name, MaxFileBytes-r.loaded)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	r.loaded += len(data)
	return data, nil
}
