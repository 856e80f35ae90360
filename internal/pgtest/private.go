package pgtest

import (
	"context"
	"testing"

	"github.com/lamina-mmo/lamina/internal/postgres"
)

// Server is a PostgreSQL that one test may break. Call its methods from the
// test's goroutine. Kill and Freeze skip the test on systems other than Linux.
type Server struct {
	t      testing.TB
	server *postgres.Server
	url    string
	frozen []int
}

// Private starts a server with fsync on, which stops when the test ends.
func Private(t testing.TB) *Server {
	t.Helper()
	server, err := postgres.Start(context.Background(), postgres.Options{Fsync: true})
	if err != nil {
		t.Fatal(err)
	}
	s := &Server{t: t, server: server}
	t.Cleanup(func() {
		s.Thaw()
		if err := server.Stop(); err != nil {
			t.Error(err)
		}
	})
	if s.url, err = server.CreateDatabase(context.Background(), "test"); err != nil {
		t.Fatal(err)
	}
	return s
}

// URL returns the connection string of its database, the same after a Restart.
func (s *Server) URL() string { return s.url }

// Restart starts the server again, after a clean stop if it still runs.
func (s *Server) Restart() {
	s.t.Helper()
	s.Thaw()
	if err := s.server.Restart(context.Background()); err != nil {
		s.t.Fatal(err)
	}
}
