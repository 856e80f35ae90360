package loadtest_test

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	gamerobots "github.com/lamina-mmo/lamina/game/robots"
	"github.com/lamina-mmo/lamina/loadtest"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

func TestRobotsWalkAndFightAndTheirViewsAreRight(t *testing.T) {
	const robots = 60
	report := run(t, loadtest.Options{
		Scenario: gamerobots.World(loadtest.WorldOptions{DatabaseURL: cluster.DatabaseURL}),
		Addrs:    cluster.Addrs(), Admins: []string{cluster.Servers[0].Admin}, Robots: robots, Duration: 3 * time.Second,
	})
	w, inputs := report.World, report.Operations["input"]
	if report.Err() != nil || w.ViewsRight != robots || inputs.Count < robots*50 || report.Latency != inputs.Latency ||
		report.Operations["attack"].Count == 0 || w.EntitiesInView < 2 || w.BytesPerMove < 4 || w.Servers[0].ToServers == 0 {
		t.Error(report.Summary())
	}
}

func TestPartiesGetCryptsOfTheirOwnWhichClose(t *testing.T) {
	report := run(t, loadtest.Options{Scenario: gamerobots.Dungeon(), Addrs: cluster.Addrs(), Robots: 8, Duration: 5 * time.Second})
	if report.Err() != nil || report.Figures["instances"] != 4 || report.Operations["intrude"].Count == 0 {
		t.Error(report.Summary())
	}
}

func TestOnlyALongDungeonRunMustKillABoss(t *testing.T) {
	for name, long := range map[string]bool{"short": false, "long": true} {
		t.Run(name, func(t *testing.T) {
			scenario := gamerobots.Dungeon()
			if start := scenario.Start; long {
				// The clock in a synctest bubble starts in the year 2000, so the audit finds that the run has lasted for years.
				scenario.Start = func(robots []*loadtest.Robot) (turn func(*loadtest.Robot, time.Time)) {
					synctest.Test(t, func(*testing.T) { turn = start(robots) })
					return turn
				}
			}
			report := run(t, loadtest.Options{Scenario: scenario, Addrs: cluster.Addrs(), Robots: 1, Duration: 300 * time.Millisecond})
			reported := slices.ContainsFunc(report.Failures, func(f loadtest.Failure) bool { return f.Code == "NO_BOSS_KILLED" })
			if reported != long || (report.Err() != nil) != long || report.Figures["bosses_killed"] != 0 {
				t.Error(report.Summary())
			}
		})
	}
}

func TestTheWorldScenarioFindsFalseSnapshots(t *testing.T) {
	for code, spoil := range map[string]func(*pb.GSCL_SNAPSHOT_NOT){
		"WRONG_VIEW": func(s *pb.GSCL_SNAPSHOT_NOT) { s.Records = nil },
		"CORRECTED":  func(s *pb.GSCL_SNAPSHOT_NOT) { s.Corrections++ },
	} {
		t.Run(code, func(t *testing.T) {
			t.Parallel()
			late := func(s *pb.GSCL_SNAPSHOT_NOT, _ func(string) bool) bool { return s.Input > 5 }
			proxy := startProxy(t, cluster.Addrs()[0], on(late, func(s *pb.GSCL_SNAPSHOT_NOT) []packets.Packet {
				spoil(s)
				return []packets.Packet{s}
			}))
			report := run(t, loadtest.Options{
				Scenario: gamerobots.World(loadtest.WorldOptions{DatabaseURL: cluster.DatabaseURL}),
				Addrs:    []string{proxy}, Robots: 2, Duration: 500 * time.Millisecond, Patience: 3 * time.Second,
			})
			if !slices.ContainsFunc(report.Failures, func(f loadtest.Failure) bool { return f.Code == code }) {
				t.Error(report.Summary())
			}
		})
	}
}
