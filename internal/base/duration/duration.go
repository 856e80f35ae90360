// Package duration reads a length of time as a person types it. It has no state, so
// any goroutine may use it.
package duration

import (
	"fmt"
	"math"
	"regexp"
	"strings"
	"time"
)

// term matches a number and its unit at the start of a text.
var term = regexp.MustCompile(`^\s*([0-9.]+)\s*([^0-9.\s]+)`)

// hoursIn lists the units that Go does not know.
var hoursIn = map[string]time.Duration{"d": 24, "w": 7 * 24}

// Parse reads all that [time.ParseDuration] does, and also days and weeks, as in "7d", "2w"
// and "1d12h". A day is always 24 hours. Spaces may stand around each number and unit.
func Parse(text string) (time.Duration, error) {
	rest := strings.TrimSpace(text)
	if length, err := time.ParseDuration(rest); err == nil {
		return length, nil
	}
	rest, negative := strings.CutPrefix(rest, "-")
	if !negative {
		rest = strings.TrimPrefix(rest, "+")
	}
	var total time.Duration
	for more := true; more; more = rest != "" {
		found := term.FindStringSubmatch(rest)
		if found == nil {
			return 0, notADuration(text)
		}
		number, unit, factor := found[1], found[2], time.Duration(1)
		if hours, ok := hoursIn[unit]; ok {
			unit, factor = "h", hours
		}
		length, err := time.ParseDuration(number + unit)
		if err != nil {
			return 0, notADuration(text)
		}
		if length > (math.MaxInt64-total)/factor {
			return 0, fmt.Errorf("%q is too long: a duration is at most 292 years", text)
		}
		total += length * factor
		rest = rest[len(found[0]):]
	}
	if negative {
		return -total, nil
	}
	return total, nil
}

func notADuration(text string) error {
	return fmt.Errorf(`%q is not a duration such as "30s", "90m", "12h" or "7d"`, text)
}
