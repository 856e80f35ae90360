package loadtest

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"time"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

// maxMetricsBytes bounds what is read of one /metrics page.
const maxMetricsBytes = 16 << 20

const closesMetric = "lamina_network_closes_total"

// A sample is one reading of a member's /metrics.
type sample struct {
	admin                    string
	at                       time.Time
	cpuSeconds, rss, peakRSS float64
	closes                   map[string]int64 // connections, by reason
	families                 map[string]*dto.MetricFamily
	err                      error
}

// sample reads every member, also after an interrupt.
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
	if err := s.read(ctx, r.AdminToken); err != nil {
		s.err = fmt.Errorf("reading the metrics of %s: %w", admin, err)
	}
	return s
}

func (s *sample) read(ctx context.Context, token string) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+s.admin+"/metrics", nil)
	if err != nil {
		return err
	}
	if token != "" {
		req.Header.Set("Authorization", "Bearer "+token)
	}
	// Like the robots' own connections, this one ignores any HTTP proxy.
	res, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(req)
	if err != nil {
		return err
	}
	defer func() { _ = res.Body.Close() }()
	if res.StatusCode == http.StatusUnauthorized {
		return fmt.Errorf("the answer was %s: give the member's admin.token (--admin-token)", res.Status)
	}
	if res.StatusCode != http.StatusOK {
		return fmt.Errorf("the answer was %s", res.Status)
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(io.LimitReader(res.Body, maxMetricsBytes))
	if err != nil {
		return err
	}
	for name, value := range map[string]*float64{
		"process_cpu_seconds_total":         &s.cpuSeconds,
		"process_resident_memory_bytes":     &s.rss,
		"lamina_peak_resident_memory_bytes": &s.peakRSS,
	} {
		metrics := families[name].GetMetric()
		if len(metrics) == 0 {
			return fmt.Errorf("%s is missing", name)
		}
		*value = cmp.Or(metrics[0].GetCounter().GetValue(), metrics[0].GetGauge().GetValue())
	}
	s.families, s.closes = families, make(map[string]int64)
	for _, metric := range families[closesMetric].GetMetric() {
		for _, label := range metric.GetLabel() {
			if label.GetName() == "reason" {
				s.closes[label.GetValue()] += int64(metric.GetCounter().GetValue())
			}
		}
	}
	return nil
}

func usage(before, after []sample) []Member {
	var members []Member
	for i, last := range after {
		first, member := before[i], Member{Admin: last.admin}
		if err := cmp.Or(first.err, last.err); err != nil {
			member.Error = err.Error()
		} else if last.cpuSeconds < first.cpuSeconds {
			member.Error = "it restarted during play"
		} else {
			member.PeakRSSBytes, member.RSSBytes = int64(last.peakRSS), int64(last.rss)
			member.CPUPercent = 100 * (last.cpuSeconds - first.cpuSeconds) / last.at.Sub(first.at).Seconds()
			member.Closes = increases(first.closes, last.closes)
		}
		members = append(members, member)
	}
	return members
}

func increases(before, after map[string]int64) map[string]int64 {
	grown := make(map[string]int64)
	for key, n := range after {
		if n > before[key] {
			grown[key] = n - before[key]
		}
	}
	return grown
}
