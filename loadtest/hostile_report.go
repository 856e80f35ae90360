package loadtest

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lamina-mmo/lamina/packets"
)

const (
	// The hostile p99 may be twice the quiet one, or this if it is more.
	tolerableP99Millis = 20
	// levelGrowth is how far a peak may pass the earlier ones and be level.
	levelGrowth = 1.1
)

// A HostileReport is how the robots and the servers fared beside the offenders.
type HostileReport struct {
	QuietSeconds float64 `json:"quiet_seconds"`
	// The robots' requests, by the phase in which they were due.
	Quiet   Latency `json:"quiet_latency_ms"`
	Hostile Latency `json:"hostile_latency_ms"`

	Offences map[string]Offence `json:"offences"` // trickle, flood, never_read, garbage
	Memory   []Memory           `json:"memory,omitempty"`
}

// An Offence is the totals for the clients that misbehave in one way.
type Offence struct {
	Connections int64 `json:"connections"`
	BytesSent   int64 `json:"bytes_sent"`
	// Closes counts connections by the code in the server's goodbye, or else as
	// NO_GOODBYE or NOT_CONNECTED. Those open at the end of play are left out.
	Closes map[string]int64 `json:"closes"`
}

// Memory is one node's resident memory during play.
type Memory struct {
	Admin   string         `json:"admin"`
	Samples []MemorySample `json:"samples"`
}

// A MemorySample is one reading.
type MemorySample struct {
	Seconds  float64 `json:"seconds"` // since play began
	RSSBytes int64   `json:"rss_bytes"`
}

// peaks returns the most memory in the last quarter of the readings, and before it.
func (m Memory) peaks() (earlier, late float64) {
	for i, s := range m.Samples {
		if i < len(m.Samples)*3/4 {
			earlier = max(earlier, float64(s.RSSBytes))
		} else {
			late = max(late, float64(s.RSSBytes))
		}
	}
	return earlier, late
}

func (h *HostileReport) failed() (failed []string) {
	if limit := max(2*h.Quiet.P99, tolerableP99Millis); h.Hostile.P99 > limit {
		failed = append(failed, fmt.Sprintf("the hostile p99 is %.1f ms, over %.1f ms", h.Hostile.P99, limit))
	}
	if h.Offences[floodHabit].Closes[packets.RateLimited] == 0 {
		failed = append(failed, "no flooder was closed with "+packets.RateLimited)
	}
	for _, m := range h.Memory {
		if earlier, late := m.peaks(); late > earlier*levelGrowth {
			failed = append(failed, fmt.Sprintf("the memory of %s still grew in the last quarter, from %.0f to %.0f MB", m.Admin, earlier/1e6, late/1e6))
		}
	}
	return failed
}

func (h *HostileReport) summary() string {
	var text strings.Builder
	fmt.Fprintf(&text, "\np99 was %.1f ms in the first %.0f s, which were quiet, and %.1f ms from then on.\n", h.Quiet.P99, h.QuietSeconds, h.Hostile.P99)
	for _, habit := range slices.Sorted(maps.Keys(h.Offences)) {
		o := h.Offences[habit]
		fmt.Fprintf(&text, "%s: %d connections sent %.2f MB; closes: %s.\n", habit, o.Connections, float64(o.BytesSent)/1e6, listCounts(o.Closes))
	}
	for _, m := range h.Memory {
		fmt.Fprintf(&text, "%s: RSS over time, MB:", m.Admin)
		for _, s := range m.Samples {
			fmt.Fprintf(&text, " %.0f", float64(s.RSSBytes)/1e6)
		}
		text.WriteString("\n")
	}
	if len(h.Memory) == 0 {
		text.WriteString("Memory was not checked, as no admin address was given.\n")
	}
	return text.String()
}
