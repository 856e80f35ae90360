package member

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/lamina-mmo/lamina/layers/user"
)

// loopPatience is how long the admin port waits for the user layer.
const loopPatience = 2 * time.Second

func (m *Member) listenAdmin(ctx context.Context) (err error) {
	if m.admin, err = new(net.ListenConfig).Listen(ctx, "tcp", m.role.Admin); err != nil {
		return fmt.Errorf("admin port: %w", err)
	}
	m.OnClose(func() { _ = m.admin.Close() })
	return nil
}

func (m *Member) serveAdmin() {
	m.registerMetrics()
	mux := m.pages
	mux.Handle("GET /metrics", promhttp.HandlerFor(m.Metrics, promhttp.HandlerOpts{}))
	mux.Handle("GET /healthz", m.check(func(user.Stats) string { return "" }))
	mux.Handle("GET /readyz", m.check(m.notReady))
	server := &http.Server{Handler: mux, ReadHeaderTimeout: 5 * time.Second, IdleTimeout: time.Minute}
	go func() { _ = server.Serve(m.admin) }() // it ends when the server is closed
	m.OnClose(func() { _ = server.Close() })
}

// Page adds a JSON page to the admin port before Run. content runs as a turn, and
// its error is answered with 503.
func (m *Member) Page(path string, content func(*user.Turn) (any, error)) {
	m.pages.HandleFunc("GET "+path, func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), loopPatience)
		defer cancel()
		value, err := user.Do(ctx, m.layer, content)
		if err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(value)
	})
}

func (m *Member) notReady(s user.Stats) string {
	switch {
	case s.Stopping:
		return "stopping"
	case !m.database.Available():
		return "the database is out of reach"
	case !s.Linked:
		return "no leading center is in reach"
	}
	return ""
}

// check answers 200 if the loop is turning and fault finds nothing.
func (m *Member) check(fault func(user.Stats) string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), loopPatience)
		defer cancel()
		stats, err := user.Do(ctx, m.layer, func(*user.Turn) (user.Stats, error) { return m.layer.Stats(), nil })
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
