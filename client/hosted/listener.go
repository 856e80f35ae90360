package hosted

import (
	"context"
	"crypto/sha256"
	"crypto/tls"
	"errors"
	"net"
	"net/netip"
	"sync"
	"time"

	"github.com/lamina-mmo/lamina/internal/base/selfsigned"
	"github.com/lamina-mmo/lamina/packets/pb"
)

const (
	// A connection is anonymous until it shows a ticket, which it must do within deadTime.
	maxAnonymous, maxAnonymousFromOne = 256, 64
	// maxPackets is how many a guest may send in a second.
	maxPackets = 200
)

// A listener takes guests' direct connections.
type listener struct {
	socket      net.Listener
	config      *tls.Config
	fingerprint [sha256.Size]byte

	mu        sync.Mutex
	anonymous int
	from      map[netip.Addr]int
}

func listen(ctx context.Context, address string) (*listener, error) {
	certificate, err := selfsigned.New()
	if err != nil {
		return nil, err
	}
	socket, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	return &listener{
		socket: socket, fingerprint: sha256.Sum256(certificate.Certificate[0]), from: map[netip.Addr]int{},
		config: &tls.Config{MinVersion: tls.VersionTLS13, Certificates: []tls.Certificate{certificate}, SessionTicketsDisabled: true},
	}, nil
}

// serve runs until the listener is closed. find returns the map of a room, or nil.
func (l *listener) serve(find func(room string) *term) {
	for {
		conn, err := l.socket.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil { // out of descriptors, most likely
			time.Sleep(quietTime)
			continue
		}
		if addr := conn.RemoteAddr().(*net.TCPAddr).AddrPort().Addr(); l.count(addr, 1) {
			go l.greet(tls.Server(conn, l.config), addr, find)
		} else {
			_ = conn.Close()
		}
	}
}

// count adds or removes an anonymous connection, and reports whether there was room.
func (l *listener) count(addr netip.Addr, change int) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.anonymous+change > maxAnonymous || l.from[addr]+change > maxAnonymousFromOne {
		return false
	}
	l.anonymous += change
	l.from[addr] += change
	if l.from[addr] == 0 {
		delete(l.from, addr)
	}
	return true
}

func (l *listener) greet(conn *tls.Conn, addr netip.Addr, find func(room string) *term) {
	defer func() { _ = conn.NetConn().Close() }()
	shown := new(pb.CLCL_HOSTED_TICKET_NOT)
	err := conn.SetDeadline(time.Now().Add(deadTime))
	if err == nil {
		err = readFrame(conn, shown)
	}
	// A guest who is nearer to the server hears of a term before its host does.
	t := find(shown.Room)
	for end := time.Now().Add(dialTime); err == nil && (t == nil || t.number < shown.Term) && time.Now().Before(end); t = find(shown.Room) {
		time.Sleep(dialTime / 50)
	}
	l.count(addr, -1)
	if err != nil || t == nil {
		return
	}
	d := t.admit(shown, conn)
	if d == nil {
		return
	}
	since, count := time.Now(), 0
	readAll(d, func(up *pb.CLCL_HOSTED_UP_NOT) bool {
		count++
		if time.Since(since) > time.Second {
			since, count = time.Now(), 0
		}
		up.Player = shown.Player
		trySend(t.steps, func() { t.hear(up, d) })
		return count <= maxPackets
	})
}
