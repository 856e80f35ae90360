// Package network is the layer that faces clients. It owns sockets, framing, the
// handshake and the limits on one connection. It knows nothing of players.
//
// A listener's goroutines accept sockets and hand each to one event loop. From
// then on only that loop's goroutine touches the connection:
//
//	socket ─► loop.OnTraffic ─► loop.receive ─► arrivals queue
//	socket ◄─ loop.write ◄───── loop.flush ◄─── the loop's output queue
//
// Only OnTraffic and write move bytes on an open connection, so whatever wraps
// frames on the wire belongs there. A loop never waits for the user layer.
package network

import (
	"errors"
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/rs/zerolog"

	"github.com/lamina-mmo/lamina/internal/address"
	"github.com/lamina-mmo/lamina/layers/queue"
)

// Config is what a network layer needs to start.
type Config struct {
	ServerID string // told to clients in the answer to HELLO
	Game     string // a HELLO that names another game is refused
	// Listen has a host:port for each transport to serve. Port 0 picks a free one.
	Listen map[queue.Transport]string
	// Origins are the web pages that may open a WebSocket: "https://example.com",
	// "https://*.example.com" or "*". With none, they are the pages from loopback.
	Origins []string
	Loops   int // from 1 to queue.MaxLoops
	Limits  Limits
	Log     zerolog.Logger
	Metrics prometheus.Registerer // may be nil
}

// Limits bound what clients can cost. All but the two rates must be positive.
type Limits struct {
	// Connections is the most connections served. Up to 256 further sockets
	// may be open while they are told goodbye.
	Connections int
	// RequestsPerSecond and BytesPerSecond hold for each connection, with
	// bursts of two seconds' worth. 0 is no limit.
	RequestsPerSecond, BytesPerSecond int
	// FrameBytes is the largest body that a client may send.
	FrameBytes int
	// BacklogBytes is how much may wait unsent for a client that has read
	// nothing for two seconds. One that does read may be four times as far behind.
	BacklogBytes int
	// HandshakeTimeout runs from connecting to HELLO, and IdleTimeout from
	// one whole frame to the next.
	HandshakeTimeout, IdleTimeout time.Duration
}

func (c Config) check() error {
	switch limits := c.Limits; {
	case c.Loops < 1 || c.Loops > queue.MaxLoops:
		return fmt.Errorf("network: Loops is %d, but must be from 1 to %d", c.Loops, queue.MaxLoops)
	case min(limits.Connections, limits.FrameBytes, limits.BacklogBytes) <= 0:
		return errors.New("network: the limits Connections, FrameBytes and BacklogBytes must be positive")
	case min(limits.HandshakeTimeout, limits.IdleTimeout) <= 0:
		return errors.New("network: the limits HandshakeTimeout and IdleTimeout must be positive")
	case min(limits.RequestsPerSecond, limits.BytesPerSecond) < 0:
		return errors.New("network: the limits RequestsPerSecond and BytesPerSecond must not be negative")
	}
	return nil
}

// A Layer is a running network layer. Any goroutine may call its methods.
type Layer struct {
	listener *listener
	loops    []*loop
	stop     sync.Once
}

// edge is what the listener and all loops share.
type edge struct {
	Config
	origins  address.Origins
	arrivals *queue.Queue[queue.Arrival]
	metrics  *metrics
	abuse    zerolog.Logger // sampled, as clients decide how often it is used
	sockets  atomic.Int64   // all that the loops hold
	served   atomic.Int64   // those among them that were not told goodbye
}

// Start listens for clients, and puts what they do on arrivals.
func Start(config Config, arrivals *queue.Queue[queue.Arrival]) (*Layer, error) {
	if err := config.check(); err != nil {
		return nil, err
	}
	origins, err := address.ParseOrigins(config.Origins)
	if err != nil {
		return nil, fmt.Errorf("network: Origins %w", err)
	}
	e := &edge{
		origins:  origins,
		Config:   config,
		arrivals: arrivals,
		abuse:    config.Log.Sample(&zerolog.BurstSampler{Burst: 10, Period: 10 * time.Second}),
	}
	e.metrics = newMetrics(&e.served)
	listener, err := listen(e)
	if err != nil {
		return nil, err
	}
	layer := &Layer{listener: listener}
	for index := range config.Loops {
		l := newLoop(e, index)
		if err := l.start(); err != nil {
			layer.Stop()
			return nil, fmt.Errorf("starting a network loop: %w", err)
		}
		layer.loops = append(layer.loops, l)
	}
	if err := e.metrics.register(config.Metrics); err != nil {
		layer.Stop()
		return nil, fmt.Errorf("registering the network layer's metrics: %w", err)
	}
	listener.serve(layer.loops)
	return layer, nil
}

// Outputs returns each loop's queue, indexed by [queue.ConnID.Loop]. A loop never
// waits for the queue's writer, which may therefore use PutWait.
func (n *Layer) Outputs() []*queue.Queue[*queue.Output] {
	outputs := make([]*queue.Queue[*queue.Output], len(n.loops))
	for i, l := range n.loops {
		outputs[i] = l.outputs
	}
	return outputs
}

// Addr returns the address that a transport is bound to, or nil if it is not served.
func (n *Layer) Addr(transport queue.Transport) net.Addr {
	if socket := n.listener.sockets[transport]; socket != nil {
		return socket.Addr()
	}
	return nil
}

// StopAccepting frees the ports, and keeps the connections that are open.
func (n *Layer) StopAccepting() { n.listener.close() }

// Stop closes the output queues, sends what they held, and says SHUTTING_DOWN to
// whoever is left. It gives clients about two seconds to read that.
func (n *Layer) Stop() {
	n.stop.Do(func() {
		n.StopAccepting()
		var stopping sync.WaitGroup
		for _, l := range n.loops {
			stopping.Go(l.stop)
		}
		stopping.Wait()
	})
}
