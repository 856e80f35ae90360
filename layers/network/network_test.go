package network_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"net"
	"strings"
	"sync"
	"testing"

	"github.com/lamina-mmo/lamina/layers/network"
	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

func oneLoop(c *network.Config) { c.Loops = 1 }

func TestHelloOpensAndFramesMayFollowAtOnce(t *testing.T) {
	r := start(t)
	c := r.dial()
	c.send(packets.AppendFrame(nil, &pb.CLGS_HELLO_REQ{Protocol: 1, Game: "tag"}, 77), pings(3, 10))
	var ack pb.GSCL_HELLO_ACK
	if seq := c.expect(&ack); seq != 77 || ack.Protocol != 1 || ack.ServerId != "test-1" || ack.HeartbeatMs != 20000 {
		t.Fatalf("got %v under seq %d", &ack, seq)
	}
	if addr := r.expect(queue.Opened).Addr.String(); addr != "127.0.0.1" {
		t.Errorf("the address is %s", addr)
	}
	if got := r.expect(queue.Received).Frames; !bytes.Equal(got, pings(3, 10)) {
		t.Errorf("one read gave %q", got)
	}
	_ = c.Close()
	r.expect(queue.Closed)
	if n := r.counter("closes_total", "CLIENT_CLOSED"); n != 1 {
		t.Errorf("counted %d closes", n)
	}
}

func TestBadFirstFrameIsAnsweredAndCloses(t *testing.T) {
	for name, test := range map[string]struct {
		frame []byte
		code  string
	}{
		"protocol":  {packets.AppendFrame(nil, &pb.CLGS_HELLO_REQ{Protocol: 2}, 1), packets.VersionMismatch},
		"game":      {packets.AppendFrame(nil, &pb.CLGS_HELLO_REQ{Protocol: 1, Game: "chess"}, 1), packets.VersionMismatch},
		"not UTF-8": {packets.AppendFrame(nil, &pb.CLGS_HELLO_REQ{Protocol: 1, ClientVersion: "\xff"}, 1), packets.BadRequest},
		"not HELLO": {ping(1, 0), packets.BadRequest},
	} {
		t.Run(name, func(t *testing.T) {
			r := start(t)
			c := r.dial()
			c.send(test.frame, hello())
			c.expectError(test.code, 1)
			c.expectGoodbye(test.code)
			if r.arrivals.Len() != 0 || r.counter("closes_total", test.code) != 1 {
				t.Error("the close must be counted, and the user layer hear nothing")
			}
		})
	}
}

func TestBadFrameClosesAfterWhatCameBefore(t *testing.T) {
	with := func(at int, value byte) []byte {
		header := ping(9, 4)[:packets.HeaderSize] // the body never comes
		header[at] = value
		return header
	}
	for name, test := range map[string]struct {
		frame []byte
		code  string
	}{
		"second HELLO":   {hello(), packets.BadRequest},
		"server's route": {with(6, byte(packets.GSCL)), packets.BadRequest},
		"no such route":  {with(6, 0x14), packets.BadRequest},
		"flags":          {with(7, 1), packets.BadRequest},
		"too large":      {with(1, 1), packets.FrameTooLarge},
		"top bit":        {with(0, 0xff), packets.FrameTooLarge},
	} {
		t.Run(name, func(t *testing.T) {
			r := start(t)
			c, _ := r.join()
			c.send(ping(2, 5), test.frame)
			c.expectGoodbye(test.code)
			if got := r.untilClosed(); !bytes.Equal(got, ping(2, 5)) {
				t.Errorf("delivered %q", got)
			}
		})
	}
}

func TestFragmentsAndHalfCloseLoseNothing(t *testing.T) {
	r := start(t)
	c := r.dial()
	want := append(pings(50, 20), pings(30, 64<<10-4)...) // the latter have the largest body allowed
	random := rand.New(rand.NewPCG(1, 2))
	for rest := append(hello(), want...); len(rest) > 0; {
		most := 1 << 15
		if len(want)-len(rest) < 2000 {
			most = 3
		}
		n := min(len(rest), 1+random.IntN(most))
		c.send(rest[:n])
		rest = rest[n:]
	}
	_ = c.CloseWrite()
	if got := r.untilClosed(); !bytes.Equal(got, want) {
		t.Errorf("delivered %d bytes that differ from the %d sent", len(got), len(want))
	}
}

func TestOneWriteForEachConnectionInABatch(t *testing.T) {
	r := start(t, oneLoop)
	a, idA := r.join()
	b, idB := r.join()
	var batch []queue.Departure
	for seq := uint32(1); seq <= 20; seq++ {
		batch = append(batch, queue.Departure{Conn: idA, Frames: ping(seq, 3)}, queue.Departure{Conn: idB, Frames: ping(seq, 7)})
	}
	r.depart(batch...)
	a.expectBytes(pings(20, 3))
	b.expectBytes(pings(20, 7))
	_ = a.Close()
	r.expect(queue.Closed) // so the loop is past counting
	if n := r.counter("writes_total", ""); n != 4 {
		t.Errorf("made %d writes, want one for each HELLO and one for each connection", n)
	}
}

