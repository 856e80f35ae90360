package pgtest

import (
	"context"
	"errors"
	"testing"

	"github.com/lamina-mmo/lamina/internal/postgres"
)

// Server is a PostgreSQL that one test may break. Call its methods from the
// test's goroutine. Kill and Freeze skip the test on systems other than Linux.
type Server struct {
	t      testing.TB
	server *postgres.Server
	url    string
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
	if err := s.server.Restart(context.Background()); err != nil {
		s.t.Fatal(err)
	}
}

// Kill ends all the server's processes with SIGKILL.
func (s *Server) Kill() { s.check(s.server.Kill()) }

// Freeze stops all the server's processes with SIGSTOP. Connections stay open.
func (s *Server) Freeze() { s.check(s.server.Freeze()) }

// Thaw lets a frozen server run again.
func (s *Server) Thaw() { s.server.Thaw() }

func (s *Server) check(err error) {
	if errors.Is(err, errors.ErrUnsupported) {
		s.t.Skip("killing or freezing PostgreSQL needs Linux")
	} else if err != nil {
		s.t.Fatal(err)
	}
}
