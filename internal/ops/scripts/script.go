package scripts

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/lamina-mmo/lamina/internal/database/procs"
	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/layers/user"
)

const (
	claimTimeout = 2 * time.Second
	// retryPause follows a claim, or a restart of the interpreter, that has failed.
	retryPause = time.Second
	// maxNap bounds how long a change of the system's clock goes unnoticed.
	maxNap = 10 * time.Second
	// A script may log this many lines a second.
	maxLogLines = 100
)

// A script is one file, through all its versions. Its goroutine does one thing at a time.
type script struct {
	folder   *Folder
	name     string
	claimant string
	log      zerolog.Logger
	stop     func()

	loads   chan load
	events  chan *event
	hooks   atomic.Pointer[[]string] // the events that it wants
	dropped atomic.Int64

	current *version // nil until one has loaded

	mu     sync.Mutex
	status status
}

type load struct {
	file file
	done chan error
}

// A status is a row of scripts.list().
type status struct {
	Name      string
	Running   bool
	Hooks     []string
	Schedules map[string]string // when each fires next
	Runs      int
	Failures  int
	Dropped   int64
	LoadError *string
	LastError *string
}

func (f *Folder) startScript(ctx context.Context, name string, running *sync.WaitGroup) *script {
	s := &script{
		folder: f, name: name, claimant: f.layer.NodeID() + " " + rand.Text(), status: status{Name: name},
		log:   f.log.With().Str("script", name).Logger().Sample(&zerolog.BurstSampler{Burst: maxLogLines, Period: time.Second}),
		loads: make(chan load, 1), events: make(chan *event, maxEvents),
	}
	s.hooks.Store(new([]string))
	ctx, s.stop = context.WithCancel(ctx)
	running.Go(func() { s.run(ctx) })
	return s
}

// order has the script load a file, in place of any that it has yet to load. Only
// the watcher calls it.
func (s *script) order(f file) chan error {
	select {
	case overtaken := <-s.loads:
		overtaken.done <- nil
	default:
	}
	done := make(chan error, 1)
	s.loads <- load{f, done}
	return done
}

func (s *script) run(ctx context.Context) {
	for ctx.Err() == nil {
		events, nap, next := s.events, maxNap, (*schedule)(nil)
		switch {
		case s.current == nil:
		case !s.current.session.Alive() && s.load(ctx, file{code: s.current.code}, false) != nil:
			events, nap = nil, retryPause
		default:
			if next = s.current.next(); next != nil {
				nap = min(nap, time.Until(next.tryAt))
			}
		}
		select {
		case <-ctx.Done():
		case l := <-s.loads:
			l.done <- s.load(ctx, l.file, true)
		case e := <-events:
			s.deliver(ctx, e)
		case <-time.After(nap):
			if next != nil && !time.Now().Before(next.tryAt) {
				s.fire(ctx, next)
			}
		}
	}
	if s.current != nil {
		s.current.session.Close()
	}
}

// load replaces the running version, unless the new one fails. If not fresh, it
// is the same code again, whose interpreter was killed.
func (s *script) load(ctx context.Context, f file, fresh bool) error {
	var v *version
	err := errors.New(f.problem)
	if f.problem == "" {
		v, err = loadVersion(ctx, s.folder.console, s.name, f.code, printer{s.log})
	}
	if err != nil {
		s.log.Error().Err(err).Bool("older_runs", fresh && s.current != nil).Msg("cannot load a script")
		s.update(func(st *status) { st.LoadError = new(err.Error()) })
		return err
	}
	if s.current != nil {
		v.inherit(s.current)
		s.current.session.Close()
	}
	s.current = v
	var events []string
	for _, h := range v.hooks {
		events = append(events, h.event)
	}
	s.hooks.Store(&events)
	s.update(func(st *status) {
		if st.Hooks = events; fresh {
			st.LoadError = nil
		}
	})
	s.log.Info().Msg("script is loaded")
	return nil
}

func (s *script) deliver(ctx context.Context, e *event) {
	for i := 0; i < len(s.current.hooks); i++ {
		if s.current.hooks[i].event != e.Name {
			continue
		}
		// An earlier hook may have had the interpreter killed.
		if !s.current.session.Alive() && (s.load(ctx, file{code: s.current.code}, false) != nil || i >= len(s.current.hooks)) {
			return
		}
		what := fmt.Sprintf("%s: on %s", s.name, e.Name)
		if e.Player != nil {
			what += " of " + *e.Player
		}
		s.ran(s.current.session.Invoke(ctx, what, s.current.hooks[i].fn, e, printer{s.log}))
	}
}

func (s *script) fire(ctx context.Context, sch *schedule) {
	sch.skipStale(time.Now())
	mine, err := s.claim(ctx, sch)
	if err != nil {
		sch.tryAt = time.Now().Add(retryPause)
		s.update(func(st *status) { st.LastError = new(fmt.Sprintf("cannot claim %s yet: %v", sch.name, err)) })
		return
	}
	if sch.advance(sch.due); mine {
		s.ran(s.current.session.Invoke(ctx, fmt.Sprintf("%s: schedule %s", s.name, sch.name), sch.fn, nil, printer{s.log}))
	} else {
		s.update(func(*status) {})
	}
}

// claim reports whether this server is to make the run that is due.
func (s *script) claim(ctx context.Context, sch *schedule) (bool, error) {
	if !sch.clusterWide {
		return true, nil
	}
	ctx, cancel := context.WithTimeout(ctx, claimTimeout)
	defer cancel()
	call := procs.ClaimSchedule{Name: strings.ToValidUTF8(s.name, "?") + " " + sch.name, Due: sch.due, Claimant: s.claimant}
	return builtin.Do(ctx, s.folder.layer, func(t *user.Turn) (bool, error) { return user.Await(t, call) })
}

func (s *script) ran(err error) {
	if err != nil {
		s.log.Error().Err(err).Msg("a script failed")
	}
	s.update(func(st *status) {
		if st.Runs++; err != nil {
			st.Failures++
			st.LastError = new(err.Error())
		}
	})
}

// update changes the status, and brings it up to date with the running version.
func (s *script) update(change func(*status)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(&s.status)
	if s.current == nil {
		return
	}
	s.status.Running, s.status.Schedules = s.current.session.Alive(), map[string]string{}
	for _, sch := range s.current.schedules {
		if s.status.Schedules[sch.name] = "never"; !sch.due.IsZero() {
			s.status.Schedules[sch.name] = sch.due.UTC().Format(time.RFC3339)
		}
	}
}

func (s *script) describe() status {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.status.Dropped = s.dropped.Load()
	return s.status
}

// A printer logs what a script prints.
type printer struct{ log zerolog.Logger }

func (p printer) Write(text []byte) (int, error) {
	p.log.Info().Str("text", fmt.Sprintf("%.2000s", strings.TrimSuffix(string(text), "\n"))).Msg("script printed")
	return len(text), nil
}
