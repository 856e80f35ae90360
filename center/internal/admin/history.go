package admin

import (
	"context"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/internal/ops/commands"
	"github.com/lamina-mmo/lamina/layers/user"
)

const (
	samplePause = 2 * time.Second
	maxSamples  = 450 // a quarter of an hour
)

// A sample is the figures of the servers that answered at one time.
type sample struct {
	AtMs    int64            `json:"at"`
	Servers map[string]point `json:"servers"`
}

// A point's rates are nil where there is no earlier reading to compare with.
type point struct {
	Players     int      `json:"players"`
	Requests    *float64 `json:"requests"` // packets from clients, per second
	BusyPercent *float64 `json:"busy"`     // of the user layer's time
	ResponseMs  float64  `json:"response"` // to our own request
	ShutdownIn  *int     `json:"shutdown_in,omitempty"`
}

// A reading is one server's answer.
type reading struct {
	commands.Stats
	at   time.Time
	took time.Duration
}

// history is the latest samples, oldest first.
type history struct {
	mu      sync.Mutex
	samples []sample
}

// record adds samples until ctx ends.
func (p *page) record(ctx context.Context) {
	ticks := time.Tick(samplePause)
	var before map[string]reading
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		readings := p.readServers(ctx)
		s := sample{AtMs: time.Now().UnixMilli(), Servers: map[string]point{}}
		for id, now := range readings {
			s.Servers[id] = pointOf(before[id], now)
		}
		p.history.add(s)
		before = readings
	}
}

// readServers returns the readings of the servers that answer. A failure is a gap in the charts.
func (p *page) readServers(ctx context.Context) map[string]reading {
	servers, _ := builtin.Do(ctx, p.shard, func(t *user.Turn) ([]user.Member, error) { return builtin.LiveServers(t), nil })
	answers, _ := builtin.DoEach(ctx, p.shard, servers, func(t *user.Turn, server string) (reading, error) {
		asked := time.Now()
		stats, err := p.commands.Stats(t, &server)
		return reading{Stats: stats, at: time.Now(), took: time.Since(asked)}, err
	})
	readings := map[string]reading{}
	for _, r := range answers {
		if r.ID != "" {
			readings[r.ID] = r
		}
	}
	return readings
}

func pointOf(before, now reading) point {
	p := point{Players: now.Online, ResponseMs: rounded(now.took.Seconds() * 1000), ShutdownIn: now.ShutdownInSeconds}
	restarted := now.Packets < before.Packets || now.BusySeconds < before.BusySeconds
	if seconds := now.at.Sub(before.at).Seconds(); before.ID != "" && !restarted && seconds > 0 {
		p.Requests = new(rounded(float64(now.Packets-before.Packets) / seconds))
		p.BusyPercent = new(rounded(min(100, 100*(now.BusySeconds-before.BusySeconds)/seconds)))
	}
	return p
}

// rounded keeps the JSON short.
func rounded(x float64) float64 { return math.Round(x*100) / 100 }

func (h *history) add(s sample) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.samples = append(h.samples, s)
	if len(h.samples) > maxSamples {
		h.samples = slices.Delete(h.samples, 0, 1)
	}
}

// after returns the samples that are later than the given time.
func (h *history) after(ms int64) []sample {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.DeleteFunc(append([]sample{}, h.samples...), func(s sample) bool { return s.AtMs <= ms })
}
