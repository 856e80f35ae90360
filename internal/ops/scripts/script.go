package scripts

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"
)

const (
	// retryPause follows a restart of the interpreter that has failed.
	retryPause = time.Second
	// maxNap bounds how long a change of the system's clock goes unnoticed.
	maxNap = 10 * time.Second
	// A script may log this many lines a second.
	maxLogLines = 100
)

// A script is one file, through all its versions. Its goroutine does one thing at a time.
type script struct {
	folder *Folder
	name   string
	log    zerolog.Logger
	stop   func()

	loads   chan load
	events  chan *event
	runs    chan jobRun
	hooks   atomic.Pointer[[]string] // the events that it wants
	dropped atomic.Int64

	current *version // nil until one has loaded

	mu        sync.Mutex
	status    status
	schedules []*schedule // of the current version; describe reads only what never changes in them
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
		folder: f, name: name, status: status{Name: name},
		log:   f.log.With().Str("script", name).Logger().Sample(&zerolog.BurstSampler{Burst: maxLogLines, Period: time.Second}),
		loads: make(chan load, 1), runs: make(chan jobRun), events: make(chan *event, maxEvents),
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
		events, runs, nap, next := s.events, s.runs, maxNap, (*schedule)(nil)
		switch {
		case s.current == nil:
		case !s.current.session.Alive() && s.load(ctx, file{code: s.current.code}, false) != nil:
			events, runs, nap = nil, nil, retryPause
		default:
			next = s.current.next()
			if next != nil {
				nap = min(nap, time.Until(next.due))
			}
		}
		select {
		case <-ctx.Done():
		case first := <-s.loads:
			first.done <- s.load(ctx, first.file, true)
		case e := <-events:
			s.deliver(ctx, e)
		case run := <-runs:
			run.done <- s.runJob(ctx, run)
		case <-time.After(nap):
			if next != nil && !time.Now().Before(next.due) {
				next.due = next.times.Next(time.Now()) // several late runs become one
				_ = s.fire(ctx, next)
			}
		}
	}
	if s.current != nil {
		s.declareJobs(ctx, s.current.schedules, nil)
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
	var before []*schedule
	if s.current != nil {
		before = s.current.schedules
		v.inherit(s.current)
		s.current.session.Close()
	}
	s.current = v
	s.declareJobs(ctx, before, v.schedules)
	var events []string
	for _, h := range v.hooks {
		events = append(events, h.event)
	}
	s.hooks.Store(&events)
	s.update(func(st *status) {
		st.Hooks = events
		if fresh {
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

func (s *script) fire(ctx context.Context, sch *schedule) error {
	err := s.current.session.Invoke(ctx, fmt.Sprintf("%s: schedule %s", s.name, sch.name), sch.fn, nil, printer{s.log})
	s.ran(err)
	return err
}

func (s *script) ran(err error) {
	if err != nil {
		s.log.Error().Err(err).Msg("a script failed")
	}
	s.update(func(st *status) {
		st.Runs++
		if err != nil {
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
	if s.current != nil {
		s.status.Running, s.schedules = s.current.session.Alive(), s.current.schedules
	}
}

func (s *script) describe() status {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.status.Dropped, s.status.Schedules = s.dropped.Load(), map[string]string{}
	for _, sch := range s.schedules {
		s.status.Schedules[sch.name] = "never"
		if next := sch.times.Next(time.Now()); !next.IsZero() {
			s.status.Schedules[sch.name] = next.UTC().Format(time.RFC3339)
		}
	}
	return s.status
}

// A printer logs what a script prints.
type printer struct{ log zerolog.Logger }

func (p printer) Write(text []byte) (int, error) {
	p.log.Info().Str("text", fmt.Sprintf("%.2000s", strings.TrimSuffix(string(text), "\n"))).Msg("script printed")
	return len(text), nil
}
