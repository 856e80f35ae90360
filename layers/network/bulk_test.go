package network_test

import (
	"slices"
	"sync"
	"testing"

	"github.com/lamina-mmo/lamina/layers/network"
	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/packets"
)

func TestBulkFramesReachEverybodyAndKeepTheirPlace(t *testing.T) {
	r := start(t, func(c *network.Config) { c.Loops = 1 })
	first, second, answer := ping(1, 8), ping(2, 8), ping(3, 8)
	var clients []*client
	var departures []queue.Departure
	for range 80 { // several rounds' worth
		c, id := r.join()
		clients = append(clients, c)
		departures = append(departures, queue.Departure{Conn: id, Frames: first, Bulk: true}, queue.Departure{Conn: id, Frames: second, Bulk: true})
	}
	last := departures[len(departures)-1].Conn
	r.depart(append(departures, queue.Departure{Conn: last, Frames: answer, Close: packets.Errorf(packets.Kicked, "")})...)

	for _, c := range clients {
		c.expectBytes(slices.Concat(first, second))
	}
	clients[len(clients)-1].expectBytes(answer)
	clients[len(clients)-1].expectGoodbye(packets.Kicked)
}

func TestBroadcastsDisconnectNobody(t *testing.T) {
	r := start(t, func(c *network.Config) { c.Loops, c.Limits.BufferBytes = 1, 1<<20 })
	line, answer := ping(1, 4000), ping(2, 8)
	const lines = 200
	var clients []*client
	var ids []queue.ConnID
	for range 40 {
		c, id := r.join()
		clients, ids = append(clients, c), append(ids, id)
	}
	// Nobody reads while 30 times the budget is sent, with answers in between.
	for range lines {
		var departures []queue.Departure
		for _, id := range ids {
			departures = append(departures, queue.Departure{Conn: id, Frames: line, Bulk: true}, queue.Departure{Conn: id, Frames: answer})
		}
		r.depart(departures...)
	}
	var reading sync.WaitGroup
	for _, c := range clients {
		reading.Go(func() {
			for i := range 2 * lines {
				if h, _, err := c.read(); err != nil || h.Seq == 0 {
					t.Errorf("frame %d is packet %d (%v)", i, h.ID, err)
					return
				}
			}
		})
	}
	reading.Wait()
}

func TestAClientThatIsFarBehindMissesTheOldestBroadcasts(t *testing.T) {
	r := start(t, func(c *network.Config) { c.Limits.BacklogBytes = 128 << 10 })
	c, id := r.join()
	const lines = 4000
	var departures []queue.Departure
	for seq := range uint32(lines) {
		departures = append(departures, queue.Departure{Conn: id, Frames: ping(seq+1, 4000), Bulk: true})
	}
	r.depart(departures...)
	heard := 0
	for last := uint32(0); last < lines; heard++ {
		h, _, err := c.read()
		if err != nil || h.Seq <= last {
			t.Fatalf("after %d came packet %d with seq %d (%v)", last, h.ID, h.Seq, err)
		}
		last = h.Seq
	}
	if dropped := r.counter("dropped_broadcasts_total", ""); dropped == 0 || heard+dropped != lines {
		t.Errorf("%d heard and %d dropped, of %d", heard, dropped, lines)
	}
}
