package loadtest_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	gamepb "github.com/lamina-mmo/lamina/game/pb"
	"github.com/lamina-mmo/lamina/loadtest"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

// pinging is a scenario that calls before in each turn, and then pings.
func pinging(before func(turn int)) loadtest.Scenario {
	return loadtest.Scenario{
		Name: "pinging", Interval: 10 * time.Millisecond,
		Start: func([]*loadtest.Robot) func(*loadtest.Robot, time.Time) {
			turn := 0
			return func(r *loadtest.Robot, due time.Time) {
				before(turn)
				turn++
				loadtest.Request(r, "ping", due, &pb.CLGS_PING_REQ{}, nil)
			}
		},
	}
}

func TestAStallSkipsNoTurnAndCountsAsLatency(t *testing.T) {
	stallOnce := func(turn int) {
		if turn == 0 {
			time.Sleep(400 * time.Millisecond)
		}
	}
	var terminal strings.Builder
	report := run(t, loadtest.Options{
		Scenario: pinging(stallOnce), Addrs: cluster.Addrs(), Robots: 2,
		Duration: 100 * time.Millisecond, Progress: &terminal,
	})
	// Every turn was due at least 300 ms before the stall ended.
	if report.Err() != nil || report.Requests != 20 || report.Latency.P50 < 300 || report.SendLag.P50 < 300 {
		t.Errorf("%s", report.Summary())
	}
	// A slow machine may add as much again to the latency.
	if blamed := strings.Contains(report.Summary(), "were the bottleneck: they sent"); blamed != (2*report.SendLag.P99 >= report.Latency.P99) {
		t.Errorf("%s", report.Summary())
	}
	if !strings.Contains(terminal.String(), "playing") {
		t.Errorf("the terminal shows %q", terminal.String())
	}
}

// The server has stored the update whose answer gives way to a goodbye, so the
// count would jump if the resend took effect again.
func TestARobotResumesAndItsResentWritesTakeEffectOnce(t *testing.T) {
	counting := loadtest.Scenario{
		Name: "counting", Interval: 5 * time.Millisecond,
		Start: func([]*loadtest.Robot) func(*loadtest.Robot, time.Time) {
			hp := int32(100)
			return func(r *loadtest.Robot, due time.Time) {
				loadtest.Request(r, "count", due, &gamepb.CLGS_UPDATE_HP_REQ{Delta: 1}, func(ack *gamepb.GSCL_UPDATE_HP_ACK, _ error) error {
					if hp++; ack.GetHp() != hp {
						return fmt.Errorf("got %d HP, want %d", ack.GetHp(), hp)
					}
					return nil
				})
			}
		},
	}
	cut := on(func(ack *gamepb.GSCL_UPDATE_HP_ACK, _ func(string) bool) bool { return ack.Hp == 110 },
		func(*gamepb.GSCL_UPDATE_HP_ACK) []packets.Packet {
			return []packets.Packet{&pb.GSCL_CLOSE_NOT{Code: packets.BacklogFull}}
		})
	report := run(t, loadtest.Options{
		Scenario: counting, Addrs: []string{startProxy(t, cluster.Addrs()[0], cut)}, Robots: 1, Duration: 500 * time.Millisecond,
	})
	if report.Err() != nil || report.Requests != 100 || report.Reconnects != 1 {
		t.Errorf("%s", report.Summary())
	}
}

func TestAnInterruptedRunReportsAndFails(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	report, err := loadtest.Run(ctx, loadtest.Options{
		Scenario: pinging(func(int) { interrupt() }), Addrs: cluster.Addrs(), Robots: 2, Duration: time.Hour,
	})
	if err != nil || !report.Interrupted || report.Err() == nil || report.Requests != 1 {
		t.Errorf("got %+v, %v", report, err)
	}
}

func TestARunThatCannotStartSaysWhy(t *testing.T) {
	// The kernel accepts connections for it, and nothing ever answers.
	mute, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = mute.Close() }()
	addr := mute.Addr().String()
	for want, spoil := range map[string]func(*loadtest.Options){
		"between 1 and":             func(o *loadtest.Options) { o.Robots = 0 },
		"duration must be positive": func(o *loadtest.Options) { o.Duration = 0 },
		"no server address":         func(o *loadtest.Options) { o.Addrs = nil },
		"not of the form HOST:PORT": func(o *loadtest.Options) { o.Addrs = []string{"7000"} },
		"needs a Start function":    func(o *loadtest.Options) { o.Scenario.Start = nil },
		"connecting to " + addr:     func(o *loadtest.Options) { o.Patience = 50 * time.Millisecond },
	} {
		options := hurried(2, time.Second, addr)
		spoil(&options)
		if _, err := loadtest.Run(t.Context(), options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestTheJSONHasItsFixedKeys(t *testing.T) {
	encoded, err := json.Marshal(loadtest.Report{
		Robots: 1, Connected: 2, Requests: 3, Errors: 4, Lost: 5, Latency: loadtest.Latency{P50: 6, P99: 7, Max: 8},
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{`"robots":1`, `"connected":2`, `"requests":3`, `"errors":4`, `"lost":5`, `"latency_ms":{"p50":6`, `"p99":7`, `"max":8`} {
		if !strings.Contains(string(encoded), want) {
			t.Errorf("%s lacks %s", encoded, want)
		}
	}
}
