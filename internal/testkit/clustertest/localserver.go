package clustertest

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"time"

	"github.com/lamina-mmo/lamina/internal/base/version"
	"github.com/lamina-mmo/lamina/internal/engine"
	"github.com/lamina-mmo/lamina/internal/node"
	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/internal/node/flags"
	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/server"
)

// joinTime is how long the others take to hear of a new server, and it of them.
const joinTime = 2 * time.Second

// A LocalServer is one game server of a [Local].
type LocalServer struct {
	ID    string
	Shard *engine.Shard

	local    *Local
	node     *node.Node
	flags    *flags.Flags
	arrivals *queue.Queue[queue.Arrival]
	outputs  *queue.Queue[*queue.Output]
	pipes    map[queue.ConnID]*pipe
	stopping context.CancelFunc // ends the context of the game's OnStart
	gone     bool
}

// AddServer starts another game server, and lets it join the cluster.
func (l *Local) AddServer() *LocalServer {
	l.t.Helper()
	return l.AddServerOf(func(*server.Game) {})
}

// AddServerOf is AddServer for another build of the game, which change makes from the tested one.
func (l *Local) AddServerOf(change func(*server.Game)) *LocalServer {
	l.t.Helper()
	game := tested
	change(&game)
	s := l.addServer(fmt.Sprint("server-", len(l.servers)+1), game)
	l.Advance(joinTime)
	return s
}

func (l *Local) addServer(id string, game server.Game) *LocalServer {
	l.t.Helper()
	s := &LocalServer{ID: id, local: l, outputs: queue.New[*queue.Output](maxOutputs), pipes: map[queue.ConnID]*pipe{}}
	settings, log := l.settings, l.logger.With().Str("id", id).Logger()
	settings.Server.ID, settings.User.Shards = id, 1
	role, err := server.RoleOf(game, settings)
	check(l.t, err)
	var stored map[string]any
	role.Load = func(ctx context.Context, n *node.Node) (err error) {
		stored, err = n.ReadFlags(ctx)
		return cmp.Or(err, n.LoadData(ctx))
	}
	s.node, s.Shard, err = l.stage.Add(l.t.Context(), role, settings, log, s.outputs)
	if err == nil {
		err = server.Assemble(s.node, s.Shard, game, settings)
	}
	check(l.t, err)
	s.Shard.SetRandomKey([]byte("a test"))
	s.arrivals, s.flags, l.servers = s.node.Arrivals[0], flags.Register(s.Shard), append(l.servers, s)
	s.flags.Preset(stored)
	var ctx context.Context
	ctx, s.stopping = context.WithCancel(l.t.Context())
	if start := server.AssembleHooks(s.node, s.Shard, game, log); game.OnStart != nil {
		done := make(chan error, 1)
		go func() { done <- start(ctx) }()
		s.AwaitGoroutine("the game's OnStart", func() bool { return len(done) > 0 })
		check(l.t, <-done)
	}
	return s
}

// AwaitGoroutine is await for work that another goroutine does. The fake clock keeps pace with the real one meanwhile.
func (s *LocalServer) AwaitGoroutine(what string, done func() bool) {
	l := s.local
	l.t.Helper()
	began := time.Now()
	for passed := time.Duration(0); !done(); time.Sleep(time.Millisecond) {
		if passed > patience {
			l.t.Fatalf("%s: gave up waiting for %s after %v", s.ID, what, patience)
		}
		step := time.Since(began) - passed
		l.Advance(step)
		passed += step
	}
}

// handOut gives the players what the server has written for them.
func (s *LocalServer) handOut() {
	for _, output := range s.outputs.Take() {
		for _, d := range output.Departures {
			s.pipes[d.Conn].receive(d)
		}
		output.Release()
	}
}

// Do runs fn as a turn of no player, and lets time pass until it has returned.
func (s *LocalServer) Do(fn func(*user.Turn) error) (err error) {
	s.local.t.Helper()
	done := false
	s.Shard.Spawn("test", builtin.Func(func(t *user.Turn) error {
		defer func() { done = true }()
		err = fn(t)
		return nil
	}))
	s.await("a turn to end", time.Minute, func() bool { return done })
	return err
}

