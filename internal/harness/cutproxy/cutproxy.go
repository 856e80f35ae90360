// Package cutproxy is a proxy for tests and chaos that stands in front of PostgreSQL and
// breaks a connection at a chosen COMMIT. It listens on this machine and speaks no
// TLS. Each connection has two goroutines; the methods are safe on any.
package cutproxy

import (
	"context"
	"fmt"
	"net"
	"net/url"
	"sync"

	"github.com/jackc/pgx/v5/pgconn"
)

// A Cut is what happens at a COMMIT.
type Cut int

const (
	// AfterCommit lets the transaction commit, and closes the connection in place of the reply.
	AfterCommit Cut = iota + 1
	// BeforeCommit closes the connection in place of the COMMIT.
	BeforeCommit
	// StallAtCommit forwards nothing more and leaves the connection open, as a
	// client that froze in mid-pipeline does.
	StallAtCommit
	// AfterCommitForGood is AfterCommit followed by SetDown(true).
	AfterCommitForGood
)

// A Proxy forwards connections to one database.
type Proxy struct {
	network, address string // of the database
	url              string
	listener         net.Listener
	running          sync.WaitGroup

	mu       sync.Mutex
	traps    []*trap
	down     bool
	links    context.Context // ends when the open connections are to be cut
	cutLinks context.CancelFunc
}

// Start returns a proxy for the database that a connection string names.
func Start(database string) (*Proxy, error) { return start("tcp", "127.0.0.1:0", database) }

// StartAt is Start on a Unix socket. The proxy's URL is then of no use.
func StartAt(socket, database string) (*Proxy, error) { return start("unix", socket, database) }

func start(network, address, database string) (*Proxy, error) {
	config, err := pgconn.ParseConfig(database)
	if err != nil {
		return nil, fmt.Errorf("cutproxy: %w", err)
	}
	listener, err := net.Listen(network, address)
	if err != nil {
		return nil, fmt.Errorf("cutproxy: %w", err)
	}
	own := url.URL{
		Scheme: "postgres", User: url.UserPassword(config.User, config.Password),
		Host: listener.Addr().String(), Path: "/" + config.Database, RawQuery: "sslmode=disable",
	}
	p := &Proxy{url: own.String(), listener: listener}
	p.network, p.address = pgconn.NetworkAddress(config.Host, config.Port)
	p.links, p.cutLinks = context.WithCancel(context.Background())
	p.running.Go(p.accept)
	return p, nil
}

// URL returns the connection string that leads through the proxy.
func (p *Proxy) URL() string { return p.url }

// CutOnce applies cut to the next COMMIT whose transaction sent the bytes in
// holding, or to the very next if holding is empty. The database layer sends a
// write's routine name and its arguments, so either will do. The channel closes
// when the cut has been made.
func (p *Proxy) CutOnce(cut Cut, holding string) <-chan struct{} {
	t := &trap{cut: cut, holding: []byte(holding), sprung: make(chan struct{})}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.traps = append(p.traps, t)
	return t.sprung
}

// Disarm drops the cuts that have yet to be made.
func (p *Proxy) Disarm() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.traps = nil
}

// CutAll closes every open connection.
func (p *Proxy) CutAll() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cutLinks()
	p.links, p.cutLinks = context.WithCancel(context.Background())
}

// SetDown closes every connection, open or new, for as long as down is true.
func (p *Proxy) SetDown(down bool) {
	p.mu.Lock()
	p.down = down
	p.mu.Unlock()
	if down {
		p.CutAll()
	}
}

// Close ends the proxy and waits for its goroutines.
func (p *Proxy) Close() {
	_ = p.listener.Close()
	p.SetDown(true)
	p.running.Wait()
}

func (p *Proxy) accept() {
	for {
		client, err := p.listener.Accept()
		if err != nil {
			return
		}
		p.mu.Lock()
		down, links := p.down, p.links
		p.mu.Unlock()
		if down {
			_ = client.Close()
			continue
		}
		p.running.Go(func() { p.serve(links, client) })
	}
}
