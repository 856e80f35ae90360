package meshfile

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/lamina-mmo/lamina/internal/base/textfile"
)

const glbMagic = "glTF"

// A document is the parts of a glTF 2.0 file that place triangles.
type document struct {
	Asset              struct{ Version string }
	ExtensionsRequired []string
	Scene              int
	Scenes             []struct{ Nodes []int }
	Nodes              []node
	Meshes             []struct{ Primitives []primitive }
	Accessors          []accessor
	BufferViews        []struct{ Buffer, ByteOffset, ByteLength, ByteStride int }
	Buffers            []struct{ URI string }
}

type gltfReader struct {
	document
	files    fs.FS
	name     string
	out      *collector
	embedded []byte         // the binary chunk of a GLB file
	buffers  map[int][]byte // those that have been read
	loaded   int            // the bytes in them
	placed   int            // how many primitives have been looked at
}

func readGLTF(files fs.FS, name string, data []byte, out *collector) error {
	r := gltfReader{files: files, name: name, out: out, buffers: map[int][]byte{}}
	if bytes.HasPrefix(data, []byte(glbMagic)) {
		var err error
		data, r.embedded, err = splitGLB(data)
		if err != nil {
			return err
		}
	}
	if err := r.parse(data); err != nil {
		return err
	}
	return r.addScene()
}

// splitGLB returns the JSON chunk of a binary glTF file, and its binary chunk if it has one.
func splitGLB(data []byte) (text, embedded []byte, err error) {
	const headerSize, chunkHeaderSize = 12, 8
	if len(data) < headerSize+chunkHeaderSize {
		return nil, nil, errors.New("it is truncated within its header")
	}
	if version := binary.LittleEndian.Uint32(data[4:]); version != 2 {
		return nil, nil, fmt.Errorf("it is glTF %d: export it as glTF 2.0", version)
	}
	length := int64(binary.LittleEndian.Uint32(data[8:]))
	if length > int64(len(data)) {
		return nil, nil, fmt.Errorf("it is truncated: it has %d of its %d bytes", len(data), length)
	}
	for rest := data[headerSize:max(length, headerSize)]; len(rest) >= chunkHeaderSize; {
		size, kind := int64(binary.LittleEndian.Uint32(rest)), string(rest[4:chunkHeaderSize])
		rest = rest[chunkHeaderSize:]
		switch {
		case size > int64(len(rest)):
			return nil, nil, fmt.Errorf("it is truncated: chunk %q has %d of its %d bytes", kind, len(rest), size)
		case kind == "JSON":
			text = bytes.TrimRight(rest[:size], "\x00") // some exporters pad with zeros
		case kind == "BIN\x00":
			embedded = rest[:size]
		}
		rest = rest[size:]
	}
	if text == nil {
		return nil, nil, errors.New("it has no JSON chunk")
	}
	return text, embedded, nil
}

func (d *document) parse(data []byte) error {
	text, err := textfile.Decode(data)
	if err != nil {
		return fmt.Errorf("it is neither binary glTF nor JSON: %w", err)
	}
	err = json.Unmarshal(text, d)
	lineAt := func(offset int64) int { return 1 + bytes.Count(text[:min(offset, int64(len(text)))], []byte("\n")) }
	var syntax *json.SyntaxError
	var mismatch *json.UnmarshalTypeError
	switch {
	case errors.As(err, &syntax) && syntax.Offset >= int64(len(text)):
		return fmt.Errorf("line %d: it is truncated: %w", lineAt(syntax.Offset), err)
	case syntax != nil:
		return fmt.Errorf("line %d: it is not glTF, because it is not valid JSON: %w", lineAt(syntax.Offset), err)
	case d.Asset.Version == "":
		return errors.New("it is not glTF, because it has no asset.version")
	case !strings.HasPrefix(d.Asset.Version, "2."):
		return fmt.Errorf("it is glTF %.20s: export it as glTF 2.0", d.Asset.Version)
	case errors.As(err, &mismatch):
		return fmt.Errorf("line %d: %s cannot be a JSON %s", lineAt(mismatch.Offset), mismatch.Field, mismatch.Value)
	case err != nil:
		return err
	}
	// Other extensions are about looks, such as materials and lights, and do not move any triangle.
	for _, extension := range d.ExtensionsRequired {
		switch extension {
		case "KHR_draco_mesh_compression":
			return errors.New("it uses Draco compression: export it without compression")
		case "EXT_meshopt_compression", "KHR_meshopt_compression":
			return errors.New("it uses meshopt compression: export it without compression")
		}
	}
	return nil
}

// item returns an element of one of a document's lists.
func item[T any](list []T, index int, kind string) (*T, error) {
	if index < 0 || index >= len(list) {
		return nil, fmt.Errorf("%s %d is out of range: the file has %d", kind, index, len(list))
	}
	return &list[index], nil
}
