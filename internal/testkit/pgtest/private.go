package pgtest

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/lamina-mmo/lamina/internal/database/postgres"
)

// Server is a PostgreSQL that one test may break. Call its methods from the
// test's goroutine. Kill and Freeze skip the test on systems other than Linux.
type Server struct {
	t      testing.TB
	server *postgres.Server
	url    string
}

// Private starts a server that stops when the test ends. It runs with fsync off, so a busy disk does
// not slow it down. It still keeps every commit when it is killed, as the operating system has the data.
func Private(t testing.TB) *Server { return private(t, postgres.Options{}) }

// Durable is Private with fsync on, for benchmarks.
func Durable(t testing.TB) *Server { return private(t, postgres.Options{Fsync: true}) }

func private(t testing.TB, options postgres.Options) *Server {
	t.Helper()
	server, err := postgres.Start(context.Background(), options)
	s := own(t, server, err)
	_, err = server.CreateDatabase(context.Background(), "test")
	s.check(err)
	return s
}

func own(t testing.TB, server *postgres.Server, err error) *Server {
	t.Helper()
	check(t, err)
	t.Cleanup(func() {
		if err := server.Stop(); err != nil {
			t.Error(err)
		}
	})
	return &Server{t: t, server: server, url: server.URL("test")}
}

// Standby starts a server that streams from s. It skips the test if there is no pg_basebackup.
func (s *Server) Standby() *Server {
	s.t.Helper()
	standby, err := s.server.StartStandby(context.Background(), postgres.Options{})
	if errors.Is(err, fs.ErrNotExist) {
		s.t.Skip(err)
	}
	return own(s.t, standby, err)
}

// Promote makes a standby the primary.
func (s *Server) Promote() { s.check(s.server.Promote(context.Background())) }

// Halt shuts the server down until a Restart.
func (s *Server) Halt() { s.check(s.server.Halt(context.Background())) }

// Set changes a setting of the running server.
func (s *Server) Set(name, value string) { s.check(s.server.Set(context.Background(), name, value)) }

// CancelReplicationWaits ends the wait of each commit for the synchronous standby.
func (s *Server) CancelReplicationWaits() {
	s.check(s.server.CancelReplicationWaits(context.Background()))
}

// Hosts returns one connection string that lists the hosts of several, in order.
func Hosts(t testing.TB, urls ...string) string {
	t.Helper()
	var hosts, ports []string
	var config *pgconn.Config
	for _, one := range urls {
		var err error
		config, err = pgconn.ParseConfig(one)
		check(t, err)
		hosts, ports = append(hosts, config.Host), append(ports, fmt.Sprint(config.Port))
	}
	return fmt.Sprintf("postgres://%s@/%s?host=%s&port=%s&sslmode=disable",
		config.User, config.Database, url.QueryEscape(strings.Join(hosts, ",")), strings.Join(ports, ","))
}

// URL returns the connection string of its database, the same after a Restart.
func (s *Server) URL() string { return s.url }

// Restart starts the server again, after a clean stop if it still runs.
func (s *Server) Restart() { s.check(s.server.Restart(context.Background())) }

// Kill ends all the server's processes with SIGKILL.
func (s *Server) Kill() { s.check(s.server.Kill()) }

// Freeze stops all the server's processes with SIGSTOP. Connections stay open.
func (s *Server) Freeze() { s.check(s.server.Freeze()) }

// Thaw lets a frozen server run again.
func (s *Server) Thaw() { s.server.Thaw() }

func (s *Server) check(err error) {
	if errors.Is(err, errors.ErrUnsupported) {
		s.t.Skip("killing or freezing PostgreSQL needs Linux")
	}
	check(s.t, err)
}

// DataDir returns the folder with the server's data.
func (s *Server) DataDir() string { return s.server.DataDir() }
