// Package link is the network layer's connection to the rest of the cluster,
// over NATS. It moves letters, and promises nothing about them: whoever needs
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
	// inbox is how many letters may wait for the receiver; NATS drops the rest.
	inbox = 1 << 14
	// patience bounds each wait for the NATS server, which may be frozen.
	patience = time.Second
)

// Config says who this member is, and where the cluster is.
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
	nc     *nats.Conn
	prefix string
	log    zerolog.Logger
	stop   chan struct{}
	done   sync.WaitGroup

	readers       map[string][]*queue.Queue[queue.Delivery] // by subject
	subscriptions []*nats.Subscription
	dropped       atomic.Uint64
}

// Start returns at once, and connects in the background: members may start in any order.
// deliveries has a queue for each shard of the user layer.
func Start(cfg Config, letters *queue.Queue[queue.Letter], deliveries ...*queue.Queue[queue.Delivery]) (*Link, error) {
	l := &Link{prefix: cfg.Prefix + ".", log: cfg.Log, stop: make(chan struct{})}
	changed := queue.NewBell()
	var err error
	l.nc, err = nats.Connect(strings.Join(cfg.URLs, ","), append(options(cfg, changed), access(cfg)...)...)
	if _, malformed := errors.AsType[*url.Error](err); malformed { // its text may hold a password
		return nil, errors.New("cluster.urls: write nats://HOST:PORT, percent-encoding any punctuation in a password")
	}
	if err != nil {
		return nil, fmt.Errorf("cluster link: %w", err)
	}
	// One channel for all subjects keeps a sender's letters in order.
	received := make(chan *nats.Msg, inbox)
	l.readers = map[string][]*queue.Queue[queue.Delivery]{l.prefix + cfg.ID: deliveries, l.prefix + queue.ToAll: deliveries}
	for i, shard := range queue.ShardIDs(cfg.ID, len(deliveries)) {
		l.readers[l.prefix+shard] = deliveries[i : i+1]
	}
	for subject := range l.readers {
		subscription, err := l.nc.ChanSubscribe(subject, received)
		if err != nil {
			l.nc.Close()
			return nil, fmt.Errorf("subscribing to the cluster link: %w", err)
		}
		l.subscriptions = append(l.subscriptions, subscription)
	}
	changed.Ring()
	l.done.Go(func() { l.receive(received, changed) })
	l.done.Go(func() { l.publish(letters) })
	return l, nil
}

// access returns the options that get the link past a server's door.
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
			hint = "; cluster.secret must be the same on every member, or with cluster.external the credential be one that NATS knows"
		}
		complaints.Warn().Msg("cluster link: " + err.Error() + hint)
	}
	return []nats.Option{
		nats.Name(cfg.ID),
		nats.NoEcho(),
		// By default the client gives up after 60 tries or two refusals, and
		// delivers stale letters after a reconnect.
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
		nats.ReconnectErrHandler(func(_ *nats.Conn, err error) { complain(err) }),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { complain(err) }),
	}
}

func (l *Link) receive(received <-chan *nats.Msg, changed queue.Bell) {
	var up bool
	var reconnects uint64
	for {
		select {
		case msg := <-received:
			for _, deliveries := range l.readers[msg.Subject] {
				if !deliveries.Put(queue.Delivery{Event: queue.Received, Data: msg.Data}) {
					l.dropped.Add(1)
				}
			}
		case <-changed:
			connected, count := l.nc.IsConnected(), l.nc.Stats().Reconnects
			if up && (!connected || count != reconnects) {
				l.log.Warn().Msg("cluster link is down")
				l.report(queue.Closed)
				up = false
			}
			if !up && connected {
				l.log.Info().Msg("cluster link is up")
				l.report(queue.Opened)
				up = true
			}
			reconnects = count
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

func (l *Link) publish(letters *queue.Queue[queue.Letter]) {
	bell := queue.NewBell()
	letters.OnReady(bell.Ring)
	for stopped := false; !stopped; {
		select {
		case <-bell:
		case <-l.stop:
			stopped = true
		}
		for _, letter := range letters.Take() {
			if l.nc.Publish(l.prefix+letter.To, letter.Data) != nil {
				l.dropped.Add(1)
			}
		}
	}
}

// Move leaves this NATS server for the next, if there is another. It does not wait.
func (l *Link) Move() {
	l.done.Go(func() {
		if l.nc.IsConnected() && len(l.nc.Servers()) > 1 {
			_ = l.nc.ForceReconnect() // it fails only on a link that has stopped
		}
	})
}

// Dropped returns how many letters the link could not publish, or had no room to receive.
func (l *Link) Dropped() uint64 {
	dropped := l.dropped.Load()
	for _, subscription := range l.subscriptions {
		if n, err := subscription.Dropped(); err == nil {
			dropped += uint64(n)
		}
	}
	return dropped
}

// Stop sends the letters that are queued, and disconnects.
func (l *Link) Stop() {
	close(l.stop)
	l.done.Wait()
	if l.nc.IsConnected() {
		_ = l.nc.FlushTimeout(patience) // nothing more can be done for them
	}
	l.nc.Close()
}
