package network_test

import (
	"bytes"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"github.com/lamina-mmo/lamina/layers/network"
	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

// trickle sends a frame that never ends, a byte at a time, until the test does.
func trickle(c *client, frame []byte) {
	var sending sync.WaitGroup
	sending.Go(func() {
		pace := time.NewTicker(10 * time.Millisecond)
		defer pace.Stop()
		for i := range frame {
			if _, err := c.Write(frame[i : i+1]); err != nil {
				return
			}
			<-pace.C
		}
	})
	c.t.Cleanup(func() {
		_ = c.Close()
		sending.Wait()
	})
}

func TestTrickleCannotExtendTheHandshake(t *testing.T) {
	r := start(t, func(c *network.Config) { c.Limits.HandshakeTimeout = 200 * time.Millisecond })
	c := r.dial()
	trickle(c, packets.AppendFrame(nil, &pb.CLGS_HELLO_REQ{ClientVersion: strings.Repeat("x", 50_000)}, 1))
	c.expectGoodbye(packets.HandshakeTimeout)
}

func TestOnlyWholeFramesAreHeartbeats(t *testing.T) {
	t.Parallel()
	r := start(t, oneLoop, func(c *network.Config) { c.Limits.IdleTimeout = 2 * time.Second })
	r.echo()
	beating, trickling := r.dial().greet(), r.dial().greet()
	trickle(trickling, ping(2, 50_000))
	pace := time.NewTicker(20 * time.Millisecond)
	defer pace.Stop()
	for deadline := time.Now().Add(patience); r.counter("closes_total", packets.Idle) == 0 && time.Now().Before(deadline); <-pace.C {
		beating.roundTrip(ping(2, 0))
	}
	trickling.expectGoodbye(packets.Idle)
	beating.send(ping(3, 0))
	beating.expectBytes(ping(3, 0))
}

func TestLingeringEnds(t *testing.T) {
	t.Parallel()
	c := start(t).dial()
	c.send(ping(1, 0))
	c.expectGoodbye(packets.BadRequest)
	pace := time.NewTicker(20 * time.Millisecond)
	defer pace.Stop()
	for range pace.C {
		if _, err := c.Write([]byte{0}); err != nil {
			if strings.Contains(err.Error(), "timeout") {
				t.Error("the server never closed the socket")
			}
			return
		}
	}
}

func TestConnectionLimit(t *testing.T) {
	r := start(t, func(c *network.Config) { c.Limits.Connections = 2 })
	first, _ := r.join()
	r.join()
	third := r.dial()
	third.send(hello())
	third.expectGoodbye(packets.ServerFull)
	_ = first.Close()
	r.expect(queue.Closed)
	r.join()
}

func TestRequestRate(t *testing.T) {
	r := start(t, func(c *network.Config) { c.Limits.RequestsPerSecond = 5 })
	c, _ := r.join()
	c.send(pings(11, 0), ping(0, 0), ping(12, 0))
	c.expectError(packets.RateLimited, 11)
	c.expectError(packets.RateLimited, 12) // and nothing for seq 0
	if got := r.expect(queue.Received).Frames; !bytes.Equal(got, pings(10, 0)) {
		t.Errorf("two seconds' worth should pass, but %q did", got)
	}
	pace := time.NewTicker(250 * time.Millisecond)
	defer pace.Stop()
	for r.arrivals.Len() == 0 { // the allowance comes back
		c.send(ping(0, 0))
		<-pace.C
	}
	c.send(pings(200, 0))
	c.expectGoodbye(packets.RateLimited)
	r.untilClosed()
}

func TestByteRate(t *testing.T) {
	r := start(t, func(c *network.Config) { c.Limits.BytesPerSecond, c.Limits.FrameBytes = 1000, 4000 })
	c, _ := r.join()
	c.send(ping(1, 3000), ping(2, 3000), ping(3, 10)) // one frame may be larger than the burst
	c.expectError(packets.RateLimited, 2)
	_ = c.CloseWrite()
	if got := r.untilClosed(); !bytes.Equal(got, append(ping(1, 3000), ping(3, 10)...)) {
		t.Errorf("delivered %d bytes, want the first frame and the third", len(got))
	}
}

func TestFullArrivalsGiveBusyButClosedGetsThrough(t *testing.T) {
	r := start(t)
	c, id := r.join()
	for range arrivalsLimit {
		r.arrivals.Put(queue.Arrival{Event: queue.Received})
	}
	newcomer := r.dial()
	newcomer.send(hello())
	newcomer.expectError(packets.Busy, 1)
	newcomer.expectGoodbye(packets.Busy)
	c.send(ping(2, 0), ping(0, 0), ping(3, 0))
	c.expectError(packets.Busy, 2)
	c.expectError(packets.Busy, 3)
	c.send(hello())
	c.expectGoodbye(packets.BadRequest)
	for range arrivalsLimit {
		r.expect(queue.Received)
	}
	if r.expect(queue.Closed).Conn != id {
		t.Error("another connection closed")
	}
}

func TestNonReaderIsDroppedDuringBroadcasts(t *testing.T) {
	r := start(t, oneLoop, func(c *network.Config) { c.Limits.BacklogBytes = 64 << 10 })
	reader, readerID := r.join()
	deaf, deafID := r.join()
	news := ping(1, 60_000)
	for r.arrivals.Len() == 0 {
		r.depart(queue.Departure{Conn: deafID, Frames: news}, queue.Departure{Conn: readerID, Frames: news})
		reader.expectBytes(news)
	}
	if r.expect(queue.Closed).Conn != deafID {
		t.Fatal("the reader was dropped")
	}
	deaf.expectGoodbye(packets.BacklogFull)
}

func TestOneBurstDropsOnlyWhoDoesNotRead(t *testing.T) {
	t.Parallel()
	r := start(t, oneLoop, func(c *network.Config) { c.Limits.BacklogBytes = 4096 })
	reader, readerID := r.join()
	_, deafID := r.join()
	burst := pings(300, 60_000) // far more than the kernel takes
	r.depart(queue.Departure{Conn: deafID, Frames: burst}, queue.Departure{Conn: readerID, Frames: burst})
	reader.expectBytes(burst)
	if r.expect(queue.Closed).Conn != deafID || r.counter("closes_total", packets.BacklogFull) != 1 {
		t.Error("want BACKLOG_FULL for the one that does not read, and only for it")
	}
}

func TestAbuseLogIsBounded(t *testing.T) {
	var log bytes.Buffer
	r := start(t, func(c *network.Config) { c.Log = zerolog.New(zerolog.SyncWriter(&log)).Level(zerolog.WarnLevel) })
	for range 100 {
		c := r.dial()
		c.send([]byte("GET / HTTP/1.1\r\n\r\n"))
		c.expectGoodbye(packets.FrameTooLarge)
		_ = c.Close()
	}
	r.Stop()
	if lines := strings.Count(log.String(), packets.FrameTooLarge); lines == 0 || lines > 30 {
		t.Errorf("logged %d lines", lines)
	}
	if n := r.counter("closes_total", packets.FrameTooLarge); n != 100 {
		t.Errorf("counted %d", n)
	}
}

func TestEndlessOutputDoesNotStarveInput(t *testing.T) {
	r := start(t, oneLoop)
	var c *client
	broadcast := make([]queue.Departure, 200)
	for i := range broadcast {
		c, broadcast[i].Conn = r.join()
		broadcast[i].Frames = ping(1, 0)
	}
	var done atomic.Bool
	var sending sync.WaitGroup
	defer sending.Wait()
	defer done.Store(true)
	sending.Go(func() {
		for !done.Load() {
			r.depart(broadcast...)
		}
	})
	for range 100 {
		c.expectBytes(ping(1, 0))
		c.send(ping(2, 0))
		r.expect(queue.Received)
	}
}

func TestNewConnectionMayResendAWindowButNotFlood(t *testing.T) {
	r := start(t, func(c *network.Config) { c.Limits.RequestsPerSecond, c.Limits.BytesPerSecond = 500, 1<<20 })
	resuming, resent := r.dial(), append(pings(257, 0), ping(258, 65_000)...)
	resuming.send(hello(), resent)
	_ = resuming.CloseWrite()
	if got := r.untilClosed(); !bytes.Equal(got, resent) {
		t.Errorf("delivered %d bytes of %d", len(got), len(resent))
	}
	flooding := r.dial()
	flooding.send(hello(), pings(1000, 0))
	flooding.expectGoodbye(packets.RateLimited)
	if got := r.untilClosed(); len(got) > 0 {
		t.Errorf("delivered %d bytes of a flood", len(got))
	}
}
