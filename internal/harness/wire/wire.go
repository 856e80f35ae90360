// Package wire is a proxy on this machine that can be cut, muted and slowed, to stand
// for a network. Each connection has goroutines of its own; the methods are safe on any.
package wire

import (
	"bytes"
	"context"
	"net"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"
)

// maxUnderWay is how many reads a delay holds back in one direction. The sender then waits.
const maxUnderWay = 256

// A Wire passes connections on to an address. A connection's near end is whoever dialled the wire,
// and its far end is that address.
type Wire struct {
	Addr string

	listener net.Listener
	running  sync.WaitGroup
	life     context.Context
	end      context.CancelFunc

	cut, muted, stranded atomic.Bool
	delay, distance      atomic.Int64

	mu   sync.Mutex
	open map[net.Conn]net.Conn // far ends by near ends
}

// Start listens on addr. An address is HOST:PORT, or the absolute path of a Unix socket.
func Start(addr, target string) (*Wire, error) {
	listener, err := net.Listen(network(addr), addr)
	if err != nil {
		return nil, err
	}
	w := &Wire{Addr: listener.Addr().String(), listener: listener, open: map[net.Conn]net.Conn{}}
	w.life, w.end = context.WithCancel(context.Background())
	w.running.Go(func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			w.running.Go(func() { w.serve(near, target) })
		}
	})
	return w, nil
}

func network(addr string) string {
	if filepath.IsAbs(addr) {
		return "unix"
	}
	return "tcp"
}

// Close ends the wire and waits for its goroutines.
func (w *Wire) Close() {
	_ = w.listener.Close()
	w.end()
	w.running.Wait()
}

// Cut makes the wire lose everything, without telling either end.
func (w *Wire) Cut() { w.cut.Store(true) }

// Mute makes it lose only what the far ends send.
func (w *Wire) Mute() { w.muted.Store(true) }

// Delay holds bytes back for so long, in each direction.
func (w *Wire) Delay(d time.Duration) { w.delay.Store(int64(d)) }

// SetDistance adds a delay in each direction that Mend does not undo.
func (w *Wire) SetDistance(d time.Duration) { w.distance.Store(int64(d)) }

// Strand hangs up on the near ends, also on new ones. The far ends are told only by Mend.
func (w *Wire) Strand() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.stranded.Store(true)
	for near := range w.open {
		_ = near.Close()
	}
}

// Mend undoes Cut, Mute, Delay and Strand. A connection that has lost bytes is closed when more follow.
func (w *Wire) Mend() {
	w.cut.Store(false)
	w.muted.Store(false)
	w.delay.Store(0)
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.stranded.Swap(false) {
		for _, far := range w.open {
			_ = far.Close()
		}
	}
}

func (w *Wire) serve(near net.Conn, target string) {
	defer near.Close()
	far, err := new(net.Dialer).DialContext(w.life, network(target), target)
	if err != nil {
		return
	}
	hangUp := func() { _, _ = near.Close(), far.Close() }
	defer hangUp()
	defer context.AfterFunc(w.life, hangUp)()
	if !w.admit(near, far) {
		return
	}
	w.running.Go(func() {
		w.carry(near, far, w.cut.Load)
		if !w.stranded.Load() {
			hangUp()
		}
	})
	w.carry(far, near, func() bool { return w.cut.Load() || w.muted.Load() || w.stranded.Load() })
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.open, near)
}

func (w *Wire) admit(near, far net.Conn) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.stranded.Load() {
		return false
	}
	w.open[near] = far
	return true
}

// carry serves one direction, until from has ended and all that it sent is delivered.
func (w *Wire) carry(from, to net.Conn, losing func() bool) {
	type parcel struct {
		bytes []byte
		due   time.Time
	}
	underWay := make(chan parcel, maxUnderWay)
	var delivery sync.WaitGroup
	defer delivery.Wait()
	defer close(underWay)
	delivery.Go(func() {
		for p := range underWay {
			time.Sleep(time.Until(p.due))
			_, _ = to.Write(p.bytes) // The other direction's read finds a failure.
		}
	})
	buffer := make([]byte, 16<<10)
	for broken := false; ; {
		n, err := from.Read(buffer)
		switch {
		case err != nil:
			return
		case losing():
			broken = true
		case broken:
			return
		default:
			underWay <- parcel{bytes.Clone(buffer[:n]), time.Now().Add(time.Duration(w.delay.Load() + w.distance.Load()))}
		}
	}
}
