package loadtest_test

import (
	"strings"
	"testing"
	"time"

	gamerobots "github.com/lamina-mmo/lamina/game/robots"
	"github.com/lamina-mmo/lamina/loadtest"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

// hurriedAs is hurried, for a scenario that builds on the standard one.
func hurriedAs(scenario loadtest.Scenario, robots int, duration time.Duration, addrs ...string) loadtest.Options {
	options := hurried(robots, duration, addrs...)
	scenario.Interval = options.Scenario.Interval
	options.Scenario = scenario
	return options
}

func TestAStormCutsEveryRobotAndLosesNothing(t *testing.T) {
	const robots = 20
	report := run(t, hurriedAs(gamerobots.WithHP(loadtest.Storm()), robots, 2*time.Second, cluster.Addrs()...))
	storm := report.Storm
	if report.Errors+report.Lost > 0 || report.Reconnects != robots || storm.Resumed != robots || storm.Incomplete > 0 || storm.InFlight < robots {
		t.Errorf("%s", report.Summary())
	}
	// The second world message falls due at the cut.
	if all := report.Pushes["world_push"].Count + storm.MissedWorld; storm.MissedWorld == 0 || all != robots*report.Operations["world"].Count {
		t.Errorf("world chat does not add up:\n%s", report.Summary())
	}
}

func TestAStormFailsOnAResumeThatMissedPushes(t *testing.T) {
	incomplete := on(every, func(ack *pb.GSCL_RESUME_ACK) []packets.Packet {
		ack.Complete = false
		return []packets.Packet{ack}
	})
	report := run(t, hurriedAs(gamerobots.WithHP(loadtest.Storm()), 2, time.Second, startProxy(t, cluster.Addrs()[0], incomplete)))
	if err := report.Err(); err == nil || !strings.Contains(err.Error(), "resumes that missed pushes: 1") {
		t.Errorf("got %v\n%s", err, report.Summary())
	}
}

func TestEachCheckOfAStormOrAHostileRunCanFail(t *testing.T) {
	for want, spoil := range map[string]func(*loadtest.Report){
		"":                      func(*loadtest.Report) {},
		"only 1 of 2 robots":    func(r *loadtest.Report) { r.Storm.Resumed-- },
		"the storm took 10.1 s": func(r *loadtest.Report) { r.Storm.Seconds = 10.1 },
		"over 20.0 ms":          func(r *loadtest.Report) { r.Hostile.Hostile.P99 = 20.1 },
		"over 30.0 ms":          func(r *loadtest.Report) { r.Hostile.Quiet.P99, r.Hostile.Hostile.P99 = 15, 31 },
		"no flooder was closed": func(r *loadtest.Report) { r.Hostile.Offences = nil },
		"from 100 to 111 MB":    func(r *loadtest.Report) { r.Hostile.Memory[0].Samples[3].RSSBytes = 111e6 },
	} {
		report := &loadtest.Report{
			Robots: 2, Connected: 2, Storm: &loadtest.StormReport{Resumed: 2, Seconds: 10},
			Hostile: &loadtest.HostileReport{
				Quiet: loadtest.Latency{P99: 1}, Hostile: loadtest.Latency{P99: 20},
				Offences: map[string]loadtest.Offence{"flood": {Closes: map[string]int64{packets.RateLimited: 1}}},
				Memory: []loadtest.Memory{{Samples: []loadtest.MemorySample{
					{RSSBytes: 10e6}, {RSSBytes: 100e6}, {RSSBytes: 90e6}, {RSSBytes: 109e6},
				}}},
			},
		}
		spoil(report)
		if err := report.Err(); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
