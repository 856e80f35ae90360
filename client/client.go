// Package client is the Go client of a Lamina server: typed calls and pushes
// over one connection, which it keeps alive and, after a drop, resumes. It
// follows redirects, and turns to another server when its own dies.
//
// A Client may be used from any goroutine. It owns one goroutine, which reads
// and reconnects. Other goroutines exist only while there is something to write, a server
// to probe or move to, or a callback to run. The callbacks given to [On], [Go] and [Options.OnResume]
// run one at a time, in the order in which the server sent their packets. A callback may use
// the client in any way, [Call] included. A QUIC connection adds goroutines of its own.
package client

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"sync"
	"time"

	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

var (
	// ErrClosed is why a client ended after [Client.Close].
	ErrClosed = errors.New("the client was closed")

	// ErrNoAnswer is wrapped, with the reason, in the error of a request that
	// was left unanswered because the client ended. It may have taken effect.
	ErrNoAnswer = errors.New("no answer")
)

// Options adjust a client. The zero value suits a game.
type Options struct {
	// Game, if set, must be the name of the server's game.
	Game string
	// Version is the client's own, such as "1.4". Handlers see it, and a server may refuse an old one with VERSION_MISMATCH.
	Version string

	// Dial opens a byte stream to addr, at first and for every reconnect.
	// The default knows every form of address that [Dial] lists.
	Dial func(ctx context.Context, addr string) (net.Conn, error)
	// TLS is for tls://, quic:// and wss:// addresses. The default trusts the system's roots.
	TLS *tls.Config
	// Source, if set, is the address of this machine to connect from. Dial, if
	// set, decides that for itself.
	Source netip.Addr
	// Timeout is how long the server may take to accept a connection or to
	// answer a heartbeat. The default is 10 s. A login or a resume may wait for
	// longer, in a full server's queue, as long as that server is heard from.
	Timeout time.Duration

	// NoReconnect makes the client end with its first connection, and leaves
	// GSCL_REDIRECT_NOT to a handler.
	NoReconnect bool
	// ReconnectFor is how long to keep trying after a drop. The default is 2
	// minutes. It does not cut short a resume that a server has kept waiting.
	ReconnectFor time.Duration
	// Fallbacks are other servers of the same cluster to resume on, beside those
	// that the cluster lists.
	Fallbacks []string
	// OnResume is called after each resume or move. If complete is false, pushes were
	// missed, and whatever the game built from them should be fetched again.
	OnResume func(complete bool)
	// KeepRepeatedWhispers passes a whisper to its handler even if the client has already received one
	// with the same id. It is for tests that check how often a server sends each whisper.
	KeepRepeatedWhispers bool

	// DelayWeight and BandwidthWeight rank servers: quality is DelayWeight/delay +
	// BandwidthWeight*bandwidth, in seconds and megabytes a second. If both are
	// zero, both are 1.
	DelayWeight, BandwidthWeight float64
}

func (o Options) withDefaults() Options {
	o.Timeout = cmp.Or(o.Timeout, 10*time.Second)
	o.ReconnectFor = cmp.Or(o.ReconnectFor, 2*time.Minute)
	if o.DelayWeight == 0 && o.BandwidthWeight == 0 {
		o.DelayWeight, o.BandwidthWeight = 1, 1
	}
	if o.Dial == nil {
		o.Dial = o.dial
	}
	return o
}

// Stats counts what a client dealt with by itself.
type Stats struct {
	Reconnects   int // resumes after a drop
	Moves        int // redirects followed in play
	StrayAnswers int // answers to no open request, such as repeated ones
	StrayPushes  int // numbered pushes that had been seen before
}

// A Client is one player's connection to a cluster.
type Client struct {
	options   Options
	life      context.Context // its cause is why the client ended
	endLife   context.CancelCauseFunc
	stopped   chan struct{} // closed when the reading goroutine has returned
	callbacks callbacks
	directory directory
	seeds     []string // the addresses that the caller gave

	// Only the reading goroutine touches these.
	move      *move    // the latest that a redirect on this connection has started
	others    []string // where else a redirected LOGIN may go
	redirects int      // how many the unanswered LOGIN has followed

	mu          sync.Mutex
	conn        *connection // nil between connections
	held        bool        // the login is on its way to another connection, so nothing is sent
	token       []byte      // nil until login; written only by the reading goroutine
	credentials credentials
	serverID    string
	requests    window
	ackIDs      []uint16 // of every type of request made so far
	handlers    []handler
	onResume    []*func(complete bool) // never changed in place
	lastPush    uint32                 // written only by the reading goroutine
	overlap     uint32                 // pushes up to this may come on both connections of a move
	whisperIDs  []int64                // of the latest whispers, oldest first
	stats       Stats
}

