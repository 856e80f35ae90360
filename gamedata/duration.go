package gamedata

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/lamina-mmo/lamina/internal/base/duration"
)

var (
	clockDuration      = regexp.MustCompile(`^(-?\d+):([0-5]\d):([0-5]\d(?:[.,]\d+)?)$`)
	shortClock         = regexp.MustCompile(`^-?\d+:\d\d(?:[.,]\d+)?$`)
	commaBetweenDigits = regexp.MustCompile(`(\d),(\d)`)
	// spacedUnit finds the spaces around a unit, as in "1 h 30 m".
	spacedUnit = regexp.MustCompile(`[\s\p{Zs}]*(\pL+)[\s\p{Zs}]*`)
	// commaThousands finds a comma that may separate thousands, as in "1,500ms".
	commaThousands = regexp.MustCompile(`(^|[^\d])[1-9]\d{0,2},\d{3}($|[^\d])`)
)

// readDuration reads a duration with units, or a spreadsheet's h:mm:ss.
func readDuration(c cell) (time.Duration, error) {
	if length, err := duration.Parse(c.text); err == nil {
		return length, nil
	}
	if c.kind == clockCell && c.isPartial {
		return 0, fmt.Errorf("the cell shows no seconds, and the spreadsheet takes it for %s: give it the format [h]:mm:ss if that is right, or use units as in 1m30s", c.text)
	}
	text := strings.Replace(c.text, "−", "-", 1)
	// A spreadsheet may take 0:01:30 for a time of day, and save it as 12:01:30 AM.
	if at, err := time.Parse("3:04:05 PM", normalizeDate(text)); err == nil {
		text = at.Format("15:04:05.999999999")
	}
	switch clock := clockDuration.FindStringSubmatch(text); {
	case clock != nil:
		text = clock[1] + "h" + clock[2] + "m" + clock[3] + "s"
	case shortClock.MatchString(text):
		return 0, fmt.Errorf("%s is ambiguous, because it may start with hours or minutes: write h:mm:ss, or use units as in 1m30s", quote(c.text))
	case commaThousands.MatchString(text):
		return 0, fmt.Errorf("%s is ambiguous, because its comma may separate thousands or decimals: leave it out, or write a decimal point", quote(c.text))
	default:
		text = spacedUnit.ReplaceAllString(text, "$1")
	}
	length, err := duration.Parse(commaBetweenDigits.ReplaceAllString(text, "$1.$2"))
	if err != nil {
		return 0, fmt.Errorf("%s is not a duration: write it with units, as in 90s or 1h30m, or as h:mm:ss", quote(c.text))
	}
	return length, nil
}
