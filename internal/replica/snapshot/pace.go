package snapshot

import (
	"cmp"
	"math/bits"
)

const (
	// history is how many snapshots back an acknowledgement still counts.
	history = 64
	// slack is how many snapshots may be unacknowledged, beyond a round trip's worth.
	slack = 6
	// firstTrip is the round trip, in ticks, until one is measured.
	firstTrip = 6
	// probeTicks is the wait before a receiver that is behind gets another
	// snapshot, in case all were lost. It grows with each one.
	probeTicks = 8
)

// pace numbers a view's snapshots, and holds them back while the receiver is
// behind. So a slow one gets fewer, and each is fresh when it leaves.
type pace struct {
	seq     uint32 // of the latest snapshot
	acked   uint32 // the highest seq acknowledged
	newAcks uint64 // bit n: the snapshot n before the latest, since the last was made

	now   uint32          // the tick that was last considered
	trip  uint32          // the shortest round trip, in ticks; 0 before the first
	ticks [history]uint32 // when each snapshot was sent, by seq
}

func (p *pace) tickOf(seq uint32) uint32 { return p.ticks[seq%history] }

// newest returns the tick of the newest of some snapshots, which are given as in newAcks.
func (p *pace) newest(snapshots uint64) uint32 {
	return p.tickOf(p.seq - uint32(bits.TrailingZeros64(snapshots)))
}

// Ack notes that the receiver has applied a snapshot.
func (p *pace) Ack(seq uint32) {
	if seq == 0 || seq > p.seq || p.seq-seq >= history {
		return
	}
	p.newAcks |= 1 << (p.seq - seq)
	if seq <= p.acked {
		return
	}
	p.acked = seq
	// Only the shortest round trip counts, because our own snapshots may have queued up and made the others longer.
	p.trip = min(cmp.Or(p.trip, history/2), p.now-p.tickOf(seq)+1)
}

func (p *pace) due(tick uint32) bool {
	p.now = tick
	window, open := cmp.Or(p.trip, firstTrip)+slack, p.seq-p.acked
	return open < window || tick-p.tickOf(p.seq) >= probeTicks*min(open-window+1, 8)
}

func (p *pace) sending(tick uint32) (seq uint32) {
	p.seq++
	p.ticks[p.seq%history] = tick
	return p.seq
}
