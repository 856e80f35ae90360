package network

import (
	"math"
	"net"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/panjf2000/gnet/v2"

	"github.com/lamina-mmo/lamina/layers/network/internal/secure"
	"github.com/lamina-mmo/lamina/layers/network/internal/websocket"
	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/packets"
)

const (
	// outputsPerLoop is how many steps the user layer may be ahead of a loop.
	outputsPerLoop = 64
	// maxUnanswered is how many reads a loop makes before it lets the user layer run, and sends
	// its answers. Otherwise gnet would read every ready socket first. The answers would then pile
	// up, and each socket would have left the processor's cache before it is written to.
	maxUnanswered = 32
	// maxTick is the coarsest that a loop's clock gets.
	maxTick = 100 * time.Millisecond
	// maxClockStep keeps a pause of the whole process from counting as the
	// silence of clients whose frames wait unread.
	maxClockStep = time.Second
)

// A loop is one gnet event loop and its connections. Each has a gnet client to
// itself, so that a callback knows its loop without a look-up.
type loop struct {
	gnet.BuiltinEventEngine
	*edge
	index     int
	tick      time.Duration
	engine    *gnet.Client
	outputs   *queue.Queue[*queue.Output]
	quicTasks *queue.Queue[func()] // from QUIC's goroutines; nil if it is not served
	emptied   chan struct{}        // closed when a stopping loop has no connection left

	round   gnet.Runnable // runs work
	wakes   atomic.Int64  // calls of wake that no round has answered yet
	tickDue atomic.Int64  // by queue.Clock, when the tick came that no round has answered yet; 0 if there is none

	mu     sync.Mutex
	events gnet.EventLoop // nil before the first connection, and once stopped

	// The rest belongs to the loop's goroutine.
	Limits         Limits  // the present ones, which hide the edge's initial ones
	followed       *Limits // the change that Limits comes from
	meter          meter
	conns          map[queue.ConnID]*conn
	opened         uint64
	unanswered     int // reads since the last depart
	outbox         outbox
	bulk           bulk
	rates          rates
	websockets     websocket.Server
	now            time.Duration // the loop's clock, which moves at each tick
	lastTick       time.Time
	nextInspection time.Duration // when a connection next needs a look
	stopping       bool
	budget         budget
	lingerers      []*conn // oldest first
	tlsServer      secure.Server
	handshakes     handshakes
}

func newLoop(e *edge, index int) *loop {
	shortest := min(e.Limits.HandshakeTimeout, e.Limits.IdleTimeout)
	l := &loop{
		edge:      e,
		index:     index,
		meter:     meter{busy: e.metrics.busy.WithLabelValues(strconv.Itoa(index))},
		tick:      min(maxTick, max(time.Millisecond, shortest/4)),
		outputs:   queue.New[*queue.Output](outputsPerLoop),
		emptied:   make(chan struct{}),
		conns:     make(map[queue.ConnID]*conn),
		tlsServer: secure.Server{Config: e.tls, Processors: e.processors},
	}
	l.websockets.Origins = e.origins
	l.useLimits(e.Limits)
	l.handshakes = handshakes{places: max(1, e.Limits.TLSHandshakes/e.Loops), running: make(map[*conn]time.Duration)}
	l.round = l.task(l.work)
	l.outputs.OnReady(l.wake)
	if e.Listen[queue.QUIC] != "" {
		l.quicTasks = queue.New[func()](quicTasksPerLoop)
		l.quicTasks.OnReady(l.wake)
	}
	return l
}

func (l *loop) start() (err error) {
	l.engine, err = gnet.NewClient(l,
		gnet.WithNumEventLoop(1),
		gnet.WithTicker(true),
		gnet.WithTCPNoDelay(gnet.TCPNoDelay),
		gnet.WithLogger(gnetLog{l.Log}))
	if err != nil {
		return err
	}
	return l.engine.Start()
}

// stop must follow the listener's close: enrolling on a stopped loop never returns.
func (l *loop) stop() {
	l.outputs.Close()
	if l.post(l.task(l.dismissAll)) {
		select {
		case <-l.emptied:
		case <-time.After(lingerTime + maxClockStep):
		}
	}
	// A late task would signal a descriptor that is by then somebody else's.
	l.mu.Lock()
	l.events = nil
	l.mu.Unlock()
	if err := l.engine.Stop(); err != nil {
		l.Log.Error().Err(err).Msg("a network loop had failed")
	}
	l.tlsServer.Wait()
	if l.quicTasks != nil {
		l.quicTasks.Close()
	}
}

