// Package matchfile is the format of a saved lockstep match:
//
//	"LAMINA-MATCH" | version, 1 byte | a LockstepRecording | CRC-32 (IEEE) of all before, big-endian
//
// A Writer belongs to its caller's goroutine.
package matchfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"

	"github.com/lamina-mmo/lamina/packets/pb"
)

const (
	magic   = "LAMINA-MATCH"
	version = 1
	// MaxBytes is the size of the largest file.
	MaxBytes = 16 << 20
)

// A Writer builds a file frame by frame. Protobuf merges messages that follow one another, so it only appends.
type Writer struct {
	file []byte
	full bool
}

// NewWriter begins a file.
func NewWriter(kind string, seed uint64, frameRate int) *Writer {
	w := &Writer{file: append([]byte(magic), version)}
	w.add(&pb.LockstepRecording{Kind: kind, Seed: seed, FrameRate: uint32(frameRate)})
	return w
}

// Frame adds the next frame, whose change may be nil. The file ends with the last frame that fits.
func (w *Writer) Frame(change *pb.LockstepChange, checksum uint32) {
	part := &pb.LockstepRecording{Checksums: []uint32{checksum}}
	if change != nil {
		part.Changes = append(part.Changes, change)
	}
	w.add(part)
}

func (w *Writer) add(part *pb.LockstepRecording) {
	data, err := part.MarshalVT()
	w.full = w.full || err != nil || len(w.file)+len(data)+crc32.Size > MaxBytes
	if !w.full {
		w.file = append(w.file, data...)
	}
}

// Finish returns the file.
func (w *Writer) Finish() []byte {
	return binary.BigEndian.AppendUint32(w.file, crc32.ChecksumIEEE(w.file))
}

// Parse reads a file.
func Parse(file []byte) (*pb.LockstepRecording, error) {
	end := len(file) - crc32.Size
	switch {
	case !bytes.HasPrefix(file, []byte(magic)) || end <= len(magic):
		return nil, errors.New("this is not a saved match")
	case file[len(magic)] != version:
		return nil, fmt.Errorf("the match was saved in version %d of the format, and this program reads version %d", file[len(magic)], version)
	case len(file) > MaxBytes:
		return nil, fmt.Errorf("a saved match has at most %d bytes", MaxBytes)
	case crc32.ChecksumIEEE(file[:end]) != binary.BigEndian.Uint32(file[end:]):
		return nil, errors.New("the saved match is damaged or cut short")
	}
	r := new(pb.LockstepRecording)
	if err := r.UnmarshalVT(file[len(magic)+1 : end]); err != nil {
		return nil, fmt.Errorf("the saved match is malformed: %w", err)
	}
	var last uint32
	for _, change := range r.Changes {
		if change.Frame <= last || change.Frame > uint32(len(r.Checksums)) {
			return nil, fmt.Errorf("the saved match has a change out of place, at frame %d", change.Frame)
		}
		last = change.Frame
	}
	return r, nil
}
