package user

import "github.com/lamina-mmo/lamina/packets"

// A frameLog keeps the latest frames sent to a client, so that they can be sent
// again after a reconnect. It is bounded by size and by age.
type frameLog struct {
	frames []byte
	old    int // how many of the bytes were there at the last call of age
}

// add appends p, and returns its frame.
func (f *frameLog) add(p packets.Packet, seq uint32) []byte {
	start := len(f.frames)
	f.frames = packets.AppendFrame(f.frames, p, seq)
	return f.frames[start:]
}

// dropWhile drops the oldest frame for as long as more says so.
func (f *frameLog) dropWhile(more func(packets.Header) bool) {
	for {
		h, _, rest, ok := packets.CutFrame(f.frames)
		if !ok {
			f.frames = nil
			return
		}
		if !more(h) {
			return
		}
		f.old = max(0, f.old-(len(f.frames)-len(rest)))
		f.frames = rest
	}
}

func (f *frameLog) trim(limit int) {
	if len(f.frames) > limit {
		f.dropWhile(func(packets.Header) bool { return len(f.frames) > limit })
	}
}

// dropThrough drops the frames up to seq, from a log whose seqs rise.
func (f *frameLog) dropThrough(seq uint32) {
	f.dropWhile(func(h packets.Header) bool { return h.Seq <= seq })
}

// age drops what was there when it was last called.
func (f *frameLog) age() {
	f.frames = append([]byte(nil), f.frames[f.old:]...)
	f.old = len(f.frames)
}

// all yields each frame, oldest first.
func (f *frameLog) all(yield func(packets.Header, []byte) bool) {
	for frames := f.frames; ; {
		h, _, rest, ok := packets.CutFrame(frames)
		if !ok || !yield(h, frames[:len(frames)-len(rest)]) {
			return
		}
		frames = rest
	}
}

func (l *Layer) ageFrames() {
	for _, p := range l.roll.byID {
		p.requests.answers.age()
		p.pushes.kept.age()
		p.received.age()
	}
}
