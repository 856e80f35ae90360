package duration

import (
	"strconv"
	"strings"
	"testing"
	"time"
)

func TestParseTakesGosFormsAndDaysAndWeeks(t *testing.T) {
	const day = 24 * time.Hour
	for text, want := range map[string]time.Duration{
		"0":           0,
		"1h30m":       90 * time.Minute,
		"1.5 µs":      1500,
		"7d":          7 * day,
		"2w":          14 * day,
		"1d12h":       36 * time.Hour,
		" 1w 2 d 5ms": 9*day + 5*time.Millisecond,
		".5d":         12 * time.Hour,
		"-1d 1h":      -25 * time.Hour,
		"+1d":         day,
		"106751d":     106751 * day,
	} {
		if got, err := Parse(text); got != want || err != nil {
			t.Errorf("%q: got %v and %v, want %v", text, got, err, want)
		}
	}
}

func TestParseNamesTheTextThatItRefuses(t *testing.T) {
	for _, text := range []string{
		"", " ", "-", "7", "d", ".d", "1d2", "1 2d", "1.2.3d", "1y", "7days", "1d-1h", "-+1d", "1m s", "106752d", "15000w 15000w", "0 0 * * 1",
	} {
		if got, err := Parse(text); err == nil || !strings.Contains(err.Error(), strconv.Quote(text)) {
			t.Errorf("%q: got %v and %v", text, got, err)
		}
	}
}
