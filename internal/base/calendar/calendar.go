// Package calendar reads when something repeats, and finds its next time. A Calendar
// never changes, so any goroutine may use it.
package calendar

import (
	"fmt"
	"strings"
	"time"
	_ "time/tzdata" // for machines that have no zones of their own

	"github.com/robfig/cron/v3"

	"github.com/lamina-mmo/lamina/internal/base/duration"
)

const minInterval = 100 * time.Millisecond

// A Calendar is a series of times.
type Calendar struct {
	Text string
	// Next returns the first time after the given one, or the zero time if there is none.
	Next func(after time.Time) time.Time
}

// Parse reads an interval, an RFC 3339 time, or a cron line, which is in UTC unless it names a zone.
func Parse(text string) (*Calendar, error) {
	c := &Calendar{Text: strings.TrimSpace(text)}
	if length, err := duration.Parse(strings.TrimPrefix(c.Text, "@every ")); err == nil {
		if length < minInterval {
			return nil, fmt.Errorf("an interval is at least %v", minInterval)
		}
		// These are the multiples of the length, so that all servers agree on them.
		c.Next = func(after time.Time) time.Time { return after.Truncate(length).Add(length) }
		return c, nil
	}
	if at, err := time.Parse(time.RFC3339, c.Text); err == nil {
		c.Next = func(after time.Time) time.Time {
			if at.After(after) {
				return at
			}
			return time.Time{}
		}
		return c, nil
	}
	line := c.Text
	// The library panics on a zone with nothing after it.
	if zone, _, more := strings.Cut(line, " "); !more || !strings.HasPrefix(strings.TrimPrefix(zone, "CRON_"), "TZ=") {
		line = "CRON_TZ=UTC " + line
	}
	schedule, err := cron.ParseStandard(withSundayAsZero(line))
	if err != nil {
		return nil, fmt.Errorf(`%q is not an interval ("10m"), a time ("2031-04-05T18:00:00Z") or a cron line ("0 18 * * FRI"): %w`, c.Text, err)
	}
	// The library's own intervals count from each server's start.
	spec, fixed := schedule.(*cron.SpecSchedule)
	if !fixed || spec.Next(time.Now()).IsZero() {
		return nil, fmt.Errorf("%q names no time that will come", c.Text)
	}
	c.Next = spec.Next
	const everyHour = 1<<24 - 1
	if spec.Hour&everyHour != everyHour {
		c.Next = byWallClock(*spec)
	}
	return c, nil
}

// byWallClock follows a cron line that names certain hours. When the clocks change for daylight saving, the
// library would skip a time in the missing hour, and run one in the repeated hour twice. This runs each once.
func byWallClock(spec cron.SpecSchedule) func(time.Time) time.Time {
	zone := spec.Location
	spec.Location = time.UTC
	in := func(t time.Time, zone *time.Location) time.Time {
		return time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), t.Second(), 0, zone)
	}
	return func(after time.Time) time.Time {
		// A time in the missing hour may stand for an instant that the wall clock shows an hour later, so begin early.
		for wall := spec.Next(in(after.In(zone), time.UTC).Add(-2 * time.Hour)); !wall.IsZero(); wall = spec.Next(wall) {
			if at := in(wall, zone); at.After(after) {
				return at
			}
		}
		return time.Time{}
	}
}
