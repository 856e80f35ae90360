package loadtest

import (
	"context"
	"math"
	"sync"
	"time"

	"github.com/lamina-mmo/lamina/internal/harness/wait"
)

// maxPoints bounds every series: a longer run has longer steps.
const maxPoints = 300

// A Point is what happened since the point before it. An answer or a push
// counts when it came.
type Point struct {
	Seconds    float64 `json:"seconds"` // since play began
	Playing    int     `json:"playing"` // robots that take turns
	Errors     int64   `json:"errors"`
	CPUPercent float64 `json:"cpu_percent"` // the robots' own, of one core

	Answers    Window            `json:"answers"` // to all requests
	Pushes     int64             `json:"pushes"`
	SendLag    Window            `json:"send_lag"`
	Operations map[string]Window `json:"operations"` // requests and pushes, where any came
}

// A Window is the latencies of one point, to two significant digits.
type Window struct {
	Count int64   `json:"count"`
	P50   float64 `json:"p50_ms"`
	P99   float64 `json:"p99_ms"`
	Max   float64 `json:"max_ms"`
}

// A Reading is a node's use of its machine at one moment of play.
type Reading struct {
	Seconds    float64 `json:"seconds"` // since play began
	RSSBytes   int64   `json:"rss_bytes"`
	CPUPercent float64 `json:"cpu_percent"` // of one core, since the last reading
}

// A recorder makes a run's series. One goroutine takes the points, and each
// node has its own, so that a stuck node holds up nothing.
type recorder struct {
	run    *run
	start  time.Time
	step   time.Duration
	cancel context.CancelFunc
	group  sync.WaitGroup

	last     effort
	points   []Point
	readings [][]Reading // by node
}

func (r *run) record(ctx context.Context, nodes []sample) *recorder {
	rec := &recorder{
		run: r, start: time.Now(), last: readEffort(), readings: make([][]Reading, len(nodes)),
		step: max(min(time.Second, r.Duration/10), 100*time.Millisecond, r.Duration/maxPoints+1),
	}
	ctx, rec.cancel = context.WithCancel(ctx)
	rec.group.Go(func() { rec.atEachStep(ctx, rec.takePoint) })
	for i, first := range nodes {
		rec.group.Go(func() { rec.watch(ctx, i, first) })
	}
	return rec
}

// atEachStep calls do at each step of play, and skips a step that it is too late for. It also
// leaves out the last step, because finish takes that point once the late answers have come.
func (rec *recorder) atEachStep(ctx context.Context, do func()) {
	for {
		next := (time.Since(rec.start) + rec.step/2).Truncate(rec.step) + rec.step
		if next > rec.run.Duration-rec.step/2 || !wait.Pause(ctx, next-time.Since(rec.start)) {
			return
		}
		do()
	}
}

func (rec *recorder) takePoint() {
	point, now := rec.run.tally.drain(), readEffort()
	offset := now.at.Sub(rec.start)
	point.Seconds, point.Playing = rounded(offset.Seconds()), min(rec.run.playing(offset), len(rec.run.robots))
	point.CPUPercent, rec.last = rounded(now.since(rec.last).CPUPercent), now
	rec.points = append(rec.points, point)
}

func (rec *recorder) watch(ctx context.Context, node int, last sample) {
	rec.atEachStep(ctx, func() {
		s := rec.run.scrape(ctx, last.admin)
		if s.err != nil {
			return
		}
		// After a restart, the count of CPU time begins again.
		if cores := s.rate(last, cpuMetric); last.err == nil && cores >= 0 {
			rec.readings[node] = append(rec.readings[node], Reading{
				Seconds: rounded(s.at.Sub(rec.start).Seconds()), RSSBytes: int64(s.metrics[rssMetric]), CPUPercent: rounded(100 * cores),
			})
		}
		last = s
	})
}

// stop is called as play ends.
func (rec *recorder) stop() {
	rec.cancel()
	rec.group.Wait()
}

// finish is called once the last answers have come.
func (rec *recorder) finish(report *Report) {
	rec.takePoint()
	report.Series = rec.points
	for i := range report.Members {
		report.Members[i].Series = rec.readings[i]
	}
}

func rounded(x float64) float64 { return math.Round(1000*x) / 1000 }

// drain returns what has been counted since it was last called.
func (t *tally) drain() Point {
	t.mu.Lock()
	defer t.mu.Unlock()
	point := Point{Errors: t.errors - t.drained, Answers: t.answers.drain(), SendLag: t.recentLag.drain(), Operations: map[string]Window{}}
	t.drained = t.errors
	for name, c := range t.operations {
		window := c.recent.drain()
		if window.Count > 0 {
			point.Operations[name] = window
		}
		if c.kind == pushKind {
			point.Pushes += window.Count
		}
	}
	return point
}

func (l latencies) drain() Window {
	count, summary := l.TotalCount(), l.summary()
	l.Reset()
	return Window{Count: count, P50: summary.P50, P99: summary.P99, Max: summary.Max}
}
