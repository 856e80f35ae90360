// Package link is the network layer's connection to the rest of the cluster,
// over NATS. It moves messages, and promises nothing about them: whoever needs
// one to arrive sends it again.
//
// One goroutine publishes, and one receives and reports the link's state.
package link

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/rs/zerolog"

	"github.com/lamina-mmo/lamina/layers/queue"
)

const (
	// inbox is how many messages may wait for the receiver; NATS drops the rest.
	inbox = 1 << 14
	// patience bounds each wait for the NATS server, which may be frozen.
	patience = time.Second
)

// Config says who this node is, and where the cluster is.
type Config struct {
	ID     string
	Prefix string // of every subject
	URLs   []string
	// Embedded, if set, is a NATS server in this process, which the link never leaves.
	Embedded    nats.InProcessConnProvider
	Secret      string      // the token, unless a URL or Credentials names a user
	Credentials string      // a file
	TLS         *tls.Config // if set, the link insists on TLS
	Log         zerolog.Logger
}

// A Link keeps a connection to NATS for as long as it runs.
type Link struct {
	cfg     Config
	prefix  string
	current atomic.Pointer[connection]
	stop    chan struct{}
	done    sync.WaitGroup

	changed queue.Bell // rung when the connection comes up, goes down or is closed
	// One channel for all subjects keeps a sender's messages in order.
	received chan *nats.Msg
	readers  map[string][]*queue.Queue[queue.Delivery] // by subject
	dropped  atomic.Uint64
}

// A connection is one NATS client. It reconnects by itself, until a server sends it an
// error that it does not know. Then it closes for good, and the link makes another.
type connection struct {
	*nats.Conn
	subscriptions []*nats.Subscription
}

// Start returns at once, and connects in the background: nodes may start in any order.
// deliveries has a queue for each shard of the user layer.
func Start(cfg Config, messages *queue.Queue[queue.Message], deliveries ...*queue.Queue[queue.Delivery]) (*Link, error) {
	l := &Link{cfg: cfg, prefix: cfg.Prefix + ".", stop: make(chan struct{}), changed: queue.NewBell(), received: make(chan *nats.Msg, inbox)}
	l.readers = map[string][]*queue.Queue[queue.Delivery]{l.prefix + cfg.ID: deliveries, l.prefix + queue.ToAll: deliveries}
	for i, shard := range queue.ShardIDs(cfg.ID, len(deliveries)) {
		l.readers[l.prefix+shard] = deliveries[i : i+1]
	}
	if err := l.connect(); err != nil {
		return nil, err
	}
	l.done.Go(l.receive)
	l.done.Go(func() { l.publish(messages) })
	return l, nil
}

func (l *Link) connect() error {
	defer l.changed.Ring()
	nc, err := nats.Connect(strings.Join(l.cfg.URLs, ","), append(options(l.cfg, l.changed), access(l.cfg)...)...)
	if _, malformed := errors.AsType[*url.Error](err); malformed { // its text may hold a password
		return errors.New("cluster.urls: write nats://HOST:PORT, percent-encoding any punctuation in a password")
	}
	if err != nil {
		return fmt.Errorf("cluster link: %w", err)
	}
	c := &connection{Conn: nc}
	for subject := range l.readers {
		subscription, err := nc.ChanSubscribe(subject, l.received)
		if err != nil {
			nc.Close()
			return fmt.Errorf("subscribing to the cluster link: %w", err)
		}
		c.subscriptions = append(c.subscriptions, subscription)
	}
	l.current.Store(c)
	return nil
}

// replace makes a new connection in place of one that has closed for good.
func (l *Link) replace(closed *connection) {
	l.cfg.Log.Warn().Err(closed.LastError()).Msg("NATS has closed the cluster link; connecting anew")
	select {
	case <-time.After(patience):
	case <-l.stop:
		return
	}
	if err := l.connect(); err != nil {
		l.cfg.Log.Warn().Msg(err.Error())
	}
}

// access returns the options that get the link past a NATS server's authentication and TLS.
func access(cfg Config) []nats.Option {
	credential := nats.Token(cfg.Secret)
	if cfg.Credentials != "" {
		credential = nats.UserCredentials(cfg.Credentials)
	}
	switch {
	case cfg.Embedded != nil:
		return []nats.Option{credential, nats.InProcessServer(cfg.Embedded)}
	case cfg.TLS != nil:
		return []nats.Option{credential, nats.Secure(cfg.TLS)}
	}
	return []nats.Option{credential}
}

