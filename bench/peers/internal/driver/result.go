//go:build linux

package driver

import (
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"
)

// SliceLength is the step of an open load's timeline.
const SliceLength = 100 * time.Millisecond

const longestLatency = time.Minute

// A Result is what came of a load. Every request that was sent is Served or Busy.
type Result struct {
	Served, Busy int
	// Skipped requests were not sent, as their connection had too many in flight.
	Skipped int
	// Elapsed runs to the last answer.
	Elapsed time.Duration
	// Slices is the timeline of an open load.
	Slices Slices
}

// PerSecond returns the rate of served requests.
func (r Result) PerSecond() float64 { return float64(r.Served) / r.Elapsed.Seconds() }

// Slices is a stretch of a timeline.
type Slices []slice

type slice struct {
	// These are of the requests that were due in the slice.
	served, busy int
	micros       *hdrhistogram.Histogram
	// arrived counts the served answers that came in it.
	arrived int
}

func newHistogram() *hdrhistogram.Histogram {
	return hdrhistogram.New(1, longestLatency.Microseconds(), 2)
}

func newSlices(total time.Duration) Slices {
	all := make(Slices, (total+SliceLength-1)/SliceLength)
	for i := range all {
		all[i].micros = newHistogram()
	}
	return all
}

func (r *Result) count(kind Kind, due, now time.Duration) {
	if kind == Busy {
		r.Busy++
	} else {
		r.Served++
	}
	if r.Slices == nil {
		return
	}
	s := &r.Slices[due/SliceLength]
	if kind == Busy {
		s.busy++
		return
	}
	s.served++
	_ = s.micros.RecordValue(min(now-due, longestLatency).Microseconds()) // it is within the range
	if i := int(now / SliceLength); i < len(r.Slices) {
		r.Slices[i].arrived++
	}
}

// Between returns the slices from one time of the load to another.
func (s Slices) Between(from, to time.Duration) Slices { return s[from/SliceLength : to/SliceLength] }

// Millis returns a percentile of the served requests' latency.
func (s Slices) Millis(percentile float64) float64 {
	all := newHistogram()
	for _, one := range s {
		all.Merge(one.micros)
	}
	return float64(all.ValueAtPercentile(percentile)) / 1000
}

// BusyShare returns the part of the requests that was answered with BUSY.
func (s Slices) BusyShare() float64 {
	var busy, all int
	for _, one := range s {
		busy += one.busy
		all += one.busy + one.served
	}
	return float64(busy) / float64(max(all, 1))
}

// Goodput returns how many served answers arrived in a second.
func (s Slices) Goodput() float64 {
	var arrived int
	for _, one := range s {
		arrived += one.arrived
	}
	return float64(arrived) / (float64(len(s)) * SliceLength.Seconds())
}
