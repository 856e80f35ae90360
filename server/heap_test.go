package server

import (
	"testing"
	"time"
)

func TestTheHeapGetsRoomByHowBusyTheServerIs(t *testing.T) {
	const mib = 1 << 20
	for name, c := range map[string]struct {
		live, perSecond int64 // in MiB
		lasting         time.Duration
		room            int64 // in MiB
	}{
		"small and idle":          {live: 8, lasting: time.Minute, room: 16},
		"small and steadily busy": {live: 8, perSecond: 20, lasting: time.Minute, room: 24},
		"large and a little busy": {live: 200, perSecond: 30, lasting: time.Minute, room: 60},
		"large and idle":          {live: 200, lasting: time.Minute, room: 40},
		"large, in a short rush":  {live: 200, perSecond: 400, lasting: time.Second, room: 40},
		"large and steadily busy": {live: 200, perSecond: 100, lasting: time.Minute, room: 80},
		"small and very busy":     {live: 8, perSecond: 1000, lasting: time.Minute, room: 48},
		"large and very busy":     {live: 200, perSecond: 4000, lasting: time.Minute, room: 200},
	} {
		var pacer heapPacer
		var allocated, percent int64
		for range c.lasting / garbageTime {
			allocated += c.perSecond * mib / int64(time.Second/garbageTime)
			percent = pacer.tick(allocated, c.live*mib)
		}
		if room := percent * c.live / 100; room != c.room {
			t.Errorf("%s: the heap may grow by %d MiB, want %d", name, room, c.room)
		}
	}
}
