package scripts

import (
	"fmt"
	"strings"
	"time"

	"github.com/robfig/cron/v3"
)

const minInterval = 100 * time.Millisecond

// An interval fires at the multiples of its length, so all servers agree on when.
type interval time.Duration

func (i interval) Next(after time.Time) time.Time {
	return after.Truncate(time.Duration(i)).Add(time.Duration(i))
}

// An instant fires once. As in cron, the zero time is never.
type instant time.Time

func (i instant) Next(after time.Time) time.Time {
	if at := time.Time(i); at.After(after) {
		return at
	}
	return time.Time{}
}

// parseWhen reads a duration, an RFC 3339 time, or a cron line, which is in UTC
// unless it names a zone.
func parseWhen(when string) (cron.Schedule, error) {
	when = strings.TrimSpace(when)
	if length, err := time.ParseDuration(strings.TrimPrefix(when, "@every ")); err == nil {
		if length < minInterval {
			return nil, fmt.Errorf("an interval is at least %v", minInterval)
		}
		return interval(length), nil
	}
	if at, err := time.Parse(time.RFC3339, when); err == nil {
		return instant(at), nil
	}
	line := when
	// The library panics on a zone with nothing after it.
	if zone, _, more := strings.Cut(when, " "); !more || !strings.HasPrefix(strings.TrimPrefix(zone, "CRON_"), "TZ=") {
		line = "CRON_TZ=UTC " + when
	}
	schedule, err := cron.ParseStandard(line)
	if err != nil {
		return nil, fmt.Errorf(`%q is not an interval ("10m"), a time ("2031-04-05T18:00:00Z") or a cron line ("0 18 * * FRI"): %w`, when, err)
	}
	// The library's own intervals count from each server's start.
	if _, fixed := schedule.(*cron.SpecSchedule); !fixed || schedule.Next(time.Now()).IsZero() {
		return nil, fmt.Errorf("%q names no time that will come", when)
	}
	return schedule, nil
}
