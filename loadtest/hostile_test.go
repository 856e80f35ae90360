package loadtest_test

import (
	"net"
	"strings"
	"testing"
	"time"

	gamerobots "github.com/lamina-mmo/lamina/game/robots"
	"github.com/lamina-mmo/lamina/loadtest"
	"github.com/lamina-mmo/lamina/packets"
)

// The limits that only time reaches are left to the network layer's tests.
func TestOffendersAreClosedAndTheRobotsLoseNothing(t *testing.T) {
	options := hurriedAs(gamerobots.WithHP(loadtest.Hostile()), 20, 6*time.Second, cluster.Addrs()[0])
	options.Admins = []string{cluster.Servers[0].Admin}
	report := run(t, options)
	found := report.Hostile
	if report.Errors+report.Lost > 0 || report.Reconnects > 0 || found.Quiet.Max == 0 || found.Hostile.Max == 0 || len(found.Memory[0].Samples) < 2 {
		t.Errorf("%s", report.Summary())
	}
	for habit, codes := range map[string][]string{
		"flood": {packets.RateLimited}, "garbage": {packets.FrameTooLarge, packets.BadRequest}, "trickle": nil, "never_read": nil,
	} {
		if offence := found.Offences[habit]; offence.Connections < 5 || offence.BytesSent == 0 {
			t.Errorf("%s: %+v", habit, offence)
		}
		for _, code := range codes {
			if found.Offences[habit].Closes[code] == 0 || report.Members[0].Closes[code] == 0 {
				t.Errorf("%s met no %s:\n%s", habit, code, report.Summary())
			}
		}
	}
}

// Each of these addresses would reach only the tests' own cluster.
func TestHostileRefusesAnAddressThatIsNotLoopback(t *testing.T) {
	own := cluster.Addrs()[0]
	_, port, _ := net.SplitHostPort(own)
	for _, addr := range []string{"0.0.0.0:" + port, ":" + port, "localhost:" + port} {
		asServer, asAdmin := hurriedAs(gamerobots.WithHP(loadtest.Hostile()), 1, time.Second, own, addr), hurriedAs(gamerobots.WithHP(loadtest.Hostile()), 1, time.Second, own)
		asAdmin.Admins = []string{addr}
		for _, options := range []loadtest.Options{asServer, asAdmin} {
			if _, err := loadtest.Run(t.Context(), options); err == nil || !strings.Contains(err.Error(), "only loopback addresses") {
				t.Errorf("%s: got %v", addr, err)
			}
		}
	}
}
