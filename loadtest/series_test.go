package loadtest_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/lamina-mmo/lamina/loadtest"
)

func TestStagesSetTheLoadAndTheSeriesAddsUp(t *testing.T) {
	options := hurried(10, time.Second, cluster.Addrs()...)
	options.Stages = []loadtest.Stage{
		{Robots: 2}, {Duration: 400 * time.Millisecond, Robots: 2},
		{Robots: 10}, {Duration: 400 * time.Millisecond, Robots: 10}, {Robots: 0},
	}
	report := run(t, options)
	var answers, pings int64
	for _, point := range report.Series {
		answers, pings = answers+point.Answers.Count, pings+point.Operations["ping"].Count
	}
	// 20 turns each of 2 and of 10 robots, and one world message.
	if report.Err() != nil || report.Requests != 241 || answers != 241 || pings != report.Operations["ping"].Count {
		t.Errorf("the series has %d answers and %d pings of\n%s", answers, pings, report.Summary())
	}
}

func TestThresholdsDecideTheVerdictOnThePage(t *testing.T) {
	member := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer token" {
			w.WriteHeader(http.StatusUnauthorized)
		}
		_, _ = fmt.Fprint(w, "# TYPE lamina_peak_resident_memory_bytes gauge\nlamina_peak_resident_memory_bytes 2e8\n",
			"process_cpu_seconds_total 1\nprocess_resident_memory_bytes 1\n")
	}))
	defer member.Close()
	options := loadtest.Options{
		Scenario: pinging(func(int) {}), Addrs: cluster.Addrs(), Robots: 2, Duration: 300 * time.Millisecond,
		Admins:     []string{member.Listener.Addr().String()},
		Thresholds: []string{"p99<1m", "ping.max < 60s", "rate>0", "rss<=0.2GB", "rss<200MB", "p50<1us", "pong.p99<1m"},
	}
	options.Scenario.Name = "<script>"
	if _, err := loadtest.Run(t.Context(), options); err == nil || !strings.Contains(err.Error(), "admin.token") {
		t.Errorf("without the token: %v", err)
	}
	options.AdminToken = "token"
	report := run(t, options)
	for i, threshold := range report.Thresholds {
		if threshold.Met != (i < 4) {
			t.Errorf("got %+v", threshold)
		}
	}
	var page strings.Builder
	if err := report.WriteHTML(&page); err != nil || report.Err() == nil {
		t.Fatalf("%v\n%s", err, report.Summary())
	}
	for text, want := range map[string]bool{
		"Failed: &lt;script&gt;": true, "rss&lt;200MB was missed (200.0 MB)": true, "<title>ping</title>": true,
		"<script": false, "src=": false, "href=": false, "NaN": false, "Zgotmpl": false,
	} {
		if strings.Contains(page.String(), text) != want {
			t.Errorf("whether the page has %q should be %v", text, want)
		}
	}
}
