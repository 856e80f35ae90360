package loadtest

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	hdr "github.com/HdrHistogram/hdrhistogram-go"
)

// maxFailureKinds bounds the table of failures, as servers choose the codes.
const maxFailureKinds = 100

type kind uint8

const (
	requestKind kind = iota
	pushKind
	// asideKind is a request that is left out of the report's overall latency.
	asideKind
)

// A tally is a run's counts and latencies.
type tally struct {
	mu         sync.Mutex
	operations map[string]*counts
	failures   []Failure
	races      map[string]int64 // the expected refusals of asideKind, by operation and code
	errors     int64
	awaited    int64 // requests and pushes that may yet end
	lag        latencies

	// A request's latency is also kept by whether it was due before divide.
	divide        time.Time
	before, after latencies

	// Since the last point of the series.
	answers, recentLag latencies
	drained            int64 // errors before it
}

type counts struct {
	kind         kind
	began, ended int64
	errors       int64
	refused      int64 // as the scenario expected
	latencies    latencies
	recent       latencies // since the last point of the series
}

func newTally() *tally {
	return &tally{
		operations: make(map[string]*counts), races: make(map[string]int64),
		lag: newLatencies(), before: newLatencies(), after: newLatencies(),
		answers: newCoarseLatencies(), recentLag: newCoarseLatencies(),
	}
}

func (t *tally) turnBegan(due time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	lag := time.Since(due)
	t.lag.record(lag)
	t.recentLag.record(lag)
}

func (t *tally) refused(operation, code string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if c := t.operations[operation]; c.kind == asideKind {
		t.races[operation+" "+code]++
	} else {
		c.refused++
	}
}

func (t *tally) lostRaces() map[string]int64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	return maps.Clone(t.races)
}

func (t *tally) began(operation string, k kind) {
	t.mu.Lock()
	defer t.mu.Unlock()
	c := t.operations[operation]
	if c == nil {
		c = &counts{kind: k, latencies: newLatencies(), recent: newCoarseLatencies()}
		t.operations[operation] = c
	}
	c.began++
	t.awaited++
}

func (t *tally) ended(operation string, due time.Time, latency time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	c := t.operations[operation]
	c.ended++
	c.latencies.record(latency)
	c.recent.record(latency)
	t.awaited--
	if c.kind != requestKind {
		return
	}
	t.answers.record(latency)
	if due.Before(t.divide) {
		t.before.record(latency)
	} else {
		t.after.record(latency)
	}
}

func (t *tally) divideAt(moment time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.divide = moment
}

func (t *tally) phases() (before, after Latency) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.before.summary(), t.after.summary()
}

// withdrawn undoes began.
func (t *tally) withdrawn(operation string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.operations[operation].began--
	t.awaited--
}

// abandoned notes that something is lost for certain, and not worth a wait.
func (t *tally) abandoned() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.awaited--
}

func (t *tally) fail(operation, code, example string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.errors++
	if c := t.operations[operation]; c != nil {
		c.errors++
	}
	i := slices.IndexFunc(t.failures, func(f Failure) bool { return f.Operation == operation && f.Code == code })
	if i >= 0 {
		t.failures[i].Count++
	} else if len(t.failures) < maxFailureKinds {
		t.failures = append(t.failures, Failure{Operation: operation, Code: code, Count: 1, Example: example})
	}
}

func (t *tally) open() int64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.awaited
}

func (t *tally) soFar() (requests, unanswered, errors int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, c := range t.operations {
		if c.kind == requestKind {
			requests += c.began
			unanswered += c.began - c.ended
		}
	}
	return requests, unanswered, t.errors
}

// fill writes the totals into report. All that has not ended by now is lost.
func (t *tally) fill(report *Report) {
	t.mu.Lock()
	defer t.mu.Unlock()
	report.Operations, report.Pushes = make(map[string]Operation), make(map[string]Operation)
	all := newLatencies()
	for name, c := range t.operations {
		operation := Operation{Count: c.began, Errors: c.errors, Refused: c.refused, Lost: c.began - c.ended, Latency: c.latencies.summary()}
		report.Lost += operation.Lost
		if c.kind == pushKind {
			report.Pushes[name] = operation
			continue
		}
		report.Operations[name] = operation
		report.Requests += c.began
		if c.kind != asideKind {
			all.Merge(c.latencies.Histogram)
		}
	}
	report.Errors, report.Latency, report.SendLag = t.errors, all.summary(), t.lag.summary()
	report.Failures = append([]Failure{}, t.failures...)
	slices.SortStableFunc(report.Failures, func(a, b Failure) int { return cmp.Compare(b.Count, a.Count) })
}

// latencies holds microseconds, to three significant digits.
type latencies struct{ *hdr.Histogram }

const longestLatency = time.Hour

func newLatencies() latencies { return latencies{hdr.New(1, longestLatency.Microseconds(), 3)} }

// newCoarseLatencies has two digits, and is quick enough to sum up during play.
func newCoarseLatencies() latencies { return latencies{hdr.New(1, longestLatency.Microseconds(), 2)} }

func (l latencies) record(d time.Duration) {
	_ = l.RecordValue(min(max(d, 0), longestLatency).Microseconds()) // fails only out of range
}

func (l latencies) summary() Latency {
	if l.TotalCount() == 0 {
		return Latency{}
	}
	at := func(percentile float64) float64 { return float64(l.ValueAtPercentile(percentile)) / 1000 }
	return Latency{P50: at(50), P90: at(90), P99: at(99), P999: at(99.9), Max: float64(l.Max()) / 1000}
}