func options(cfg Config, changed queue.Bell) []nats.Option {
	complaints := cfg.Log.Sample(&zerolog.BurstSampler{Burst: 1, Period: 10 * time.Second})
	complain := func(err error) {
		hint := ""
		if strings.Contains(strings.ToLower(err.Error()), nats.AUTHORIZATION_ERR) {
			hint = "; cluster.secret must be the same on every node, or with cluster.external the credential be one that NATS knows"
		}
		complaints.Warn().Msg("cluster link: " + err.Error() + hint)
	}
	return []nats.Option{
		nats.Name(cfg.ID),
		nats.NoEcho(),
		// By default the client gives up after 60 tries or two refusals, and
		// delivers stale messages after a reconnect.
		nats.RetryOnFailedConnect(true),
		nats.MaxReconnects(-1),
		nats.IgnoreAuthErrorAbort(),
		nats.ReconnectBufSize(-1),
		nats.ReconnectWait(200 * time.Millisecond),
		nats.Timeout(patience),
		nats.FlusherTimeout(2 * patience),
		nats.PingInterval(patience / 2),
		nats.MaxPingsOutstanding(3),
		nats.ConnectHandler(func(*nats.Conn) { changed.Ring() }),
		nats.ReconnectHandler(func(*nats.Conn) { changed.Ring() }),
		nats.DisconnectErrHandler(func(*nats.Conn, error) { changed.Ring() }),
		nats.ClosedHandler(func(*nats.Conn) { changed.Ring() }),
		nats.ReconnectErrHandler(func(_ *nats.Conn, err error) { complain(err) }),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { complain(err) }),
	}
}

func (l *Link) receive() {
	var up bool
	var reconnects uint64
	for {
		select {
		case msg := <-l.received:
			for _, deliveries := range l.readers[msg.Subject] {
				if !deliveries.Put(queue.Delivery{Event: queue.Received, Data: msg.Data}) {
					l.dropped.Add(1)
				}
			}
		case <-l.changed:
			c := l.current.Load()
			closed := c.IsClosed() // read first, so that the link is reported down before it is replaced
			connected, count := c.IsConnected(), c.Stats().Reconnects
			if up && (!connected || count != reconnects) {
				l.cfg.Log.Warn().Msg("cluster link is down")
				l.report(queue.Closed)
				up = false
			}
			if !up && connected {
				l.cfg.Log.Info().Msg("cluster link is up")
				l.report(queue.Opened)
				up = true
			}
			reconnects = count
			if closed {
				l.replace(c)
			}
		case <-l.stop:
			return
		}
	}
}

func (l *Link) report(event queue.Event) {
	for _, deliveries := range l.readers[l.prefix+queue.ToAll] {
		deliveries.PutReserved(queue.Delivery{Event: event})
	}
}

func (l *Link) publish(messages *queue.Queue[queue.Message]) {
	bell := queue.NewBell()
	messages.OnReady(bell.Ring)
	for stopped := false; !stopped; {
		select {
		case <-bell:
		case <-l.stop:
			stopped = true
		}
		for _, message := range messages.Take() {
			if l.current.Load().Publish(l.prefix+message.To, message.Data) != nil {
				l.dropped.Add(1)
			}
		}
	}
}

// Move leaves this NATS server for the next, if there is another. It does not wait.
func (l *Link) Move() {
	l.done.Go(func() {
		if c := l.current.Load(); c.IsConnected() && len(c.Servers()) > 1 {
			_ = c.ForceReconnect() // it fails only on a link that has stopped
		}
	})
}

// Dropped returns how many messages the link could not publish, or had no room to receive.
func (l *Link) Dropped() uint64 {
	dropped := l.dropped.Load()
	for _, subscription := range l.current.Load().subscriptions {
		if n, err := subscription.Dropped(); err == nil {
			dropped += uint64(n)
		}
	}
	return dropped
}

// Stop sends the messages that are queued, and disconnects.
func (l *Link) Stop() {
	close(l.stop)
	l.done.Wait()
	c := l.current.Load()
	if c.IsConnected() {
		_ = c.FlushTimeout(patience) // nothing more can be done for them
	}
	c.Close()
}
