package network_test

import (
	"slices"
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
