package network_test

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/rs/zerolog"
	"go.uber.org/goleak"

	"github.com/lamina-mmo/lamina/layers/network"
	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

// patience is how long a test waits for what must happen.
const patience = 20 * time.Second

func TestMain(m *testing.M) {
	if child := children[os.Getenv(childVariable)]; child != nil {
		child()
		return
	}
	goleak.VerifyTestMain(m, goleak.IgnoreCurrent()) // gnet starts a goroutine pool when it is loaded
}

// children are what this binary does instead of testing when childVariable names one.
var children = map[string]func(){}

const childVariable = "NETWORK_TEST_CHILD"

func testConfig() network.Config {
	return network.Config{
		ServerID: "test-1", Game: "tag", Listen: map[queue.Transport]string{queue.TCP: "127.0.0.1:0"}, Loops: 2, Log: zerolog.Nop(),
		Limits: network.Limits{
			Connections: 1000, Lingering: 256, TLSHandshakes: 64, FrameBytes: 64 << 10, BacklogBytes: 1 << 20,
			HandshakeTimeout: time.Minute, IdleTimeout: time.Minute,
		},
	}
}

// A rig is a network layer, with the test in the user layer's place.
type rig struct {
	*network.Layer
	t        testing.TB
	metrics  *prometheus.Registry
	arrivals *queue.Queue[queue.Arrival]
	bell     queue.Bell
	taken    []queue.Arrival
}

const arrivalsLimit = 4096

func start(t testing.TB, adjust ...func(*network.Config)) *rig {
	t.Helper()
	r := &rig{t: t, metrics: prometheus.NewRegistry(), arrivals: queue.New[queue.Arrival](arrivalsLimit), bell: queue.NewBell()}
	r.arrivals.OnReady(r.bell.Ring)
	config := testConfig()
	config.Metrics = r.metrics
	for _, f := range adjust {
		f(&config)
	}
	var err error
	if r.Layer, err = network.Start(config, r.arrivals); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(r.Stop)
	return r
}

// expect returns the next arrival, which must be of the given event.
func (r *rig) expect(event queue.Event) queue.Arrival {
	r.t.Helper()
	a := r.next()
	if a.Event != event {
		r.t.Fatalf("got event %d, want %d", a.Event, event)
	}
	return a
}

func (r *rig) next() queue.Arrival {
	r.t.Helper()
	for len(r.taken) == 0 {
		select {
		case <-r.bell:
			r.taken = r.arrivals.Take()
		case <-time.After(patience):
			r.t.Fatal("nothing arrived")
		}
	}
	a := r.taken[0]
	a.Frames, r.taken = bytes.Clone(a.Frames), r.taken[1:]
	return a
}

// untilClosed returns all that the only connection delivers.
func (r *rig) untilClosed() (frames []byte) {
	r.t.Helper()
	for a := r.next(); a.Event != queue.Closed; a = r.next() {
		frames = append(frames, a.Frames...)
	}
	return frames
}

// depart sends departures, which must be for one loop, as one batch.
func (r *rig) depart(departures ...queue.Departure) {
	output := queue.NewOutput()
	output.Departures = append(output.Departures, departures...)
	r.Outputs()[departures[0].Conn.Loop()].PutWait(output)
}

// echo sends every frame back, until the test ends.
func (r *rig) echo() {
	done := make(chan struct{})
	var running sync.WaitGroup
	running.Go(func() { echo(r.Layer, r.arrivals, r.bell, done) })
	r.t.Cleanup(func() {
		close(done)
		running.Wait()
	})
}

func echo(layer *network.Layer, arrivals *queue.Queue[queue.Arrival], bell queue.Bell, done <-chan struct{}) {
	queues := layer.Outputs()
	outputs := make([]*queue.Output, len(queues))
	for {
		select {
		case <-done:
			return
		case <-bell:
		}
		for _, a := range arrivals.Take() {
			if outputs[a.Conn.Loop()] == nil {
				outputs[a.Conn.Loop()] = queue.NewOutput()
			}
			o := outputs[a.Conn.Loop()]
			o.Bytes = append(o.Bytes, a.Frames...)
			o.Departures = append(o.Departures, queue.Departure{Conn: a.Conn, Frames: o.Bytes[len(o.Bytes)-len(a.Frames):]})
		}
		for i, o := range outputs {
			if o != nil {
				queues[i].PutWait(o)
			}
		}
		clear(outputs)
	}
}

