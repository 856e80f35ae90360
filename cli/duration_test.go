package cli

import (
	"strings"
	"testing"

	"github.com/lamina-mmo/lamina/server"
)

// The unknown operation is found after the durations are read, and before any robot connects.
func TestFlagsTakeDaysAndWeeks(t *testing.T) {
	for flags, want := range map[string]string{
		"--duration 7d --ramp 1d12h": `no operation "none"`,
		"--stages 1d:5,1w:0":         `no operation "none"`,
		"--duration 7":               `--duration: "7" is not a duration`,
		"--ramp=-1d":                 "cannot be negative",
	} {
		args := strings.Fields("loadtest --addr 127.0.0.1:1 --threshold none.p99<1s " + flags)
		if err := run(server.Game{}, nil, args); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", flags, err, want)
		}
	}
}
