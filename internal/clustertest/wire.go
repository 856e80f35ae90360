package clustertest

import (
	"context"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"testing"
)

// A Wire passes TCP connections on to an address, until it is cut.
type Wire struct {
	Addr string
	cut  atomic.Bool
}

// NewWire returns a wire to target, which ends with the test.
func NewWire(t testing.TB, target string) *Wire {
	t.Helper()
	w := &Wire{Addr: FreeAddr(t)}
	listener, err := net.Listen("tcp", w.Addr)
	if err != nil {
		t.Fatal(err)
	}
	var group sync.WaitGroup
	t.Cleanup(func() {
		_ = listener.Close()
		group.Wait()
	})
	group.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			group.Go(func() { w.serve(t.Context(), conn, target) })
		}
	})
	return w
}

// Cut makes the wire lose everything, without telling either end.
func (w *Wire) Cut() { w.cut.Store(true) }

// Mend lets bytes pass again. A connection that has lost some is closed.
func (w *Wire) Mend() { w.cut.Store(false) }

func (w *Wire) serve(ctx context.Context, near net.Conn, target string) {
	defer near.Close()
	far, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	hangUp := func() { _, _ = near.Close(), far.Close() }
	defer context.AfterFunc(ctx, hangUp)()
	var group sync.WaitGroup
	for from, to := range map[net.Conn]net.Conn{near: far, far: near} {
		group.Go(func() {
			_, _ = io.Copy(&strand{wire: w, to: to}, from)
			hangUp()
		})
	}
	group.Wait()
}

// A strand is one direction of one connection.
type strand struct {
	wire   *Wire
	to     net.Conn
	broken bool
}

func (s *strand) Write(p []byte) (int, error) {
	switch {
	case s.wire.cut.Load():
		s.broken = true
		return len(p), nil
	case s.broken:
		return 0, net.ErrClosed
	}
	return s.to.Write(p)
}
