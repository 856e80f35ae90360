package network

import (
	"testing"
	"time"
)

func TestAllowanceGrowsWithAge(t *testing.T) {
	for _, want := range []struct {
		perSecond         int
		age               time.Duration
		admitted, refused int
	}{
		{500, 0, 300, 500},
		{500, time.Second, 800, 1000},
		{500, time.Minute, 1000, 5000},
		{5, 0, 10, 50}, // never more than an old connection has
		{10_000, 0, 6000, 10_000},
	} {
		r := newRates(Limits{RequestsPerSecond: want.perSecond, BytesPerSecond: 1 << 20, FrameBytes: 64 << 10})
		u, now := r.opening(time.Hour), time.Hour+want.age
		admitted, refused := 0, 0
		for r.admit(&u, now, 12) {
			admitted++
		}
		for r.tolerate(&u, now, 12) {
			refused++
		}
		if admitted != want.admitted || refused != want.refused {
			t.Errorf("admitted %d and refused %d, want %+v", admitted, refused, want)
		}
	}
}
