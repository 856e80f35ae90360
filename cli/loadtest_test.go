package cli

import (
	"strings"
	"testing"
	"time"

	"github.com/lamina-mmo/lamina/loadtest"
	"github.com/lamina-mmo/lamina/server"
)

// Each of these runs is refused before it connects, by the scenario that was chosen.
func TestAGamesOwnScenariosStandBesideTheBuiltInOnes(t *testing.T) {
	own := []loadtest.Scenario{{
		Name: "raid", Interval: time.Second, Operations: []string{"attack"},
		Start: func([]*loadtest.Robot) func(*loadtest.Robot, time.Time) { return nil },
	}}
	t.Setenv("GOGC", "100") // leaves this process's collector alone
	for name, want := range map[string]string{
		"raid":     `raid has no operation "none": choose from attack`,
		"standard": "choose from ping",
		"riad":     "choose from raid, standard",
	} {
		args := []string{"loadtest", "--addr", "127.0.0.1:1", "--robots", "1", "--threshold", "none.p99<1s", "--scenario", name}
		if err := run(server.Game{}, own, args); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", name, err, want)
		}
	}
}
