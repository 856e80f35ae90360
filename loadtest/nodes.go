package loadtest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"time"

	"github.com/lamina-mmo/lamina/internal/harness/scrape"
)

const (
	cpuMetric     = "process_cpu_seconds_total"
	rssMetric     = "process_resident_memory_bytes"
	peakRSSMetric = "lamina_peak_resident_memory_bytes"
)

var closesSeries = regexp.MustCompile(`^lamina_network_closes_total\{.*\breason="([^"]*)"`)

// A sample is one reading of a node's /metrics.
type sample struct {
	admin   string
	at      time.Time
	metrics scrape.Metrics
	err     error
}

// rate returns by how much a counter has grown each second since an earlier sample.
func (s sample) rate(earlier sample, name string) float64 {
	return (s.metrics.Sum(name) - earlier.metrics.Sum(name)) / s.at.Sub(earlier.at).Seconds()
}

// sample reads every node, also after an interrupt.
func (r *run) sample(ctx context.Context) []sample {
	var samples []sample
	for _, admin := range r.Admins {
		samples = append(samples, r.scrape(context.WithoutCancel(ctx), admin))
	}
	return samples
}

func (r *run) scrape(ctx context.Context, admin string) sample {
	ctx, cancel := context.WithTimeout(ctx, r.Patience)
	defer cancel()
	s := sample{admin: admin, at: time.Now()}
	page, err := scrape.Page(ctx, admin, r.AdminToken, "/metrics")
	if errors.Is(err, scrape.ErrUnauthorized) {
		err = fmt.Errorf("%w: give the node's admin.token (--admin-token)", err)
	}
	s.metrics = scrape.ParseMetrics(page)
	if err := cmp.Or(err, s.metrics.Require(cpuMetric, rssMetric, peakRSSMetric)); err != nil {
		s.err = fmt.Errorf("reading the metrics of %s: %w", admin, err)
	}
	return s
}

// usage returns what each node has used between two samples.
func usage(before, after []sample) (nodes []Member) {
	for i, last := range after {
		first, node := before[i], Member{Admin: last.admin}
		switch err, cores := cmp.Or(first.err, last.err), last.rate(first, cpuMetric); {
		case err != nil:
			node.Error = err.Error()
		case cores < 0:
			node.Error = "it restarted during play"
		default:
			node.PeakRSSBytes, node.RSSBytes = int64(last.metrics[peakRSSMetric]), int64(last.metrics[rssMetric])
			node.CPUPercent, node.Closes = 100*cores, closes(first, last)
		}
		nodes = append(nodes, node)
	}
	return nodes
}

// closes counts the connections that have ended between two samples, by reason.
func closes(first, last sample) map[string]int64 {
	counts := map[string]int64{}
	for series, value := range last.metrics {
		if match := closesSeries.FindStringSubmatch(series); match != nil && value > first.metrics[series] {
			counts[match[1]] += int64(value - first.metrics[series])
		}
	}
	return counts
}
