// Package network is the layer that faces clients. It owns sockets, framing, the
// handshake and the limits on one connection. It knows nothing of players.
//
// A listener's goroutines accept sockets and hand each to one event loop. From
// then on only that loop's goroutine touches the connection:
//
//	socket ─► loop.OnTraffic ─► loop.receive ─► arrivals queue
//	socket ◄─ loop.write ◄───── loop.flush ◄─── the loop's output queue
//
// PROXY, TLS and WebSocket are wrappings, which come in after OnTraffic and after
// write. A loop never waits for the user layer, nor for a TLS handshake.
// QUIC has goroutines of its own, behind a quicSocket.
package network

import (
	"crypto/tls"
	"fmt"
	"net"
	"net/netip"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/lamina-mmo/lamina/internal/base/address"
	"github.com/lamina-mmo/lamina/layers/network/internal/secure"
	"github.com/lamina-mmo/lamina/layers/queue"
)

// A Layer is a running network layer. Any goroutine may call its methods.
type Layer struct {
	listener *listener
	loops    []*loop
	stop     sync.Once
	stopped  chan struct{}
	watching sync.WaitGroup // the goroutine that reloads the certificate
}

// edge is what the listener and all loops share.
type edge struct {
	Config
	origins      address.Origins
	tls          *tls.Config   // nil if no transport needs it
	processors   chan struct{} // for TLS handshakes, which leave half of them to the game
	addresses    addresses
	arrivals     []*queue.Queue[queue.Arrival] // by shard
	metrics      *metrics
	abuse        zerolog.Logger         // sampled, as clients decide how often it is used
	changed      atomic.Pointer[Limits] // by SetLimits
	oldestClient atomic.Pointer[OldestClient]
	sockets      atomic.Int64 // all that the loops hold
	served       atomic.Int64 // those among them that were not told goodbye
}

// Start listens for clients, and puts what they do on arrivals: one queue for each
// shard of the user layer.
func Start(config Config, arrivals ...*queue.Queue[queue.Arrival]) (*Layer, error) {
	if err := config.check(); err != nil {
		return nil, err
	}
	origins, err := address.ParseOrigins(config.Origins)
	if err != nil {
		return nil, fmt.Errorf("network: Origins %w", err)
	}
	e := &edge{
		origins:   origins,
		Config:    config,
		arrivals:  arrivals,
		addresses: addresses{counts: map[netip.Addr]int{}},
		abuse:     config.Log.Sample(&zerolog.BurstSampler{Burst: 10, Period: 10 * time.Second}),
	}
	e.oldestClient.Store(&config.OldestClient)
	var certificate *secure.Certificate
	if config.needsTLS() {
		if certificate, err = secure.LoadCertificate(config.Certificate, config.Key); err != nil {
			return nil, err
		}
		e.tls, e.processors = certificate.Config(), make(chan struct{}, max(1, runtime.GOMAXPROCS(0)/2))
	}
	e.metrics = newMetrics(config.Metrics, &e.served)
	listener, err := listen(e)
	if err != nil {
		return nil, err
	}
	layer := &Layer{listener: listener, stopped: make(chan struct{})}
	for index := range config.Loops {
		l := newLoop(e, index)
		if err := l.start(); err != nil {
			layer.Stop()
			return nil, fmt.Errorf("starting a network loop: %w", err)
		}
		layer.loops = append(layer.loops, l)
	}
	if certificate != nil {
		layer.watching.Go(func() { certificate.Watch(layer.stopped, config.Log) })
	}
	if listener.quic != nil {
		if err := listener.quic.serve(layer.loops); err != nil {
			layer.Stop()
			return nil, err
		}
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
	if transport == queue.QUIC && n.listener.quic != nil {
		return n.listener.quic.socket.LocalAddr()
	}
	if socket := n.listener.sockets[transport]; socket != nil {
		return socket.Addr()
	}
	return nil
}

// SetOldestClient changes which clients are turned away from now on. Those that are connected stay.
func (n *Layer) SetOldestClient(oldest OldestClient) { n.listener.oldestClient.Store(&oldest) }

// StopAccepting frees the TCP ports, and keeps the connections that are open.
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
		n.listener.quic.stop()
		close(n.stopped)
		n.watching.Wait()
	})
}