// await lets time pass until done returns true.
func (s *LocalServer) await(what string, limit time.Duration, done func() bool) {
	l := s.local
	l.t.Helper()
	if s.gone {
		l.t.Fatalf("%s has ended", s.ID)
	}
	end := l.Now().Add(limit)
	for l.settle(); !done(); l.settle() {
		if !l.Now().Before(end) {
			l.t.Fatalf("%s: gave up waiting for %s after %v of the fake clock", s.ID, what, limit)
		}
		l.stage.Leap(0, end)
	}
}

// Freeze stops the server's time, as SIGSTOP does, until Thaw.
func (s *LocalServer) Freeze() {
	s.local.t.Helper()
	s.local.stage.Pause(s.node, true)
	// PostgreSQL's clock is the real one, so the lease would outlast the fake time in which the others notice.
	s.local.Exec(s.local.t, `UPDATE lamina.shard_leases SET expires = now() WHERE incarnation = $1`, s.Shard.Cluster.Incarnations()[0])
}

// Thaw undoes Freeze.
func (s *LocalServer) Thaw() { s.local.stage.Pause(s.node, false) }

// Kill ends the server at once.
func (s *LocalServer) Kill() {
	s.local.t.Helper()
	s.end(false)
}

// Stop ends the server as SIGTERM does, and fails the test if a real server would exit with an error.
func (s *LocalServer) Stop() {
	s.local.t.Helper()
	check(s.local.t, s.TryStop())
}

// TryStop is Stop, and returns that error.
func (s *LocalServer) TryStop() error {
	s.local.t.Helper()
	s.stopping()
	s.Shard.Stop()
	limit := s.local.settings.Server.LongestStop()
	s.await("its stop", limit, func() bool { return s.Shard.StopIsOver() || s.Shard.InLastHook() })
	s.AwaitGoroutine("the game's OnStop", func() bool { return !s.Shard.InLastHook() })
	s.await("its stop", limit, s.Shard.StopIsOver)
	unsaved := s.Shard.Unsaved()
	s.end(true)
	return errors.Join(unsaved, s.node.ExitError())
}

func (s *LocalServer) end(goodbye bool) {
	s.local.t.Helper()
	s.await("", 0, func() bool { return true })
	s.Freeze()
	s.local.stage.Remove(s.node, goodbye)
	s.gone = true
	for _, p := range s.pipes {
		p.closed = true
	}
}

// Connect returns a connection that has not logged in.
func (s *LocalServer) Connect() *Player { return s.ConnectFrom(netip.IPv6Loopback()) }

// ConnectFrom is Connect for a client that seems to be at the given address.
func (s *LocalServer) ConnectFrom(addr netip.Addr) *Player { return s.connect(addr, version.Newest) }

func (s *LocalServer) connect(addr netip.Addr, clientVersion string) *Player {
	p := &pipe{server: s, id: queue.NewConnID(0, uint64(len(s.pipes)+1)), closed: s.gone}
	s.pipes[p.id] = p
	s.arrivals.PutReserved(queue.Arrival{Conn: p.id, Event: queue.Opened, Addr: addr, Version: queue.NewClientVersion(clientVersion)})
	return &Player{t: s.local.t, conn: p, version: clientVersion, reader: bufio.NewReader(p)}
}

// LoginWithVersion is Login for a client that has stated a version.
func (s *LocalServer) LoginWithVersion(name, clientVersion string) *Player {
	s.local.t.Helper()
	return s.connect(netip.IPv6Loopback(), clientVersion).login(name)
}

// Login connects and logs in, making the account if need be.
func (s *LocalServer) Login(name string) *Player {
	s.local.t.Helper()
	return s.Connect().login(name)
}

// Resume continues old's login on a new connection.
func (s *LocalServer) Resume(old *Player) *Player {
	s.local.t.Helper()
	return s.connect(netip.IPv6Loopback(), old.version).resume(old)
}
