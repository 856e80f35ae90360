// Package meter holds a shard's counters and timings, and the watchdog that reports a blocked loop.
// The shard's loop owns all of it. Other goroutines read only the atomic values of a [Stopwatch].
package meter

import (
	"time"
	"unicode/utf8"

	"github.com/lamina-mmo/lamina/layers/queue"
)

// maxCodes bounds the refusal codes that are counted separately for one handler.
const maxCodes = 32

// Stats is the state of a shard, and its counts since it started.
type Stats struct {
	Online    int // players with a connection
	Lingering int // players whose connection has dropped
	Anonymous int // connections that have not logged in
	Parked    int // turns that wait
	Servers   int // game servers that are heard, this one included
	LinkUp    bool
	Linked    bool          // the link is up, and a game server hears a leading center
	Leader    bool          // a leading center is heard, or is this node
	RoundTrip time.Duration // to that center, smoothed
	Stopping  bool

	Packets   uint64 // from clients
	Logins    uint64 // players loaded, for a LOGIN or a RESUME
	Resumes   uint64 // connections given to a player that was still here
	Shed      uint64 // packets and calls refused with BUSY
	Panics    uint64
	LostSaves uint64 // parts of players that could not be saved

	Connects uint64 // times that the link has come up
	Retries  uint64 // messages sent again
	Unsent   uint64 // messages dropped because the link was down or its queue was full
}

// Merge adds the figures of another shard of the same node.
func (s *Stats) Merge(o Stats) {
	s.Online, s.Lingering, s.Anonymous = s.Online+o.Online, s.Lingering+o.Lingering, s.Anonymous+o.Anonymous
	s.Parked, s.Panics, s.Shed = s.Parked+o.Parked, s.Panics+o.Panics, s.Shed+o.Shed
	s.Packets, s.Logins, s.Resumes = s.Packets+o.Packets, s.Logins+o.Logins, s.Resumes+o.Resumes
	s.Retries, s.Unsent, s.LostSaves = s.Retries+o.Retries, s.Unsent+o.Unsent, s.LostSaves+o.LostSaves
	s.Servers, s.Linked = min(s.Servers, o.Servers), s.Linked && o.Linked
}

// A Timing is what one handler has done since the shard started.
type Timing struct {
	Name     string          // of its packet, or of work that no packet causes
	Packet   bool            // whether Name is a packet's
	Latency  queue.Histogram // of its turns, from arrival to answer
	OnLoop   time.Duration   // for how long it has kept every other turn waiting
	Longest  time.Duration   // the longest stretch of that
	OK       uint64
	Refusals map[string]uint64 // by code, also of packets that got no turn
}

// CountRefusal counts one refusal.
func (t *Timing) CountRefusal(code string) {
	// A game chooses its codes, and each becomes a label of a metric, beside "ok".
	if t.Refusals[code] == 0 && (len(t.Refusals) >= maxCodes || code == "ok" || !utf8.ValidString(code)) {
		code = "other"
	}
	t.Refusals[code]++
}

// Timings holds the figures of handlers by name, and the waits for procedures by their qualified names.
type Timings struct {
	Handlers   map[string]*Timing
	Procedures map[string]*queue.Histogram
}

// NewTimings returns empty timings.
func NewTimings() Timings {
	return Timings{map[string]*Timing{}, map[string]*queue.Histogram{}}
}

// Handler returns the figures of a handler, and adds them if they are new.
func (all Timings) Handler(name string, packet bool) *Timing {
	if all.Handlers[name] == nil {
		all.Handlers[name] = &Timing{Name: name, Packet: packet, Refusals: map[string]uint64{}}
	}
	return all.Handlers[name]
}

// Procedure returns the waits for a procedure, and adds them if they are new.
func (all Timings) Procedure(name string) *queue.Histogram {
	if all.Procedures[name] == nil {
		all.Procedures[name] = new(queue.Histogram)
	}
	return all.Procedures[name]
}

// Merge adds the figures in other, and keeps no reference to them.
func (all Timings) Merge(other Timings) {
	for _, t := range other.Handlers {
		sum := all.Handler(t.Name, t.Packet)
		sum.Latency.Merge(t.Latency)
		sum.OnLoop, sum.Longest, sum.OK = sum.OnLoop+t.OnLoop, max(sum.Longest, t.Longest), sum.OK+t.OK
		for code, n := range t.Refusals {
			sum.Refusals[code] += n
		}
	}
	for name, waits := range other.Procedures {
		all.Procedure(name).Merge(*waits)
	}
}
