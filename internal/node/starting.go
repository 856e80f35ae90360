package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/lamina-mmo/lamina/internal/database/pgdial"
	"github.com/lamina-mmo/lamina/internal/database/procs"
	"github.com/lamina-mmo/lamina/internal/node/flags"
	"github.com/lamina-mmo/lamina/layers/db"
	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/packets"
)

const (
	// retryStartEvery is how often a node that is starting tries its database.
	retryStartEvery = 250 * time.Millisecond
	remindEvery     = 30 * time.Second
)

// starting is what the admin port says until the node runs.
type starting struct {
	why     atomic.Pointer[string]
	waiting chan struct{} // closed when the node first has to wait for something
	noted   sync.Once
	over    chan struct{} // closed when the node runs
}

func newStarting() *starting {
	s := &starting{waiting: make(chan struct{}), over: make(chan struct{})}
	s.why.Store(new("starting"))
	return s
}

func (s *starting) waitFor(what string) {
	s.why.Store(new("starting: " + what))
	s.noted.Do(func() { close(s.waiting) })
}

// serve answers HTTP requests while the node starts. A start that has nothing to wait for ends
// quickly, so a request is held until the node either runs or begins to wait. /readyz is held for a
// second at most.
func (s *starting) serve(pages, metrics http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var impatient <-chan time.Time
		if r.URL.Path == "/readyz" {
			impatient = time.After(time.Second)
		}
		select {
		case <-s.over:
		case <-s.waiting:
		case <-impatient:
		case <-r.Context().Done():
		}
		select {
		case <-s.over:
			pages.ServeHTTP(w, r)
			return
		default:
		}
		switch r.URL.Path {
		case "/healthz":
			_, _ = fmt.Fprintln(w, "ok")
		case "/metrics":
			metrics.ServeHTTP(w, r)
		default:
			http.Error(w, *s.why.Load(), http.StatusServiceUnavailable)
		}
	}
}

// startingMetrics is /metrics for a node that is still starting.
func (n *Node) startingMetrics() http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(prometheus.NewGauge(prometheus.GaugeOpts{Name: "lamina_db_up", Help: "1 while the database takes writes."}))
	page := promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
	if n.onLoopback() {
		return page
	}
	return n.guarded(page)
}

// awaitDatabase migrates and starts the database layer. It waits for a database that
// is away, since machines and containers start in any order.
func (n *Node) awaitDatabase(ctx context.Context) error {
	return n.outlastOutage(ctx, func() (trouble string, err error) {
		if err = n.migrate(ctx); err == nil {
			err = n.startDatabase(ctx)
		}
		if err != nil && pgdial.Passing(err) {
			trouble = db.TroubleOf(err)
		}
		return trouble, err
	})
}

// Read calls a read-only routine before the user layer runs. It waits for a database that is away.
func Read[R any](ctx context.Context, n *Node, stub queue.Stub[R]) (R, error) {
	var result, none R
	replies, bell := queue.New[*queue.Call](1), queue.NewBell()
	replies.OnReady(bell.Ring)
	scan := func(rows queue.Rows) (err error) {
		result, err = stub.Scan(rows)
		return err
	}
	err := n.outlastOutage(ctx, func() (trouble string, err error) {
		if !n.calls.Put(&queue.Call{Statement: stub, Scan: scan, Reply: replies}) {
			return "", errors.New("the database layer takes no calls")
		}
		select {
		case <-ctx.Done():
			return "", ctx.Err()
		case <-bell:
		}
		err = replies.Take()[0].Err
		if code := packets.CodeOf(err); code == packets.Busy || code == packets.Unavailable {
			trouble = cmp.Or(n.database.Trouble(), "the database does not complete calls")
		}
		return trouble, err
	})
	if err != nil {
		return none, err
	}
	return result, nil
}

// ReadFlags returns the feature flags, before the user layer runs.
func (n *Node) ReadFlags(ctx context.Context) (values map[string]any, _ error) {
	text, err := Read(ctx, n, procs.AllFlags{})
	if err == nil {
		values, err = flags.Parse(text)
	}
	if err != nil {
		return nil, fmt.Errorf("reading the feature flags: %w", err)
	}
	return values, nil
}

// LoadData gives the node the version of its game's data that is in use, before the user layer runs.
func (n *Node) LoadData(ctx context.Context) error {
	data := n.role.Game.Data
	if data == nil {
		return nil
	}
	inUse, err := Read(ctx, n, procs.DataInUse{})
	if err != nil {
		return fmt.Errorf("reading which version of the game's data is in use: %w", err)
	}
	passedOver, err := data.Preset(inUse, func(version string) ([][]byte, error) { return Read(ctx, n, procs.ReadData{Version: version}) })
	if passedOver {
		n.log.Warn().Str("loaded", inUse[0].Version).Str("built_in", data.Version()).
			Msg("using this build's own game data, because the version that an operator has loaded was for other builds")
	} else if err == nil && len(inUse) > 0 {
		n.log.Info().Str("loaded", data.Version()).Msg("using the version of the game's data that an operator has loaded, in place of this build's own")
	}
	return err
}

// outlastOutage repeats step while the database is unavailable, until ctx ends. step asks for a retry by returning
// a short reason, trouble, with its error. Any other error is final. /readyz shows trouble without a token,
// so trouble must not name hosts or roles.
func (n *Node) outlastOutage(ctx context.Context, step func() (trouble string, err error)) error {
	for told := (time.Time{}); ; {
		trouble, err := step()
		if err == nil {
			n.starting.why.Store(new("starting"))
			return nil
		}
		if ctx.Err() != nil {
			return fmt.Errorf("stopped while waiting for the database: %w", err)
		}
		if trouble == "" {
			return err
		}
		n.starting.waitFor(trouble)
		if time.Since(told) > remindEvery {
			n.log.Warn().Err(err).Msg("waiting for the database")
			told = time.Now()
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("stopped while waiting for the database: %w", err)
		case <-time.After(retryStartEvery):
		}
	}
}
