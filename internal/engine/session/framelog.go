package session

import (
	"slices"

	"github.com/lamina-mmo/lamina/packets"
)

// A frameLog keeps the latest frames sent to a client, so that they can be sent
// again after a reconnect. It is bounded by size and by age. Dropped frames leave
// room at the front of its buffer, so a steady stream allocates nothing.
type frameLog struct {
	buffer []byte
	start  int32 // of the oldest frame
	end    mark
	old    mark // at the last call of age
}

// A mark is a place in a frameLog: how many bytes had ever been added. It may wrap around.
type mark uint32

func (f *frameLog) frames() []byte { return f.buffer[f.start:] }

func (f *frameLog) fits(size int) bool { return len(f.buffer)+size <= cap(f.buffer) }

// extend adds room for a frame of this size, and returns it for the caller to fill.
func (f *frameLog) extend(size int) []byte {
	if !f.fits(size) {
		kept, needed := f.frames(), len(f.frames())+size
		// Either way an eighth is left free, so that moving the frames is rare.
		if needed > cap(f.buffer)/8*7 {
			f.buffer = slices.Grow([]byte(nil), needed+needed/4)
		}
		f.buffer, f.start = append(f.buffer[:0], kept...), 0
	}
	f.buffer, f.end = f.buffer[:len(f.buffer)+size], f.end+mark(size)
	return f.buffer[len(f.buffer)-size:]
}

// since returns how many bytes have been added since m.
func (f *frameLog) since(m mark) int { return int(f.end - m) }

// dropWhile drops the oldest frame for as long as more says so.
func (f *frameLog) dropWhile(more func(packets.Header) bool) {
	for h, frame := range f.all {
		if !more(h) {
			return
		}
		f.start += int32(len(frame))
	}
	f.buffer, f.start = nil, 0
}

func (f *frameLog) trim(limit int) {
	if len(f.frames()) > limit {
		f.dropWhile(func(packets.Header) bool { return len(f.frames()) > limit })
	}
}

// dropThrough drops the frames up to seq, from a log whose seqs rise.
func (f *frameLog) dropThrough(seq uint32) {
	f.dropWhile(func(h packets.Header) bool { return h.Seq <= seq })
}

// age drops what was there when it was last called, and the room of a past burst.
func (f *frameLog) age() {
	f.trim(f.since(f.old))
	f.old = f.end
	if len(f.frames()) < cap(f.buffer)/4 {
		f.buffer, f.start = slices.Clone(f.frames()), 0
	}
}

// all yields each frame, oldest first.
func (f *frameLog) all(yield func(packets.Header, []byte) bool) {
	for frames := f.frames(); ; {
		h, _, rest, ok := packets.CutFrame(frames)
		if !ok || !yield(h, frames[:len(frames)-len(rest)]) {
			return
		}
		frames = rest
	}
}

func logOf(frames []byte) frameLog { return frameLog{buffer: frames, end: mark(len(frames))} }