// Dial connects to the server at addr and exchanges HELLO. ctx bounds only that.
// addr is host:port, tcp://host:port, tls://host:port, quic://host:port, ws://host:port/ or wss://host:port/.
func Dial(ctx context.Context, addr string, options Options) (*Client, error) {
	if !(options.DelayWeight >= 0 && options.BandwidthWeight >= 0) {
		return nil, fmt.Errorf("DelayWeight and BandwidthWeight must be 0 or more, not %v and %v", options.DelayWeight, options.BandwidthWeight)
	}
	c := &Client{options: options.withDefaults(), stopped: make(chan struct{}), seeds: append([]string{addr}, options.Fallbacks...)}
	c.life, c.endLife = context.WithCancelCause(context.Background())
	conn, err := c.greet(ctx, addr)
	if err == nil {
		err = c.attach(&arrival{conn: conn})
	}
	if err != nil {
		c.endLife(err)
		return nil, fmt.Errorf("connecting to %s: %w", addr, err)
	}
	go c.run(conn)
	return c, nil
}

// Login logs in. From then on, the client resumes the login after a drop.
// Register handlers first: some pushes follow the answer at once.
func (c *Client) Login(ctx context.Context, req *pb.CLGS_LOGIN_REQ) (*pb.GSCL_LOGIN_ACK, error) {
	return Call(ctx, c, req)
}

// Logout ends the login once earlier requests have been answered. Whatever it
// returns, the client is closed afterwards.
func (c *Client) Logout(ctx context.Context) error {
	_, err := Call(ctx, c, &pb.CLGS_LOGOUT_REQ{})
	if err == nil {
		c.end(packets.Errorf(packets.LoggedOut, "logged out"))
	}
	c.Close()
	return err
}

// Close drops the connection without logging out, so the player lingers on the
// server for a while. It waits up to a second for frames still to be written.
func (c *Client) Close() {
	c.mu.Lock()
	conn := c.conn
	c.mu.Unlock()
	if conn != nil {
		conn.drain(time.Second)
	}
	c.end(ErrClosed)
	<-c.stopped
}

// Done returns a channel that is closed when the client has ended for good.
// Callbacks for what arrived before that may still be running.
func (c *Client) Done() <-chan struct{} { return c.life.Done() }

// Context returns a context that ends with the client, and has [Client.Err] as its cause.
func (c *Client) Context() context.Context { return c.life }

// Err returns why the client ended, or nil if it has not. If the server gave a
// reason, such as KICKED, the error is or wraps a [*packets.Error].
func (c *Client) Err() error { return context.Cause(c.life) }

// ServerID returns the id of the server that the client was last connected to.
func (c *Client) ServerID() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.serverID
}

// Stats returns the counts so far.
func (c *Client) Stats() Stats {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.stats
}

// run is the reading goroutine.
func (c *Client) run(conn *connection) {
	defer close(c.stopped)
	for {
		cause := c.read(conn)
		c.detach(conn)
		a, err := c.follow(conn, cause)
		if err == nil {
			if a.needsGoodbye && packets.CodeOf(cause) != packets.Replaced {
				a.complete = false
			}
			conn, err = a.conn, c.attach(a)
		}
		if err != nil {
			c.end(err)
			c.failRequests()
			return
		}
	}
}

// end makes the reading goroutine stop. The first reason given is kept.
func (c *Client) end(reason error) {
	c.mu.Lock()
	c.endLife(reason)
	conn := c.conn
	c.mu.Unlock()
	if conn != nil {
		conn.close(reason)
	}
}

func (c *Client) failRequests() {
	c.mu.Lock()
	open := c.requests.takeAll()
	c.mu.Unlock()
	for _, r := range open {
		c.finish(r, c.noAnswer())
	}
}

func (c *Client) noAnswer() error { return fmt.Errorf("%w: %w", ErrNoAnswer, c.Err()) }