// counter reads lamina_network_<name>, for the given label value if it has a label.
func (r *rig) counter(name, label string) int {
	r.t.Helper()
	families, err := r.metrics.Gather()
	if err != nil {
		r.t.Fatal(err)
	}
	for _, family := range families {
		for _, m := range family.Metric {
			if family.GetName() == "lamina_network_"+name && (len(m.Label) == 0 || m.Label[0].GetValue() == label) {
				return int(m.GetCounter().GetValue())
			}
		}
	}
	r.t.Fatalf("there is no counter %s{%s}", name, label)
	return 0
}

func (r *rig) dial() *client { return dial(r.t, r.Addr(queue.TCP).String()) }

// join connects, greets, and takes the Opened.
func (r *rig) join() (*client, queue.ConnID) {
	r.t.Helper()
	c := r.dial().greet()
	return c, r.expect(queue.Opened).Conn
}

type client struct {
	*net.TCPConn
	t   testing.TB
	in  *bufio.Reader
	out io.Writer // in and out carry frames, over whatever wraps them
}

func dial(t testing.TB, addr string) *client {
	t.Helper()
	conn, err := net.DialTimeout("tcp", addr, patience)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(patience))
	return &client{conn.(*net.TCPConn), t, bufio.NewReader(conn), conn}
}

func hello() []byte {
	return packets.AppendFrame(nil, &pb.CLGS_HELLO_REQ{Protocol: packets.Protocol}, 1)
}

func ping(seq uint32, size int) []byte {
	return packets.AppendFrame(nil, &pb.CLGS_PING_REQ{Payload: bytes.Repeat([]byte{byte(seq)}, size)}, seq)
}

func pings(count, size int) (frames []byte) {
	for i := range count {
		frames = append(frames, ping(uint32(i+1), size)...)
	}
	return frames
}

func (c *client) greet() *client {
	c.t.Helper()
	c.send(hello())
	c.expect(new(pb.GSCL_HELLO_ACK))
	return c
}

func (c *client) send(frames ...[]byte) {
	c.t.Helper()
	if _, err := c.out.Write(bytes.Join(frames, nil)); err != nil {
		c.t.Fatal(err)
	}
}

func (c *client) read() (packets.Header, []byte, error) {
	head := make([]byte, packets.HeaderSize)
	if _, err := io.ReadFull(c.in, head); err != nil {
		return packets.Header{}, nil, err
	}
	h, _ := packets.ParseHeader(head)
	body := make([]byte, h.Length)
	_, err := io.ReadFull(c.in, body)
	return h, body, err
}

// expect decodes the next frame into p, and returns its seq.
func (c *client) expect(p packets.Packet) uint32 {
	c.t.Helper()
	h, body, err := c.read()
	if err != nil || h.ID != p.PacketInfo().ID {
		c.t.Fatalf("got packet %d %.80q (%v), want %s", h.ID, body, err, p.PacketInfo().Name)
	}
	if err := packets.Decode(p, body); err != nil {
		c.t.Fatal(err)
	}
	return h.Seq
}

func (c *client) expectBytes(want []byte) {
	c.t.Helper()
	got := make([]byte, len(want))
	if n, err := io.ReadFull(c.in, got); err != nil || !bytes.Equal(got, want) {
		c.t.Fatalf("got %d bytes %.40q (%v), want %d bytes %.40q", n, got, err, len(want), want)
	}
}

func (c *client) expectError(code string, seq uint32) {
	c.t.Helper()
	var refusal pb.GSCL_ERROR_ACK
	if got := c.expect(&refusal); got != seq || refusal.Code != code {
		c.t.Fatalf("got %s for seq %d, want %s for %d", refusal.Code, got, code, seq)
	}
}

// expectGoodbye reads to a clean end, whose last frame must be a goodbye with this code.
func (c *client) expectGoodbye(code string) {
	c.t.Helper()
	var goodbye pb.GSCL_CLOSE_NOT
	for goodbye.Code == "" {
		h, body, err := c.read()
		if err == nil && h.ID == goodbye.PacketInfo().ID {
			err = packets.Decode(&goodbye, body)
		}
		if err != nil {
			c.t.Fatalf("no goodbye %s: %v", code, err)
		}
	}
	if h, _, err := c.read(); goodbye.Code != code || !errors.Is(err, io.EOF) {
		c.t.Fatalf("got %v and then packet %d (%v), want %s and then the end", &goodbye, h.ID, err, code)
	}
}
