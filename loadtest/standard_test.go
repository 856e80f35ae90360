package loadtest_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	gamepb "github.com/lamina-mmo/lamina/game/pb"
	gamerobots "github.com/lamina-mmo/lamina/game/robots"
	"github.com/lamina-mmo/lamina/loadtest"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

// hurried is the standard scenario with 50 turns a second, so that each second
// holds the exact mix.
func hurried(robots int, duration time.Duration, addrs ...string) loadtest.Options {
	scenario := gamerobots.WithHP(loadtest.Standard())
	scenario.Interval = time.Second / 50
	return loadtest.Options{Scenario: scenario, Addrs: addrs, Robots: robots, Duration: duration}
}

func run(t *testing.T, options loadtest.Options) *loadtest.Report {
	t.Helper()
	report, err := loadtest.Run(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func TestStandardSendsItsMixAndPassesOnTwoServers(t *testing.T) {
	options := hurried(10, 5*time.Second, cluster.Addrs()...)
	options.Admins = []string{cluster.Servers[0].Admin, cluster.Servers[1].Admin}
	report := run(t, options)
	if err := report.Err(); err != nil {
		t.Fatalf("%v\n%s", err, report.Summary())
	}
	count := func(name string) int64 { return report.Operations[name].Count + report.Pushes[name].Count }
	party := count("party_invite") + count("party_join") + count("party_leave")
	// On a busy machine, a party step that is not ready gives way to a ping.
	got := []int64{report.Requests, count("ping") + party, count("update_hp"), count("whisper"), count("whisper_push"), count("world"), count("world_push")}
	if want := []int64{2505, 1800, 500, 200, 200, 5, 50}; !slices.Equal(got, want) || party > 50 || count("party_leave") == 0 {
		t.Errorf("the counts are %v, want %v, with every party step:\n%s", got, want, report.Summary())
	}
	for i := range options.Admins {
		if m := report.Members[i]; m.PeakRSSBytes == 0 || m.RSSBytes == 0 || m.CPUPercent <= 0 {
			t.Errorf("member %d is %+v", i, m)
		}
	}
}

func TestOneRobotAndAnOddOneOutPass(t *testing.T) {
	for _, robots := range []int{1, 3} {
		if report := run(t, hurried(robots, time.Second, cluster.Addrs()...)); report.Err() != nil || report.Requests != int64(robots*50+1) {
			t.Errorf("%s", report.Summary())
		}
	}
}

func every[P any](P, func(string) bool) bool { return true }

func said(channel pb.Channel) func(*pb.GSCL_CHAT_NOT, func(string) bool) bool {
	return func(p *pb.GSCL_CHAT_NOT, ours func(string) bool) bool { return p.Channel == channel && ours(p.From) }
}

func drop[P packets.Packet](P) []packets.Packet     { return nil }
func repeat[P packets.Packet](p P) []packets.Packet { return []packets.Packet{p, p} }

func garble(p *pb.GSCL_CHAT_NOT) []packets.Packet {
	p.Text += "!"
	return []packets.Packet{p}
}

// The runs overlap, so each also has to ignore the others' world messages.
func TestOneTamperedFrameFailsTheRun(t *testing.T) {
	played := func(p *pb.GSCL_PING_ACK, _ func(string) bool) bool { return len(p.Payload) > 0 }
	var runs sync.WaitGroup
	defer runs.Wait()
	for name, test := range map[string]struct {
		tamper tamper
		want   string
	}{
		"missing answer":  {on(played, drop), "1 lost in ping"},
		"repeated answer": {on(played, repeat), "1 REPEATED in connection"},
		"wrong ping": {on(played, func(*pb.GSCL_PING_ACK) []packets.Packet {
			return []packets.Packet{&pb.GSCL_PING_ACK{Payload: []byte("another's")}}
		}), "1 WRONG_ANSWER in ping"},
		"refusal": {on(played, func(*pb.GSCL_PING_ACK) []packets.Packet {
			return []packets.Packet{&pb.GSCL_ERROR_ACK{Code: packets.Busy}}
		}), "1 BUSY in ping"},
		"wrong HP": {on(every, func(p *gamepb.GSCL_UPDATE_HP_ACK) []packets.Packet {
			return []packets.Packet{&gamepb.GSCL_UPDATE_HP_ACK{Hp: p.Hp + 1}}
		}), "WRONG_ANSWER in update_hp"},
		"missing whisper":    {on(said(pb.Channel_WHISPER), drop), "1 lost in whisper_push"},
		"repeated whisper":   {on(said(pb.Channel_WHISPER), repeat), "1 REPEATED in connection"},
		"wrong whisper":      {on(said(pb.Channel_WHISPER), garble), "1 UNEXPECTED_PUSH in whisper_push, 1 lost in whisper_push"},
		"missing world":      {on(said(pb.Channel_WORLD), drop), "1 lost in world_push"},
		"repeated world":     {on(said(pb.Channel_WORLD), repeat), "1 UNEXPECTED_PUSH in world_push"},
		"wrong world":        {on(said(pb.Channel_WORLD), garble), "1 UNEXPECTED_PUSH in world_push, 1 lost in world_push"},
		"missing invitation": {on(every[*pb.GSCL_PARTY_INVITE_NOT], drop), "1 lost in party_invite_push"},
		"refused login": {on(every, func(*pb.GSCL_LOGIN_ACK) []packets.Packet {
			return []packets.Packet{&pb.GSCL_ERROR_ACK{Code: packets.ServerFull}}
		}), "1 SERVER_FULL in login"},
	} {
		runs.Go(func() {
			t.Run(name, func(t *testing.T) {
				options := hurried(2, time.Second, startProxy(t, cluster.Addrs()[0], test.tamper))
				options.Patience = 6 * time.Second
				report := run(t, options)
				// The HP after a wrong one may look wrong too, so that count is open.
				if got := findings(report); report.Err() == nil || !strings.HasSuffix(got, test.want) || len(got) > len(test.want)+2 {
					t.Errorf("found %q, want %q\n%s", got, test.want, report.Summary())
				}
			})
		})
	}
}

func findings(report *loadtest.Report) string {
	var found []string
	for _, f := range report.Failures {
		found = append(found, fmt.Sprintf("%d %s in %s", f.Count, f.Code, f.Operation))
	}
	all := maps.Clone(report.Operations)
	maps.Copy(all, report.Pushes)
	for name, operation := range all {
		if operation.Lost > 0 {
			found = append(found, fmt.Sprintf("%d lost in %s", operation.Lost, name))
		}
	}
	slices.Sort(found)
	return strings.Join(found, ", ")
}
