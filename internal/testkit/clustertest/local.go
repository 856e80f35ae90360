package clustertest

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"github.com/lamina-mmo/lamina/center"
	"github.com/lamina-mmo/lamina/internal/base/settings"
	"github.com/lamina-mmo/lamina/internal/node"
	"github.com/lamina-mmo/lamina/internal/testkit/transcript"
	"github.com/lamina-mmo/lamina/layers/user"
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

// A Local is a center and one or more game servers in the test's process, under a fake clock. They
// run only while the test's goroutine is in one of its methods, or in one of its players'.
type Local struct {
	Database
	*LocalServer // the first

	t        testing.TB
	stage    *node.Stage
	settings settings.Settings
	servers  []*LocalServer // all that there have been
	logger   zerolog.Logger
	log      transcript.Buffer
	// Panics lets handlers panic without failing the test.
	Panics bool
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
	check(t, err)
	s.Database.Migrate = migrate
	l := &Local{Database: Database{options.DatabaseURL}, t: t, stage: node.NewStage(time.Now().Round(0).Add(-warmUp)), settings: s}
	t.Cleanup(l.finish)
	level, err := zerolog.ParseLevel(s.Log.Level)
	check(t, err)
	l.logger = zerolog.New(zerolog.ConsoleWriter{Out: &l.log, NoColor: true, PartsExclude: []string{zerolog.TimestampFieldName}}).Level(level)
	l.LocalServer = l.addServer(s.Server.ID, tested)

	l.settings.Database.Migrate = false
	log := l.logger.With().Str("id", s.Center.ID).Logger()
	m, layer, err := l.stage.Add(t.Context(), node.Role{ID: s.Center.ID, Center: true}, l.settings, log)
	check(t, err)
	center.Assemble(m, layer, l.settings, log)
	l.Advance(warmUp)
	return l
}

func (l *Local) finish() {
	log := l.log.String()
	l.stage.Close()
	if l.Panics {
		judgeLog(l.t, "the server", log)
	} else {
		judgeLog(l.t, "the server", log, "handler panicked")
	}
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
		l.Advance(time.Second) // so that the servers see the jobs that procedures have created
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

// settle lets the nodes do all that they can at this instant, and hands out what they wrote.
func (l *Local) settle() {
	l.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	if l.stage.Settle(ctx) != nil {
		l.t.Fatalf("the server is still busy after %v of real time: a handler loops, or offloaded work does not end", patience)
	}
	for _, s := range l.servers {
		s.handOut()
	}
}

// SetFlag stores a flag, as the console does.
func (l *Local) SetFlag(name string, value any) {
	l.t.Helper()
	s := l.servers[slices.IndexFunc(l.servers, func(s *LocalServer) bool { return !s.gone })]
	if err := s.Do(func(t *user.Turn) error { return s.flags.Set(t, name, value) }); err != nil {
		l.t.Fatalf("setting the flag %s: %v", name, err)
	}
}
