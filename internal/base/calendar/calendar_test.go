package calendar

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
		"7d":                            "2031-04-07T00:00:00Z",
		"@every 1d":                     "2031-04-05T00:00:00Z",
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
		if times, err := Parse(when); err != nil {
			got = err.Error()
		} else {
			got = times.Next(friday).UTC().Format(time.RFC3339)
		}
		if !strings.Contains(got, want) {
			t.Errorf("%q: got %s, want %s", when, got, want)
		}
	}
}

func TestADailyTimeComesOnceWhenTheClocksChange(t *testing.T) {
	for _, c := range []struct{ line, from string }{
		{"CRON_TZ=America/New_York 30 2 * * *", "2031-03-07T12:00:00Z"}, // 2:30 does not exist on the 9th
		{"CRON_TZ=America/New_York 30 1 * * *", "2031-10-31T12:00:00Z"}, // 1:30 comes twice on the 2nd
		{"CRON_TZ=Europe/Berlin 30 2 * * *", "2031-03-28T12:00:00Z"},
		{"CRON_TZ=Europe/Berlin 30 2 * * *", "2031-10-24T12:00:00Z"},
	} {
		times, err := Parse(c.line)
		if err != nil {
			t.Fatal(err)
		}
		from, _ := time.Parse(time.RFC3339, c.from)
		var got []time.Time
		for at := times.Next(from); at.Before(from.AddDate(0, 0, 4)); at = times.Next(at) {
			got = append(got, at)
		}
		if len(got) != 4 {
			t.Errorf("%s comes at %v in four days", c.line, got)
		}
	}
}

func TestSundayMayEndTheWeek(t *testing.T) {
	monday := time.Date(2031, 3, 31, 0, 0, 0, 0, time.UTC)
	for weekdays, want := range map[string]string{
		"7": "Sun", "0": "Sun", "SUN-SUN": "Sun", "1,7": "Mon Sun", "5-7": "Fri Sat Sun", "fri-Sun": "Fri Sat Sun",
		"1-7": "Mon Tue Wed Thu Fri Sat Sun", "0-7": "Mon Tue Wed Thu Fri Sat Sun",
		"1-7/2": "Mon Wed Fri Sun", "2-7/2": "Tue Thu Sat", "MON-SUN/3": "Mon Thu Sun", "*/3": "Wed Sat Sun",
		"8": "refused", "5-8": "refused", "8-7": "refused", "5-7/0": "refused", "5-7/x": "refused", "FRI-MON": "refused",
	} {
		for _, zone := range []string{"", "CRON_TZ=Europe/Berlin "} {
			got := []string{"refused"}
			if times, err := Parse(zone + "0 12 * * " + weekdays); err == nil {
				got = nil
				for at := times.Next(monday); at.Before(monday.AddDate(0, 0, 7)); at = times.Next(at) {
					got = append(got, at.Format("Mon"))
				}
			}
			if strings.Join(got, " ") != want {
				t.Errorf("%s%s: got %v, want %s", zone, weekdays, got, want)
			}
		}
	}
}

// A server may ask at any moment of the night, as when it starts or reloads a script.
func TestATimeInTheMissingHourComesAnHourLater(t *testing.T) {
	times, err := Parse("CRON_TZ=Europe/Berlin 30 2 * * *")
	if err != nil {
		t.Fatal(err)
	}
	run := time.Date(2031, 3, 30, 1, 30, 0, 0, time.UTC) // 03:30 in Berlin
	for offset := -4 * time.Hour; offset < 4*time.Hour; offset += 10 * time.Minute {
		want := run
		if offset >= 0 {
			want = run.Add(23 * time.Hour)
		}
		if got := times.Next(run.Add(offset)); !got.Equal(want) {
			t.Errorf("after %v: got %v, want %v", run.Add(offset), got, want)
		}
	}
}