// survive is deferred by every callback. A panic costs the connection that was
// being served, if there is one.
func (l *loop) survive(c *conn) {
	cause := recover()
	if cause == nil {
		return
	}
	l.abuse.Error().Interface("panic", cause).Bytes("stack", debug.Stack()).Msg("a network loop panicked")
	if c != nil {
		defer l.survive(nil)
		l.dismiss(c, packets.Errorf(packets.Internal, "the server failed; its log says why"))
		l.flush()
	}
}

// OnOpen admits a connection, or tells it why not.
func (l *loop) OnOpen(socket gnet.Conn) (out []byte, action gnet.Action) {
	if l.lastTick.IsZero() {
		l.attach(socket.EventLoop())
	}
	if socket.Context() == (primer{}) {
		return nil, gnet.Close
	}
	l.followLimits()
	c := l.newConn(socket, socket.Context().(queue.Transport))
	defer l.survive(c)
	if tcp, ok := socket.RemoteAddr().(*net.TCPAddr); ok {
		c.addr = tcp.AddrPort().Addr().Unmap().WithZone("")
	}
	limitUnsent(socket.Fd())
	socket.SetContext(c)
	proxied := listed(l.Proxies, c.addr)
	l.wrap(c, proxied)
	l.welcome(c, proxied)
	return nil, gnet.None
}

func (l *loop) newConn(s socket, transport queue.Transport) *conn {
	l.opened++
	return &conn{id: queue.NewConnID(l.index, l.opened), socket: s, transport: transport, deadline: l.after(l.Limits.HandshakeTimeout)}
}

// welcome adds a connection to the loop, even one that is refused, because the loop must send its goodbye.
func (l *loop) welcome(c *conn, proxied bool) {
	l.conns[c.id], l.nextInspection = c, 0
	if refusal := l.admit(c, proxied); refusal != nil {
		l.expel(c, refusal)
		l.flush()
	}
}

// OnTraffic handles the bytes of one read.
func (l *loop) OnTraffic(socket gnet.Conn) gnet.Action {
	c := socket.Context().(*conn)
	defer l.survive(c)
	data, _ := socket.Next(-1) // asking for all that there is cannot fail
	l.metrics.bytesIn.Add(float64(len(data)))
	l.followLimits()
	l.meter.readAt = queue.Clock()
	l.bulk.readAt = l.meter.readAt
	l.take(c, data)
	l.meter.endRead()
	l.unanswered++
	if l.unanswered >= maxUnanswered {
		if l.arrivals[c.shard].Len() <= maxUnanswered { // a user layer that is further behind would not give the processor back
			runtime.Gosched()
		}
		l.depart()
	}
	return gnet.None
}

// take handles bytes from the wire, and sends what they call for.
func (l *loop) take(c *conn, data []byte) {
	switch {
	case c.state == closed:
	case c.state > open:
		if !l.rates.overhead(&c.usage, l.now, len(data)) {
			hangUp(c) // even a lingering connection may not flood
		}
	case c.wrappings == nil:
		l.receive(c, data)
	default:
		l.unwrap(c, data)
	}
	l.recount(c)
	l.flush()
	l.relieve()
}

// OnClose forgets a connection. gnet also calls it from within a write that fails.
func (l *loop) OnClose(socket gnet.Conn, _ error) gnet.Action {
	defer l.survive(nil)
	if c, ok := socket.Context().(*conn); ok {
		l.forget(c)
	}
	return gnet.None
}

func (l *loop) forget(c *conn) {
	was := c.state
	c.state = closed
	delete(l.conns, c.id)
	l.sockets.Add(-1)
	l.recount(c)
	c.wrappings.abandon()
	if was <= open {
		l.retire(c, was, closedByClient)
	}
	if l.stopping && len(l.conns) == 0 {
		close(l.emptied)
	}
}

// sweep moves the clock, and enforces every limit that depends on time.
func (l *loop) sweep() {
	now := time.Now()
	elapsed := min(now.Sub(l.lastTick), maxClockStep)
	l.now, l.lastTick = l.now+elapsed, now
	l.lingerers = slices.DeleteFunc(l.lingerers, func(c *conn) bool { return c.state == closed })
	l.evictStalled(elapsed)
	if l.now >= l.nextInspection {
		l.inspectAll()
	}
	l.flush()
}

// inspectAll inspects every connection, and works out when that is next needed. A connection
// that is open and has no backlog needs no inspection before its deadline, which only moves later.
func (l *loop) inspectAll() {
	l.nextInspection = math.MaxInt64
	for _, c := range l.conns {
		l.inspect(c)
		if c.state == open && c.backlog.bytes == 0 && c.held.bytes == 0 {
			l.nextInspection = min(l.nextInspection, c.deadline)
		} else {
			l.nextInspection = 0
		}
	}
}

// after returns the time at which d will have passed, though the clock may be a tick behind.
func (l *loop) after(d time.Duration) time.Duration { return l.now + l.tick + d }
