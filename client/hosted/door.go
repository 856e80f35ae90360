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
	// A stranger is a connection that has yet to show a ticket, for which it has deadTime.
	maxStrangers, maxStrangersFromOne = 256, 64
	// maxPackets is how many a guest may send in a second.
	maxPackets = 200
)

// A door takes guests' direct connections.
type door struct {
	listener    net.Listener
	config      *tls.Config
	fingerprint [sha256.Size]byte

	mu        sync.Mutex
	strangers int
	from      map[netip.Addr]int
}

func openDoor(ctx context.Context, address string) (*door, error) {
	certificate, err := selfsigned.New()
	if err != nil {
		return nil, err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	return &door{
		listener: listener, fingerprint: sha256.Sum256(certificate.Certificate[0]), from: map[netip.Addr]int{},
		config: &tls.Config{MinVersion: tls.VersionTLS13, Certificates: []tls.Certificate{certificate}, SessionTicketsDisabled: true},
	}, nil
}

// serve runs until the listener is closed. find returns the map of a room, or nil.
func (d *door) serve(find func(room string) *term) {
	for {
		conn, err := d.listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil { // out of descriptors, most likely
			time.Sleep(quietTime)
			continue
		}
		if addr := conn.RemoteAddr().(*net.TCPAddr).AddrPort().Addr(); d.count(addr, 1) {
			go d.greet(tls.Server(conn, d.config), addr, find)
		} else {
			_ = conn.Close()
		}
	}
}

// count adds or removes a stranger, and reports whether there was room.
func (d *door) count(addr netip.Addr, change int) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.strangers+change > maxStrangers || d.from[addr]+change > maxStrangersFromOne {
		return false
	}
	d.strangers += change
	if d.from[addr] += change; d.from[addr] == 0 {
		delete(d.from, addr)
	}
	return true
}

func (d *door) greet(conn *tls.Conn, addr netip.Addr, find func(room string) *term) {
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
	d.count(addr, -1)
	if err != nil || t == nil {
		return
	}
	w := t.admit(shown, conn)
	if w == nil {
		return
	}
	since, count := time.Now(), 0
	readAll(w, func(up *pb.CLCL_HOSTED_UP_NOT) bool {
		if count++; time.Since(since) > time.Second {
			since, count = time.Now(), 0
		}
		up.Player = shown.Player
		trySend(t.steps, func() { t.hear(up, w) })
		return count <= maxPackets
	})
}
