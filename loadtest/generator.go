package loadtest

import (
	"fmt"
	"runtime"
	"runtime/metrics"
	"time"
)

// Past any of these, the robots are taken to be the bottleneck.
const (
	noticeableLag = 10.0 // ms at p99, if that is also half of the latency
	busyCores     = 0.85 // of the cores that the process may use
	busyCollector = 0.05 // likewise
)

// A Generator is what the robots' own process used during play.
type Generator struct {
	Cores        int     `json:"cores"`
	CPUPercent   float64 `json:"cpu_percent"` // of one core
	Collections  uint64  `json:"gc_cycles"`
	GCCPUPercent float64 `json:"gc_cpu_percent"` // of one core

	// Bottleneck lists the signs that the robots, and not the servers, limited the run.
	Bottleneck []string `json:"bottleneck"`
}

// An effort is a reading of this process's counters.
type effort struct {
	at          time.Time
	cpu         time.Duration
	collections uint64
	gcSeconds   float64
}

func readEffort() effort {
	samples := []metrics.Sample{{Name: "/gc/cycles/total:gc-cycles"}, {Name: "/cpu/classes/gc/total:cpu-seconds"}}
	metrics.Read(samples)
	return effort{time.Now(), ownCPU(), samples[0].Value.Uint64(), samples[1].Value.Float64()}
}

func (e effort) since(before effort) Generator {
	seconds := max(e.at.Sub(before.at), time.Millisecond).Seconds()
	return Generator{
		Cores:        runtime.GOMAXPROCS(0),
		CPUPercent:   100 * (e.cpu - before.cpu).Seconds() / seconds,
		Collections:  e.collections - before.collections,
		GCCPUPercent: 100 * (e.gcSeconds - before.gcSeconds) / seconds,
	}
}

func (r *Report) signsOfBottleneck() []string {
	signs, g := []string{}, r.Generator
	if lag := r.SendLag.P99; lag >= noticeableLag && r.Latency.P99 > 0 && 2*lag >= r.Latency.P99 {
		signs = append(signs, fmt.Sprintf("they sent %.1f ms late at p99, of a latency of %.1f ms", lag, r.Latency.P99))
	}
	if g.CPUPercent > 100*busyCores*float64(g.Cores) {
		signs = append(signs, fmt.Sprintf("they used %.0f%% of their %d cores", g.CPUPercent/float64(g.Cores), g.Cores))
	}
	if g.GCCPUPercent > 100*busyCollector*float64(g.Cores) {
		signs = append(signs, fmt.Sprintf("%d garbage collections took %.0f%% of their %d cores", g.Collections, g.GCCPUPercent/float64(g.Cores), g.Cores))
	}
	return signs
}
