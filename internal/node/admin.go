package node

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/pprof"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/lamina-mmo/lamina/internal/engine"
	"github.com/lamina-mmo/lamina/internal/engine/meter"
	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/layers/user"
)

// loopPatience is how long the admin port waits for the user layer.
const loopPatience = 2 * time.Second

func (n *Node) listenAdmin(ctx context.Context) (err error) {
	if n.admin, err = new(net.ListenConfig).Listen(ctx, "tcp", n.role.Admin); err != nil {
		return fmt.Errorf("admin port: %w", err)
	}
	server := &http.Server{
		Handler: n.starting.serve(n.pages, n.startingMetrics()), ReadHeaderTimeout: 5 * time.Second, IdleTimeout: time.Minute,
	}
	go func() { _ = server.Serve(n.admin) }() // it ends when the server is closed
	n.closeAdmin = func() { _, _ = server.Close(), n.admin.Close() }
	n.OnClose(n.closeAdmin)
	return nil
}

func (n *Node) onLoopback() bool {
	return n.admin == nil || n.admin.Addr().(*net.TCPAddr).IP.IsLoopback() // a node on a Stage has no port
}

// Handle adds a page to the admin port, under a pattern of [http.ServeMux]. It is
// open to whoever reaches the port, so h should ask [Node.Authorized].
func (n *Node) Handle(pattern string, h http.Handler) { n.pages.Handle(pattern, h) }

// Authorized reports whether r bears admin.token. If that is not set, none does.
func (n *Node) Authorized(r *http.Request) bool {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	// Comparing digests hides the token's length too.
	given, wanted := sha256.Sum256([]byte(token)), sha256.Sum256([]byte(n.settings.Admin.Token))
	return subtle.ConstantTimeCompare(given[:], wanted[:]) == 1 && n.settings.Admin.Token != "" && strings.EqualFold(scheme, "Bearer")
}

// guarded serves h to those who bear the token.
func (n *Node) guarded(h http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		switch {
		case n.Authorized(r):
			h.ServeHTTP(w, r)
		case n.settings.Admin.Token == "":
			http.Error(w, "this page is off, as admin.token is not set", http.StatusForbidden)
		default:
			w.Header().Set("WWW-Authenticate", "Bearer")
			http.Error(w, "this page needs admin.token, as the header Authorization: Bearer TOKEN", http.StatusUnauthorized)
		}
	}
}

// guardedBeyondLoopback leaves a page open only if the port binds loopback alone.
func (n *Node) guardedBeyondLoopback(path string, page http.Handler) http.Handler {
	if n.onLoopback() {
		return page
	}
	if n.settings.Admin.Token == "" {
		n.log.Warn().Msg(path + " is off: the admin port binds more than loopback, and admin.token is not set")
	}
	return n.guarded(page)
}

func (n *Node) serveAdmin() {
	n.registerMetrics()
	n.Handle("GET /metrics", n.guardedBeyondLoopback("/metrics", promhttp.HandlerFor(n.Metrics, promhttp.HandlerOpts{})))
	n.Handle("GET /healthz", n.check(func(meter.Stats) string { return "" }))
	n.Handle("GET /readyz", n.check(n.notReady))
	for name, page := range map[string]http.HandlerFunc{"": pprof.Index, "profile": pprof.Profile, "trace": pprof.Trace} {
		// There is no cmdline, which would show a secret given with --set.
		n.Handle("GET /debug/pprof/"+name, n.guarded(page))
	}
	close(n.starting.over)
	n.OnClose(n.closeAdmin) // before the parts that its pages use
}

// Page adds a JSON page to the admin port before Run. content runs as a turn, and
// its error is answered with 503. It is guarded as /metrics is.
func (n *Node) Page(path string, content func(*user.Turn) (any, error)) {
	page := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), loopPatience)
		defer cancel()
		value, err := builtin.Do(ctx, n.shard, content)
		if err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(value)
	})
	n.Handle("GET "+path, n.guardedBeyondLoopback(path, page))
}

func (n *Node) notReady(s meter.Stats) string {
	switch trouble := n.database.Trouble(); {
	case s.Stopping:
		return "stopping"
	case trouble != "":
		return trouble
	case !s.Linked:
		return "no leading center is in reach"
	}
	return ""
}

// check answers 200 if the loop is turning and fault finds nothing.
func (n *Node) check(fault func(meter.Stats) string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		stats, err := AskLoop(r.Context(), n.shard, (*engine.Turn).NodeStats)
		why := "the user layer does not answer"
		if err == nil {
			why = fault(stats)
		}
		if why != "" {
			http.Error(w, why, http.StatusServiceUnavailable)
			return
		}
		_, _ = fmt.Fprintln(w, "ok")
	}
}

// AskLoop runs read on the loop. It does not wait for one that is known to be blocked.
func AskLoop[R any](ctx context.Context, shard *engine.Shard, read func(*engine.Turn) R) (none R, _ error) {
	if shard.Pulse().Stalled {
		return none, errors.New("the user loop is blocked; the log has its stack")
	}
	ctx, cancel := context.WithTimeout(ctx, loopPatience)
	defer cancel()
	return engine.Do(ctx, shard, func(t *engine.Turn) (R, error) { return read(t), nil })
}
