package rooms

import (
	"testing"
	"time"

	"github.com/lamina-mmo/lamina/game/robots"
	ct "github.com/lamina-mmo/lamina/internal/testkit/clustertest"
	"github.com/lamina-mmo/lamina/loadtest"
)

func TestTheHostedScenario(t *testing.T) {
	t.Parallel()
	c := ct.Start(t, ct.Options{})
	report, err := loadtest.Run(t.Context(), loadtest.Options{
		Scenario: robots.Hosted(time.Second), Addrs: []string{c.Servers[0].Addr, c.Servers[1].Addr}, Robots: 12, Duration: 6 * time.Second,
	})
	must(t, err)
	if report.Err() != nil || report.Figures["views_right"] != 12 || report.Pushes["input"].Count == 0 {
		t.Fatal(report.Summary())
	}
	t.Log(report.Summary())
}
