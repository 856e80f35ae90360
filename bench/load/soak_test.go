package main

import "testing"

func TestASoakTellsGrowthFromWarmingUp(t *testing.T) {
	for name, test := range map[string]struct {
		at    func(sample float64) float64
		level bool
	}{
		"fills and then stays":   {func(n float64) float64 { return min(n, 40) * 1e6 }, true},
		"is pruned now and then": {func(n float64) float64 { return 20e6 + float64(int(n)%6)*2e6 }, true},
		"has one spike":          {func(n float64) float64 { return 20e6 + max(0, 1-(n-110)*(n-110))*1e9 }, true},
		"leaks 100 kB a sample":  {func(n float64) float64 { return 10e6 + n*1e5 }, false},
	} {
		s := series{slack: heapSlack}
		for n := range soakSamples {
			s.values = append(s.values, test.at(float64(n)))
		}
		if earlier, later, level := s.level(); level != test.level {
			t.Errorf("a heap that %s: level is %t, from %.0f to %.0f", name, level, earlier, later)
		}
	}
}
