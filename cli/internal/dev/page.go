package dev

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/lamina-mmo/lamina/internal/harness/devcluster"
)

// pagePolicy lets the page load its own files and reach the game servers, which
// follow it, and nothing else.
const pagePolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; font-src 'self'; media-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; connect-src 'self'"

// pageFiles is the page of the latest build. Any goroutine may use it.
type pageFiles struct{ latest atomic.Pointer[fs.FS] }

func (p *pageFiles) set(files fs.FS) { p.latest.Store(&files) }

func (p *pageFiles) Open(name string) (fs.File, error) { return (*p.latest.Load()).Open(name) }

// reservePage takes the page's port before the slow steps of the start. It
// returns nil if the game has no page.
func (c *cluster) reservePage() (net.Listener, error) {
	if c.Game.Page == nil {
		return nil, nil
	}
	if _, err := fs.Stat(c.Game.Page, "index.html"); err != nil {
		return nil, fmt.Errorf("the game's Page needs an index.html at its top: %w", err)
	}
	address := c.ports.address(pageOffset)
	if c.Port == 0 {
		address = "127.0.0.1:0"
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%w: choose another --port, or 0 for free ports", err)
	}
	c.atStop(func() error {
		_ = listener.Close() // servePage's server may have closed it
		return nil
	})
	return listener, nil
}

// servePage returns the page's URL, or "" if listener is nil.
func (c *cluster) servePage(listener net.Listener, servers []devcluster.Node) string {
	if listener == nil {
		return ""
	}
	c.page.set(c.Game.Page)
	policy := []string{pagePolicy}
	if c.spare != nil {
		policy = append(policy, c.spare.entry.WS)
	}
	server := &http.Server{Handler: pageHandler(&c.page, servers, policy), ReadHeaderTimeout: 10 * time.Second, IdleTimeout: time.Minute}
	go func() { _ = server.Serve(listener) }()
	c.atStop(server.Close)
	return "http://" + listener.Addr().String() + "/"
}

func pageHandler(files fs.FS, servers []devcluster.Node, policy []string) http.Handler {
	// Of all that cluster.json says, a page may know only this.
	type entry struct {
		ID string `json:"id"`
		WS string `json:"ws"`
	}
	var list []entry
	for _, server := range servers {
		list = append(list, entry{server.ID, server.WS})
		policy = append(policy, server.WS)
	}
	routes := http.NewServeMux()
	routes.Handle("GET /", http.FileServerFS(files))
	routes.HandleFunc("GET /servers.json", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(list)
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", strings.Join(policy, " "))
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-cache")
		routes.ServeHTTP(w, r)
	})
}
