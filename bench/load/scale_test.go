package main

import (
	"strings"
	"testing"

	"github.com/lamina-mmo/lamina/loadtest"
)

// twoProcesses have 200 robots on two servers, at 5 KB and 100 µs.
func twoProcesses() []*loadtest.Report {
	process := func() *loadtest.Report {
		return &loadtest.Report{
			Connected: 100, Requests: 10_000, Seconds: 10, OtherWorld: 100,
			Operations: map[string]loadtest.Operation{"world": {Count: 1}}, Pushes: map[string]loadtest.Operation{"world_push": {Count: 100}},
		}
	}
	server := loadtest.Member{CPUPercent: 10, RSSBytes: 1.6e6, Series: []loadtest.Reading{{RSSBytes: 9e6}, {RSSBytes: 1.4e6}}}
	first := process()
	first.Members = []loadtest.Member{server, server}
	return []*loadtest.Report{first, process()}
}

func TestEachScaleTargetCanBeMissed(t *testing.T) {
	base := cost{bytesPerPlayer: 5000, microsPerRequest: 100}
	for missed, spoil := range map[string]func(first, second *loadtest.Report){
		"":                  func(first, _ *loadtest.Report) { first.Members[0].CPUPercent = 15.9 },
		"CPU per request":   func(first, _ *loadtest.Report) { first.Members[1].CPUPercent = 16.1 },
		"memory per player": func(first, _ *loadtest.Report) { first.Members[1].RSSBytes += 0.61e6 },
		"nothing lost (1)":  func(_, second *loadtest.Report) { second.Lost++ },
		"(399 of 400)":      func(_, second *loadtest.Report) { second.OtherWorld-- },
	} {
		reports := twoProcesses()
		spoil(reports[0], reports[1])
		spent, err := costOf(size{200, 2}, 2e6, reports)
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, target := range scaleTargets([]cost{base, *spent}) {
			if !target.met {
				got = append(got, target.text)
			}
		}
		if len(got) != min(len(missed), 1) || !strings.Contains(strings.Join(got, ""), missed) {
			t.Errorf("missed %q, want %q", got, missed)
		}
	}
}
