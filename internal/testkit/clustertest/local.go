package clustertest

import (
	"bufio"
	"bytes"
	"context"
	"net/netip"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"github.com/lamina-mmo/lamina/center"
	"github.com/lamina-mmo/lamina/internal/base/settings"
	"github.com/lamina-mmo/lamina/internal/engine"
	"github.com/lamina-mmo/lamina/internal/node"
	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/internal/node/flags"
	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/server"
)

const (
	// warmUp is how long a center takes to lead, know the cluster and place its zones.
	warmUp = 7 * time.Second
	// exactTime is the longest Advance in which every periodic task runs each time that it is due.
	exactTime = time.Minute
	// strides is how many steps a longer one takes, besides those to timers.
	strides = 64
	// maxOutputs is more than one step of the user layer writes: each holds 128 KiB.
	maxOutputs = 1 << 16
)

// A Local is a game server and a center in the test's process, under a fake clock. They run
// only while the test's goroutine is in one of its methods, or in one of its players'.
type Local struct {
	Database

	t        testing.TB
	stage    *node.Stage
	layer    *engine.Shard
	flags    *flags.Flags
	arrivals *queue.Queue[queue.Arrival]
	outputs  *queue.Queue[*queue.Output]
	pipes    map[queue.ConnID]*pipe
	log      logBuffer
}

// StartLocal returns a Local that is ready. Of the options it reads Set and DatabaseURL.
func StartLocal(t testing.TB, options Options) *Local {
	t.Helper()
	migrate := options.DatabaseURL != ""
	if !migrate {
		options.DatabaseURL = newDatabase(t)
	}
	// The lease is so long that no leap of the clock deposes the center.
	fixed := []string{"cluster.secret=" + Secret, "database.url=" + options.DatabaseURL, "database.workers=1", "center.lease=200000h"}
	s, err := settings.Load("", nil, slices.Concat(manyLogins, options.Set, fixed))
	if err != nil {
		t.Fatal(err)
	}
	s.Database.Migrate = migrate
	l := &Local{
		Database: Database{options.DatabaseURL}, t: t, stage: node.NewStage(time.Now().Round(0).Add(-warmUp)),
		outputs: queue.New[*queue.Output](maxOutputs), pipes: map[queue.ConnID]*pipe{},
	}
	t.Cleanup(l.finish)
	if err := l.assemble(s); err != nil {
		t.Fatal(err)
	}
	l.Advance(warmUp)
	return l
}

func (l *Local) assemble(s settings.Settings) error {
	level, err := zerolog.ParseLevel(s.Log.Level)
	if err != nil {
		return err
	}
	log := zerolog.New(zerolog.ConsoleWriter{Out: &l.log, NoColor: true, PartsExclude: []string{zerolog.TimestampFieldName}}).Level(level)

	role := node.Role{ID: s.Server.ID, Migrations: gameMigrations(), Stubs: tested.Stubs}
	m, layer, err := l.stage.Add(l.t.Context(), role, s, log.With().Str("id", role.ID).Logger(), l.outputs)
	if err != nil {
		return err
	}
	if err := server.Assemble(m, layer, tested, s); err != nil {
		return err
	}
	l.layer, l.arrivals, l.flags = layer, m.Arrivals[0], flags.Register(layer)

	log, s.Database.Migrate = log.With().Str("id", s.Center.ID).Logger(), false
	if m, layer, err = l.stage.Add(l.t.Context(), node.Role{ID: s.Center.ID, Center: true}, s, log); err == nil {
		center.Assemble(m, layer, s, log)
	}
	return err
}

func (l *Local) finish() {
	log := l.log.String()
	l.stage.Close()
	judgeLog(l.t, "the server", log, "handler panicked")
}

// Now returns the fake clock's time.
func (l *Local) Now() time.Time { return l.stage.Now() }

// Advance moves the clock by d, and stops at each timer on the way.
func (l *Local) Advance(d time.Duration) {
	l.t.Helper()
	if d < 0 {
		l.t.Fatalf("Advance(%v): the clock cannot go back", d)
	}
	end := l.Now().Add(d)
	l.settle()
	if d > exactTime {
		// What the leaps have let lapse, such as a server's reports, recovers in the last stretch.
		stride, last := d/strides, end.Add(-warmUp)
		for l.Now().Before(last) {
			l.stage.Leap(stride, l.Now().Add(min(stride, last.Sub(l.Now()))))
			l.settle()
		}
	}
	for l.Now().Before(end) {
		l.stage.Leap(0, end)
		l.settle()
	}
}

// settle lets the members do all that they can at this instant, and hands out what they wrote.
func (l *Local) settle() {
	l.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	if l.stage.Settle(ctx) != nil {
		l.t.Fatalf("the server is still busy after %v of real time: a handler loops, or offloaded work does not end", patience)
	}
	for _, output := range l.outputs.Take() {
		for _, d := range output.Departures {
			l.pipes[d.Conn].receive(d)
		}
		output.Release()
	}
}

// SetFlag stores a flag, as the console does.
func (l *Local) SetFlag(name string, value any) {
	l.t.Helper()
	done := make(chan error, 1)
	go func() {
		_, err := builtin.Do(l.t.Context(), l.layer, func(t *user.Turn) (any, error) { return nil, l.flags.Set(t, name, value) })
		done <- err
	}()
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); {
		l.settle()
		select {
		case err := <-done:
			if err != nil {
				l.t.Fatalf("setting the flag %s: %v", name, err)
			}
			return
		case <-time.After(time.Millisecond):
		}
	}
	l.t.Fatalf("gave up setting the flag %s", name)
}

// Connect returns a connection that has not logged in.
func (l *Local) Connect() *Player { return l.ConnectFrom(netip.IPv6Loopback()) }

// ConnectFrom is Connect for a client that seems to be at the given address.
func (l *Local) ConnectFrom(addr netip.Addr) *Player {
	p := &pipe{local: l, id: queue.NewConnID(0, uint64(len(l.pipes)+1))}
	l.pipes[p.id] = p
	l.arrivals.PutReserved(queue.Arrival{Conn: p.id, Event: queue.Opened, Addr: addr})
	return &Player{t: l.t, conn: p, reader: bufio.NewReader(p)}
}

// Login connects and logs in, making the account if need be.
func (l *Local) Login(name string) *Player {
	l.t.Helper()
	return l.Connect().login(name)
}

// Resume continues old's login on a new connection.
func (l *Local) Resume(old *Player) *Player {
	l.t.Helper()
	return l.Connect().resume(old)
}

// A logBuffer is safe for the database layer's goroutines to write to.
type logBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *logBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}
