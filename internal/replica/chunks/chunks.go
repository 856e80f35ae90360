// Package chunks moves a lockstep snapshot over a connection that loses and reorders packets.
// The receiver asks for the chunks that it lacks, so the sender keeps no state but the bytes.
// It reads no clock, and belongs to its caller's goroutine.
package chunks

import (
	"slices"
	"time"
)

const (
	// MaxSnapshot is the most bytes in a snapshot.
	MaxSnapshot = 1 << 20
	// Burst is the most chunks that are asked for at once.
	Burst = 8

	chunkBytes = 8 << 10
	// burstPause keeps a transfer below a connection's limit of bytes a second.
	burstPause = 100 * time.Millisecond
	retryPause = 500 * time.Millisecond
)

func count(size int) int { return max(1, (size+chunkBytes-1)/chunkBytes) }

// Cut returns a chunk of a snapshot, or false if it has none of that index.
func Cut(snapshot []byte, index uint32) ([]byte, bool) {
	if index >= uint32(count(len(snapshot))) {
		return nil, false
	}
	start := int(index) * chunkBytes
	return snapshot[start:min(start+chunkBytes, len(snapshot))], true
}

// A Download gathers one snapshot. The zero value is ready, and learns the size from its first chunk.
type Download struct {
	data    []byte
	have    []bool
	asked   []uint32
	askedAt time.Time
}

// Want returns the chunks to ask for now, if any.
func (d *Download) Want(now time.Time) []uint32 {
	waited := now.Sub(d.askedAt)
	if waited < burstPause || waited < retryPause && slices.ContainsFunc(d.asked, d.lacks) {
		return nil
	}
	d.asked, d.askedAt = nil, now
	for i := uint32(0); i < MaxSnapshot/chunkBytes && len(d.asked) < Burst; i++ {
		if d.lacks(i) {
			d.asked = append(d.asked, i)
		}
	}
	return d.asked
}

func (d *Download) lacks(index uint32) bool {
	return d.have == nil || index < uint32(len(d.have)) && !d.have[index]
}

// Put takes a chunk of a snapshot of size bytes, and reports whether it was new and fitted.
func (d *Download) Put(size, index uint32, data []byte) bool {
	if d.have == nil && size <= MaxSnapshot {
		d.data, d.have = make([]byte, size), make([]bool, count(int(size)))
	}
	place, ok := Cut(d.data, index)
	if !ok || size != uint32(len(d.data)) || len(data) != len(place) || d.have[index] {
		return false
	}
	copy(place, data)
	d.have[index] = true
	return true
}

// Whole returns the snapshot, once every chunk has come.
func (d *Download) Whole() ([]byte, bool) {
	return d.data, d.have != nil && !slices.Contains(d.have, false)
}
