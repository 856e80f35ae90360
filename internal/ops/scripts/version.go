package scripts

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/lamina-mmo/lamina/console"
	"github.com/lamina-mmo/lamina/internal/base/calendar"
)

// maxTriggers bounds one script's hooks and schedules together.
const maxTriggers = 256

// A version is one run of a file's top level, and what that has set up.
type version struct {
	code      string
	session   *console.Session
	hooks     []hook
	schedules []*schedule
	loaded    bool
}

type hook struct {
	event string
	fn    console.Callback
}

type schedule struct {
	name        string
	times       *calendar.Calendar
	clusterWide bool
	fn          console.Callback

	due time.Time // of a schedule that fires on each server; zero for never
}

func loadVersion(ctx context.Context, c *console.Console, name, code string, out io.Writer) (*version, error) {
	v := &version{code: code, session: c.NewSession(console.Caller{Who: name, Source: Source})}
	v.session.Export("on", "event, fn", "Calls fn with each event of this name.", v.addHook)
	v.session.Export("schedule.server", "name, when, fn", "Calls fn at the given times on each server.",
		func(name, when string, fn console.Callback) error { return v.addSchedule(name, when, fn, false) })
	v.session.Export("schedule.cluster", "name, when, fn", "Calls fn at the given times on one server.",
		func(name, when string, fn console.Callback) error { return v.addSchedule(name, when, fn, true) })
	if err := v.session.Run(ctx, name, code, out); err != nil {
		v.session.Close()
		return nil, err
	}
	v.loaded = true
	return v, nil
}

func (v *version) checkRoom(name string) error {
	switch {
	case v.loaded:
		return errors.New("it can be used only while the script loads")
	case len(v.hooks)+len(v.schedules) >= maxTriggers:
		return fmt.Errorf("a script has at most %d hooks and schedules", maxTriggers)
	case name == "" || len(name) > 100 || slices.Contains([]byte(name), 0):
		return errors.New("a name is 1 to 100 bytes of text")
	}
	return nil
}

func (v *version) addHook(event string, fn console.Callback) error {
	err := v.checkRoom(event)
	if err == nil {
		v.hooks = append(v.hooks, hook{event, fn})
	}
	return err
}

func (v *version) addSchedule(name, when string, fn console.Callback, clusterWide bool) error {
	if err := v.checkRoom(name); err != nil {
		return err
	}
	if v.schedule(name) != nil {
		return fmt.Errorf("the script already has a schedule named %q", name)
	}
	times, err := calendar.Parse(when)
	if err != nil {
		return err
	}
	v.schedules = append(v.schedules, &schedule{name: name, times: times, clusterWide: clusterWide, fn: fn, due: times.Next(time.Now())})
	return nil
}

func (v *version) schedule(name string) *schedule {
	if i := slices.IndexFunc(v.schedules, func(s *schedule) bool { return s.name == name }); i >= 0 {
		return v.schedules[i]
	}
	return nil
}

// inherit keeps a run that falls within a reload from being skipped or repeated.
func (v *version) inherit(old *version) {
	for _, s := range v.schedules {
		if before := old.schedule(s.name); before != nil && before.times.Text == s.times.Text && !before.clusterWide {
			s.due = before.due
		}
	}
}

// next returns the schedule that is the first to fire on this server, or nil. The cluster's schedules are jobs.
func (v *version) next() (first *schedule) {
	for _, s := range v.schedules {
		if !s.clusterWide && !s.due.IsZero() && (first == nil || s.due.Before(first.due)) {
			first = s
		}
	}
	return first
}
