package lockstep

import (
	"time"

	"github.com/lamina-mmo/lamina/packets/pb"
)

const (
	// logTime is how far back the log reaches. A member who is further behind needs a snapshot.
	logTime = time.Minute
	// wholeLogBytes is about the most memory that a log may take in order to reach back to the start.
	wholeLogBytes = 16 << 20
)

// An entry is one sealed frame.
type entry struct {
	change   *pb.LockstepChange  // nil if it is like the one before
	inputs   []*pb.LockstepInput // of all who are in the match; shared between like frames
	checksum uint32              // once it has been judged
}

// memory estimates the bytes that an entry holds on to.
func (e entry) memory() int {
	const entryBytes, changeBytes, inputBytes, pointerBytes = 40, 128, 80, 8
	if e.change == nil {
		return entryBytes
	}
	return entryBytes + changeBytes + e.change.SizeVT() + inputBytes*len(e.change.Changed) + pointerBytes*len(e.inputs)
}

// A log holds the latest frames. Frame 0 is the empty start.
type log struct {
	entries       []entry
	first, sealed uint32 // the frames of the first and the last entry
	size          uint32 // the most entries, unless the log is whole
	memory        int    // of all the entries that it has had
}

func newLog(size uint32) log { return log{entries: make([]entry, 1), size: size} }

func (l *log) has(frame uint32) bool { return l.first <= frame && frame <= l.sealed }

func (l *log) at(frame uint32) *entry { return &l.entries[frame-l.first] }

// add appends a frame. With whole, the log keeps every frame until it has reached wholeLogBytes.
func (l *log) add(e entry, whole bool) {
	l.entries, l.sealed, l.memory = append(l.entries, e), l.sealed+1, l.memory+e.memory()
	if old := len(l.entries) - int(l.size); old > 0 && (!whole || l.memory > wholeLogBytes) {
		clear(l.entries[:old])
		l.entries, l.first = l.entries[old:], l.first+uint32(old)
	}
}