func TestGoodbyeReachesAClientThatIsStillSending(t *testing.T) {
	r := start(t)
	c, id := r.join()
	r.depart(
		queue.Departure{Conn: id, Frames: pings(8, 50_000), Close: packets.Errorf(packets.Kicked, "go")},
		queue.Departure{Conn: id, Frames: ping(99, 1), Close: packets.Errorf(packets.Banned, "too late")})
	r.expect(queue.Closed)
	c.send(pings(40, 50_000)) // a closed socket would answer this with a reset
	c.expectBytes(pings(8, 50_000))
	c.expectGoodbye(packets.Kicked)
	r.Stop()
	if r.arrivals.Len() != 0 {
		t.Error("something arrived after Closed")
	}
}

func TestLateRepliesReachNoStranger(t *testing.T) {
	r := start(t, oneLoop)
	var gone []queue.Departure
	for i := range uint32(200) {
		c, id := r.join() // most take over a descriptor that an earlier one had
		r.depart(append(gone, queue.Departure{Conn: id, Frames: ping(i, 8)})...)
		c.expectBytes(ping(i, 8))
		if i%2 == 0 {
			_ = c.SetLinger(0)
		}
		_ = c.Close()
		stale := queue.Departure{Conn: id, Frames: ping(i, 9), Close: packets.Errorf(packets.Kicked, "late")}
		r.depart(stale) // races with the close
		r.expect(queue.Closed)
		gone = append(gone, stale)
	}
}

func TestRepliesDoNotCrossUnderChurn(t *testing.T) {
	r := start(t)
	r.echo()
	for worker := range uint32(4) {
		t.Run(fmt.Sprint(worker), func(t *testing.T) {
			t.Parallel()
			for i := range uint32(100) {
				c, tag := r.dial(), ping(worker<<16|i, 30)
				c.t = t
				c.greet().send(tag)
				c.expectBytes(tag)
				c.send(tag, tag) // their echoes find it gone
				_ = c.Close()
			}
		})
	}
}

func TestPanicCostsOneConnection(t *testing.T) {
	r := start(t, oneLoop)
	victim, _ := r.join()
	bystander, _ := r.join()
	var once sync.Once
	r.arrivals.OnReady(func() { // runs on the loop
		r.bell.Ring()
		once.Do(func() { panic("a bug") })
	})
	victim.send(ping(2, 0))
	victim.expectGoodbye(packets.Internal)
	r.untilClosed()
	bystander.send(ping(2, 0))
	r.expect(queue.Received)
}

func TestStopFlushesAndSaysGoodbye(t *testing.T) {
	r := start(t)
	silent := r.dial()
	c, id := r.join()
	r.StopAccepting()
	if conn, err := net.Dial("tcp", r.Addr(queue.TCP).String()); err == nil {
		_ = conn.Close()
		t.Error("the port is still open")
	}
	c.send(ping(2, 1))
	r.expect(queue.Received)
	r.depart(queue.Departure{Conn: id, Frames: pings(5, 100)})
	r.Stop()
	c.expectBytes(pings(5, 100))
	c.expectGoodbye(packets.ShuttingDown)
	silent.expectGoodbye(packets.ShuttingDown)
	r.expect(queue.Closed)
	for _, outputs := range r.Outputs() {
		if outputs.PutWait(queue.NewOutput()) {
			t.Error("an output queue is still open")
		}
	}
}

func TestStartNamesTheCause(t *testing.T) {
	taken := start(t).Addr(queue.TCP).String()
	for want, spoil := range map[string]func(*network.Config){
		"cannot listen for clients on " + taken + ": bind: ": func(c *network.Config) { c.Listen[queue.TCP] = taken },
		"Loops is 0":  func(c *network.Config) { c.Loops = 0 },
		"FrameBytes":  func(c *network.Config) { c.Limits.FrameBytes = 0 },
		"IdleTimeout": func(c *network.Config) { c.Limits.IdleTimeout = 0 },
	} {
		config := testConfig()
		spoil(&config)
		if _, err := network.Start(config, queue.New[queue.Arrival](1)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// BenchmarkEcho sends 32 requests at a time. Allocations are per request.
func BenchmarkEcho(b *testing.B) {
	const depth = 32
	r := start(b, oneLoop, func(c *network.Config) { c.Limits.RequestsPerSecond = 1e9 })
	r.echo()
	c := r.dial().greet()
	frames := pings(depth, 32)
	b.ReportAllocs()
	b.ResetTimer()
	for sent := 0; sent < b.N; sent += depth {
		c.roundTrip(frames)
	}
}

func TestAllocationsDoNotGrowWithRequests(t *testing.T) {
	r := start(t, oneLoop)
	r.echo()
	c := r.dial().greet()
	frames := pings(500, 32)
	// gnet allocates a task for each batch, and under -race pools lose some items.
	if allocs := testing.AllocsPerRun(200, func() { c.roundTrip(frames) }); allocs > 10 {
		t.Errorf("500 requests took %v allocations", allocs)
	}
}

func (c *client) roundTrip(frames []byte) {
	_, err := c.Write(frames)
	if err == nil {
		_, err = c.in.Discard(len(frames))
	}
	if err != nil {
		c.t.Fatal(err)
	}
}
