// Package reports is how a node keeps a picture of the cluster that it does not store. Each shard reports
// its own part again and again, and the receiver keeps the latest report of each shard until it expires. So the next
// report makes up for a lost one, a node that restarts learns everything anew, and a dead shard's part disappears.
//
// A [Sender] or a [Table] belongs to the loop of one shard.
package reports

import (
	"math/rand/v2"
	"time"

	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/layers/user"
)

const sweepPause = 500 * time.Millisecond

// A Sender times and numbers one kind of report of one shard. The zero Sender is ready to use.
type Sender struct {
	// Changed says that there is something new to report. Stamp clears it.
	Changed bool

	epoch, counter uint64
	sentAt         time.Time
}

// Due reports whether it is time for a report. Without a change, that is when repeat has passed since the
// last one. An empty report is not repeated, as its expiry tells the receiver the same.
func (s *Sender) Due(t *user.Turn, repeat time.Duration, empty bool) bool {
	return s.Changed || !empty && t.Now().Sub(s.sentAt) >= repeat
}

// Stamp returns the stamp for a report that is sent now.
func (s *Sender) Stamp(t *user.Turn) *clusterpb.ReportStamp {
	if s.counter == 0 {
		s.epoch = rand.Uint64()
	}
	s.counter++
	s.Changed, s.sentAt = false, t.Now()
	return &clusterpb.ReportStamp{Shard: t.Shard(), Epoch: s.epoch, Counter: s.counter}
}

// A Table holds an R for each shard, made from that shard's latest report.
type Table[R any] struct {
	// OnDrop, if set, is given each value that has expired or been dropped.
	OnDrop func(*user.Turn, R)

	byShard map[string]entry[R]
}

type entry[R any] struct {
	value R
	stamp *clusterpb.ReportStamp
	age   time.Duration // counted in sweeps, so that a stall of the receiver's own expires nothing
}

// NewTable returns a table whose values expire once their shard has not reported for lifetime.
func NewTable[R any](r *user.Registry, lifetime time.Duration) *Table[R] {
	table := &Table[R]{byShard: map[string]entry[R]{}}
	r.Every(sweepPause, func(t *user.Turn) error {
		for shard, e := range table.byShard {
			e.age += sweepPause
			table.byShard[shard] = e
			if e.age > lifetime {
				table.Drop(t, shard)
			}
		}
		return nil
	})
	return table
}

// Put replaces a shard's value, and reports true. It refuses a report that a later one has overtaken.
// Counters are compared only within an epoch, because a server that restarts counts from 1 again.
func (table *Table[R]) Put(stamp *clusterpb.ReportStamp, value R) bool {
	last := table.byShard[stamp.Shard].stamp
	if stamp.Epoch == last.GetEpoch() && stamp.Counter <= last.GetCounter() {
		return false
	}
	table.byShard[stamp.Shard] = entry[R]{value: value, stamp: stamp}
	return true
}

// IsNext reports whether the table holds the report that came directly before this one.
func (table *Table[R]) IsNext(stamp *clusterpb.ReportStamp) bool {
	last := table.byShard[stamp.Shard].stamp
	return stamp.Epoch == last.GetEpoch() && stamp.Counter == last.GetCounter()+1
}

// Get returns a shard's value, or the zero R if it has none.
func (table *Table[R]) Get(shard string) R { return table.byShard[shard].value }

// All yields the values, in no order.
func (table *Table[R]) All(yield func(R) bool) {
	for _, e := range table.byShard {
		if !yield(e.value) {
			return
		}
	}
}

// Drop removes a shard's value before it expires.
func (table *Table[R]) Drop(t *user.Turn, shard string) {
	e, held := table.byShard[shard]
	delete(table.byShard, shard)
	if held && table.OnDrop != nil {
		table.OnDrop(t, e.value)
	}
}
