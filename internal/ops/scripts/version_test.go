package scripts

import (
	"io"
	"testing"
	"time"

	"github.com/lamina-mmo/lamina/console"
)

func TestAScheduleRunsOnceOnTheNightThatSummerTimeStarts(t *testing.T) {
	v, err := loadVersion(t.Context(), console.New(console.Config{Timeout: time.Minute}), "night.lua", `
		schedule.server("here", "CRON_TZ=Europe/Berlin 30 2 * * 7", function() end)
		schedule.cluster("anywhere", "CRON_TZ=Europe/Berlin 30 2 * * 7", function() end)`, io.Discard)
	if err != nil {
		t.Fatal(err)
	}
	defer v.session.Close()
	for _, name := range []string{"here", "anywhere"} {
		at := time.Date(2031, 3, 29, 12, 0, 0, 0, time.UTC)
		for _, want := range []string{"2031-03-30T03:30:00+02:00", "2031-04-06T02:30:00+02:00"} {
			at = v.schedule(name).times.Next(at)
			if got := at.Format(time.RFC3339); got != want {
				t.Errorf("%s: got %s, want %s", name, got, want)
			}
		}
	}
}
