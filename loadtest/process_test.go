package loadtest_test

import (
	"net"
	"net/netip"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	gamerobots "github.com/lamina-mmo/lamina/game/robots"
	"github.com/lamina-mmo/lamina/internal/base/selfsigned"
	"github.com/lamina-mmo/lamina/loadtest"
	"github.com/lamina-mmo/lamina/packets"
)

func TestProcessesTakeTurnsAtWorldChatAtTheirPace(t *testing.T) {
	var runs sync.WaitGroup
	defer runs.Wait()
	// There is time for 5 turns each, and for 3 world messages in all.
	for number, own := range map[int]int64{1: 2, 2: 1} {
		runs.Go(func() {
			report, err := loadtest.Run(t.Context(), loadtest.Options{
				Scenario: gamerobots.WithHP(loadtest.Standard()), Addrs: cluster.Addrs(), Robots: 40, Duration: 750 * time.Millisecond,
				Pace: 0.3, Process: loadtest.Process{Number: number, Of: 2},
			})
			if err != nil {
				t.Error(err)
				return
			}
			got := []int64{report.Requests, report.Pushes["world_push"].Count, report.OtherWorld}
			if want := []int64{200 + own, 40 * own, 40 * (3 - own)}; report.Err() != nil || !slices.Equal(got, want) {
				t.Errorf("process %d counted %v, want %v\n%s", number, got, want, report.Summary())
			}
		})
	}
}

func TestAProcessReportsThatTheOthersNeverCame(t *testing.T) {
	options := hurried(2, 20*time.Millisecond, cluster.Addrs()...)
	options.Process, options.Patience = loadtest.Process{Number: 1, Of: 500}, 2*time.Second
	if report := run(t, options); findings(report) != "1 TIMEOUT in gather" || !strings.Contains(report.Summary(), "of the 1000 robots of 500 processes") {
		t.Error(report.Summary())
	}
}

func TestRobotsConnectFromEachSource(t *testing.T) {
	if runtime.GOOS == "darwin" {
		t.Skip("only 127.0.0.1 is set up")
	}
	sources := []netip.Addr{netip.MustParseAddr("127.0.0.2"), netip.MustParseAddr("127.0.0.3")}
	untouched := func(packets.Header, []byte, func(string) bool) ([]byte, bool) { return nil, false }
	for _, scenario := range []loadtest.Scenario{gamerobots.WithHP(loadtest.Standard()), gamerobots.WithHP(loadtest.Storm())} {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		p, seen := &proxy{server: cluster.Addrs()[0], tamper: untouched}, map[string]int{}
		p.group.Go(func() {
			for robot, err := listener.Accept(); err == nil; robot, err = listener.Accept() {
				seen[robot.RemoteAddr().(*net.TCPAddr).IP.String()]++
				p.group.Go(func() { p.serve(robot) })
			}
		})
		run(t, loadtest.Options{Scenario: scenario, Addrs: []string{listener.Addr().String()}, Robots: 4, Duration: 300 * time.Millisecond, Sources: sources})
		_ = listener.Close()
		p.group.Wait()
		// Each has a probe and two robots.
		if len(seen) != 2 || seen["127.0.0.2"] < 3 || seen["127.0.0.3"] < 3 {
			t.Errorf("in %s, connections came from %v", scenario.Name, seen)
		}
	}

	options := hurried(2, 100*time.Millisecond, cluster.Servers[0].QUIC)
	trust, err := selfsigned.Trust(cluster.CA)
	if err != nil {
		t.Fatal(err)
	}
	options.Sources, options.TLS = sources, trust
	if report := run(t, options); report.Err() != nil {
		t.Errorf("over QUIC: %s", report.Summary())
	}
}
