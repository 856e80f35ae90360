package network_test

import (
	"testing"

	"github.com/lamina-mmo/lamina/layers/network"
	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/packets"
)

func TestSmallRequestsPassWhenLargeOnesHaveFilledTheQueue(t *testing.T) {
	r := start(t, oneLoop, func(c *network.Config) { c.Limits.RequestsPerSecond, c.Limits.BytesPerSecond = 0, 0 })
	modest, modestID := r.join()
	greedy, _ := r.join()
	for r.counter("refused_frames_total", packets.Busy) == 0 {
		greedy.send(ping(1, 65_520)) // 64 KiB in all, so these leave no gap
	}
	queued := r.arrivals.Len()
	modest.send(ping(1, 100))
	eventually(t, "the small request is queued", func() bool { return r.arrivals.Len() > queued })
	for from := queue.ConnID(0); from != modestID; {
		from = r.expect(queue.Received).Conn
	}
}

func TestLargeRequestsOfClientsThatDoNotReadAreRefusedUntilTheyAreDropped(t *testing.T) {
	r := start(t, oneLoop, func(c *network.Config) { c.Limits.BufferBytes, c.Limits.BacklogBytes = 16<<20, 4<<20 })
	deaf, deafID := r.join()
	_, otherID := r.join()
	for range 40 { // more than the kernel takes, and less than the limit
		r.depart(queue.Departure{Conn: deafID, Frames: ping(1, 60_000)}, queue.Departure{Conn: otherID, Frames: ping(1, 60_000)})
	}
	eventually(t, "a request is refused", func() bool {
		deaf.send(ping(1, 1000))
		return r.counter("refused_frames_total", packets.Busy) > 0
	})
	deaf.send(pings(2, 40_000))
	eventually(t, "it is dropped", func() bool { return r.counter("closes_total", packets.BacklogFull) == 1 })
}
