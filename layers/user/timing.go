package user

import (
	"cmp"
	"maps"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/lamina-mmo/lamina/internal/engine/assembly"
	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/packets"
)

// maxCodes bounds the codes that are counted apart for one handler.
const maxCodes = 32

// A stopwatch times the loop. The end of one lap starts the next, so a run of a
// handler costs one reading of the clock, and includes decoding its packet.
type stopwatch struct {
	mark       time.Duration // the latest reading
	stepAt     time.Duration // the step's first
	handlers   map[string]*assembly.Timing
	procedures map[string]*queue.Histogram // by routine
}

// lap returns the time since the last lap, and tells the watchdog that the loop moves.
func (l *Layer) lap() time.Duration {
	before := l.watch.mark
	l.watch.mark = l.cfg.Clock()
	l.pulse.mark.Store(int64(l.watch.mark))
	return l.watch.mark - before
}

// ownLap ends a stretch of the layer's own work, which no handler is to blame for.
func (l *Layer) ownLap() {
	l.pulse.blame(nil, nil)
	l.lap()
}

func (l *Layer) beginStep() {
	l.lap()
	l.watch.stepAt, l.flushedAt = l.watch.mark, l.watch.mark
}

func (l *Layer) endStep() {
	l.pulse.busy.Add(int64(l.cfg.Clock() - l.watch.stepAt))
	l.pulse.mark.Store(0)
}

// timing returns h's figures. Chores are made anew for each run, and share them by name.
func (l *Layer) timing(h *handler) *assembly.Timing {
	if h.timing == nil {
		if h.timing = l.watch.handlers[h.info.Name]; h.timing == nil {
			h.timing = &assembly.Timing{Name: h.info.Name, Packet: h.newPacket != nil, Refusals: map[string]uint64{}}
			l.watch.handlers[h.info.Name] = h.timing
		}
	}
	return h.timing
}

// takeLoop notes that t starts, or goes on after a wait.
func (t *Turn) takeLoop(event string) {
	t.layer.pulse.blame(t.job.handler, t.player)
	if t.job.arrived == 0 {
		t.job.arrived = t.layer.watch.mark
	}
	t.player.note(event, &t.job, "")
}

// yieldLoop charges t's handler for the time since takeLoop.
func (t *Turn) yieldLoop() *assembly.Timing {
	timing, lap := t.layer.timing(t.job.handler), t.layer.lap()
	timing.OnLoop += lap
	timing.Longest = max(timing.Longest, lap)
	return timing
}

// account notes how t has ended.
func (t *Turn) account(refusal *packets.Error) {
	timing, event, outcome := t.yieldLoop(), "answered", "ok"
	timing.Latency.Add(t.layer.watch.mark - t.job.arrived)
	if refusal == nil {
		timing.OK++
	} else {
		outcome = refusal.Code
		countRefusal(timing, outcome)
	}
	if t.job.seq == noSeq {
		event = "ended"
	}
	t.player.note(event, &t.job, outcome)
}

// turnedAway notes that a packet of c's gets no turn.
func (l *Layer) turnedAway(c *connection, j *job, code string) {
	countRefusal(l.timing(j.handler), code)
	c.player.note("refused", j, code)
}

func countRefusal(t *assembly.Timing, code string) {
	// A game chooses its codes, and each becomes a label beside "ok".
	if t.Refusals[code] == 0 && (len(t.Refusals) >= maxCodes || code == "ok" || !utf8.ValidString(code)) {
		code = "other"
	}
	t.Refusals[code]++
}

func (w *stopwatch) called(routine string, took time.Duration) {
	if w.procedures[routine] == nil {
		w.procedures[routine] = new(queue.Histogram)
	}
	w.procedures[routine].Add(took)
}

// Timings returns the figures of each handler that has been used on any shard, in no order.
func (l *Layer) Timings(t *Turn) []assembly.Timing {
	sums := map[string]assembly.Timing{}
	for _, timing := range slices.Concat(Gather(l, t, (*Layer).timings)...) {
		sum := sums[timing.Name]
		timing.Latency.Merge(sum.Latency)
		timing.OnLoop, timing.Longest, timing.OK = timing.OnLoop+sum.OnLoop, max(timing.Longest, sum.Longest), timing.OK+sum.OK
		for code, n := range sum.Refusals {
			timing.Refusals[code] += n
		}
		sums[timing.Name] = timing
	}
	return slices.Collect(maps.Values(sums))
}

func (l *Layer) timings() (timings []assembly.Timing) {
	for _, timing := range l.watch.handlers {
		copied := *timing
		copied.Refusals = maps.Clone(timing.Refusals)
		timings = append(timings, copied)
	}
	return timings
}

// Procedures returns how long turns have waited for each routine, by its qualified name.
func (l *Layer) Procedures(t *Turn) map[string]queue.Histogram {
	sums := map[string]queue.Histogram{}
	for _, shard := range Gather(l, t, (*Layer).procedures) {
		for routine, waits := range shard {
			waits.Merge(sums[routine])
			sums[routine] = waits
		}
	}
	return sums
}

func (l *Layer) procedures() map[string]queue.Histogram {
	waits := make(map[string]queue.Histogram, len(l.watch.procedures))
	for routine, histogram := range l.watch.procedures {
		waits[routine] = *histogram
	}
	return waits
}

// A wait is why a turn is parked. Its two strings exist beforehand, so parking allocates nothing.
type wait struct {
	what, which string
	since       time.Duration
}

const forDatabase = "the database"

func (w wait) String() string {
	if w.what == forDatabase {
		return queue.CallName(w.which) + "_REQ"
	}
	return cmp.Or(w.which, w.what)
}

// Parked returns the turns that wait, in no order.
func (l *Layer) Parked(t *Turn) []assembly.ParkedTurn {
	return slices.Concat(Gather(l, t, (*Layer).parkedTurns)...)
}

func (l *Layer) parkedTurns() (parked []assembly.ParkedTurn) {
	for co := range l.active {
		t := co.turn
		if t == nil || t == l.current {
			continue
		}
		p := assembly.ParkedTurn{Turn: t.job.handler.info.Name, Player: t.Name(), WaitsFor: co.wait.String(), Waited: l.watch.mark - co.wait.since}
		if t.mailbox != nil {
			p.Behind = len(t.mailbox.jobs)
		}
		parked = append(parked, p)
	}
	return parked
}
