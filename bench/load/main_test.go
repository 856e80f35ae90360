package main

import (
	"strings"
	"testing"

	"github.com/lamina-mmo/lamina/loadtest"
)

func TestEachTargetCanBeMissed(t *testing.T) {
	for name, test := range map[string]struct {
		spoil  func(*loadtest.Report)
		missed string
	}{
		"all met":        {func(*loadtest.Report) {}, ""},
		"slow login":     {func(r *loadtest.Report) { r.LoginSeconds = 15.1 }, "all logged in"},
		"missing robot":  {func(r *loadtest.Report) { r.Connected-- }, "all logged in"},
		"error":          {func(r *loadtest.Report) { r.Errors++ }, "no errors"},
		"loss":           {func(r *loadtest.Report) { r.Lost++ }, "nothing lost"},
		"reconnect":      {func(r *loadtest.Report) { r.Reconnects++ }, "no reconnects"},
		"latency":        {func(r *loadtest.Report) { r.Latency.P99 = 50 }, "p99"},
		"memory":         {func(r *loadtest.Report) { r.Members[0].PeakRSSBytes = 250e6 }, "peak RSS"},
		"memory unknown": {func(r *loadtest.Report) { r.Members[0].PeakRSSBytes = 0 }, "peak RSS"},
	} {
		report := &loadtest.Report{
			Robots: 10, Connected: 10, LoginSeconds: 15, Requests: 100,
			Latency: loadtest.Latency{P99: 49.9}, Members: []loadtest.Member{{PeakRSSBytes: 249e6}},
		}
		test.spoil(report)
		var missed string
		for _, target := range targets(report) {
			if !target.met {
				missed += target.text
			}
		}
		if !strings.HasPrefix(missed, test.missed) || test.missed == "" && missed != "" {
			t.Errorf("%s: missed %q, want %q", name, missed, test.missed)
		}
	}
}
