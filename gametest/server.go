package gametest

import (
	"testing"
	"time"

	"github.com/lamina-mmo/lamina/internal/testkit/clustertest"
)

// A Server is one game server and its center, in the test's process. They have the built-in
// features, a fake clock and seeded randomness, and no listener, NATS or console.
//
// The clock starts at the real time and stands still, except in [Server.Advance] and while a
// player waits for what has not come. PostgreSQL's clock is the real one.
type Server struct {
	database
	local *clustertest.Local
}

// NewServer returns a server with a new, migrated database. Each setting is KEY=VALUE.
func NewServer(t testing.TB, settings ...string) *Server {
	t.Helper()
	local := clustertest.StartLocal(t, clustertest.Options{Set: settings})
	return &Server{database{t, local.Database}, local}
}

// Login logs a player in, making the account if need be.
func (s *Server) Login(name string) *Player {
	s.t.Helper()
	return newPlayer(s.t, s.local.Login(name))
}

// Resume continues p's login on a new connection.
func (s *Server) Resume(p *Player) {
	s.t.Helper()
	p.resume(s.local.Resume)
}

// Now returns what Turn.Now does.
func (s *Server) Now() time.Time { return s.local.Now() }

// Advance moves the clock by d, and runs each timer at its own time.
//
// If d is over a minute, a task of Registry.Every whose period is under d/64 misses runs, as
// after a stall. That keeps days as quick as minutes.
func (s *Server) Advance(d time.Duration) {
	s.t.Helper()
	s.local.Advance(d)
}

// SetFlag sets a feature flag to a bool, an int, an int64, a float64 or a string. nil removes it.
func (s *Server) SetFlag(name string, value any) {
	s.t.Helper()
	if n, ok := value.(int); ok {
		value = int64(n)
	}
	s.local.SetFlag(name, value)
}
