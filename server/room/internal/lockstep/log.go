package lockstep

import (
	"time"

	"github.com/lamina-mmo/lamina/packets/pb"
)

// logTime is how far back the log reaches. A member who is further behind needs a snapshot.
const logTime = time.Minute

// An entry is one sealed frame.
type entry struct {
	change   *pb.LockstepChange  // nil if it is like the one before
	inputs   []*pb.LockstepInput // of all who are in the match; shared between like frames
	checksum uint32              // once it has been judged
}

// A log is a ring of the latest frames. Frame 0 is the empty start.
type log struct {
	entries      []entry
	size, sealed uint32
}

func newLog(size uint32) log { return log{entries: make([]entry, 1), size: size} }

func (l *log) has(frame uint32) bool { return frame <= l.sealed && l.sealed-frame < l.size }

func (l *log) at(frame uint32) *entry { return &l.entries[frame%l.size] }

func (l *log) add(e entry) {
	l.sealed++
	if l.sealed < l.size {
		l.entries = append(l.entries, e)
	} else {
		*l.at(l.sealed) = e
	}
}
