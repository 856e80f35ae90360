package scripts

import (
	"strings"
	"testing"
	"time"
)

func TestWhen(t *testing.T) {
	friday := time.Date(2031, 4, 4, 12, 3, 0, 0, time.UTC).In(time.FixedZone("the machine's", 3600))
	for when, want := range map[string]string{
		"10m":                           "2031-04-04T12:10:00Z",
		"@every 1h":                     "2031-04-04T13:00:00Z",
		"@daily":                        "2031-04-05T00:00:00Z",
		"0 0 * * SAT,MON":               "2031-04-05T00:00:00Z",
		"CRON_TZ=Asia/Seoul 0 18 * * *": "2031-04-05T09:00:00Z",
		"2031-05-01T09:00:00+09:00":     "2031-05-01T00:00:00Z",
		"2030-01-01T00:00:00Z":          "0001-01-01T00:00:00Z",
		"1ms":                           "at least 100ms",
		"0 0 30 2 *":                    "no time that will come",
		"TZ=UTC":                        "is not an interval",
		"":                              "is not an interval",
	} {
		var got string
		if times, err := parseWhen(when); err != nil {
			got = err.Error()
		} else {
			got = times.Next(friday).UTC().Format(time.RFC3339)
		}
		if !strings.Contains(got, want) {
			t.Errorf("%q: got %s, want %s", when, got, want)
		}
	}
}
