package gametest

import (
	"io/fs"
	"testing"
	"time"

	"github.com/lamina-mmo/lamina/internal/node/tables"
	"github.com/lamina-mmo/lamina/internal/testkit/clustertest"
	"github.com/lamina-mmo/lamina/layers/user"
)

// A Server is a game server and its center, in the test's process. They have the built-in
// features, a fake clock and seeded randomness, and no listener, NATS or console.
//
// The clock starts at the real time and stands still, except in [Server.Advance] and while a
// player waits for what has not come. PostgreSQL's clock is the real one.
type Server struct {
	database
	local  *clustertest.Local
	server *clustertest.LocalServer
}

// NewServer returns a server with a new, migrated database. Each setting is KEY=VALUE.
func NewServer(t testing.TB, settings ...string) *Server {
	t.Helper()
	local := clustertest.StartLocal(t, clustertest.Options{Set: settings})
	return &Server{database{t, local.Database}, local, local.LocalServer}
}

// Login logs a player in, making the account if need be.
func (s *Server) Login(name string) *Player {
	s.t.Helper()
	return newPlayer(s.t, s.server.Login(name))
}

// LoginWithVersion is Login for a client that states a version, such as "1.2". Other players state one that is above any of the game's.
// No minimum turns either away.
func (s *Server) LoginWithVersion(name, clientVersion string) *Player {
	s.t.Helper()
	return newPlayer(s.t, s.server.LoginWithVersion(name, clientVersion))
}

// LoadData puts other tables in use on all the servers, as the console's data.load does. If the game refuses them, it returns why.
func (s *Server) LoadData(files fs.FS) error {
	s.t.Helper()
	archive, err := tables.Pack(files)
	if err != nil {
		return err
	}
	return s.Do(func(t *user.Turn) error { return tables.Load(t, archive, t.Now().Add(time.Minute/2)) })
}

// Resume continues p's login on a new connection.
func (s *Server) Resume(p *Player) {
	s.t.Helper()
	p.resume(s.server.Resume)
}

// Do runs fn as a turn of no player on this server, and returns its error. The clock moves while the turn waits.
func (s *Server) Do(fn func(*user.Turn) error) error {
	s.t.Helper()
	return s.server.Do(fn)
}

// Await runs the servers until done returns true, and moves the clock as fast as the real one. It is for work that a
// goroutine of the game does, since the turns of such a goroutine run only while the test is in a method of this package.
func (s *Server) Await(done func() bool) {
	s.t.Helper()
	s.server.AwaitGoroutine("a condition", done)
}

// AddServer starts another game server, which shares this one's center, database and clock.
func (s *Server) AddServer() *Server {
	s.t.Helper()
	return &Server{s.database, s.local, s.local.AddServer()}
}

// ID returns the server's id.
func (s *Server) ID() string { return s.server.ID }

// Kill ends this server at once, so that it saves nothing. The others take 3 s of the clock to notice.
func (s *Server) Kill() {
	s.t.Helper()
	s.server.Kill()
}

// Stop ends this server as SIGTERM does: it moves or saves its actors and players. The clock moves meanwhile.
// It fails the test if a real server would exit with an error, as when something is unsaved or a match is cut short.
func (s *Server) Stop() {
	s.t.Helper()
	s.server.Stop()
}

// Now returns what Turn.Now does.
func (s *Server) Now() time.Time { return s.local.Now() }

// Advance moves the clock by d, and runs each timer at its own time.
//
// If d is over a minute, a task of Registry.Every or an actor's tick whose period is under d/64 misses runs, as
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
