package loadtest

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"
	"time"
)

// A Report is the outcome of a run. It marshals to the load test's JSON.
type Report struct {
	Scenario     string  `json:"scenario"`
	Robots       int     `json:"robots"`
	Connected    int     `json:"connected"`     // robots that logged in
	LoginSeconds float64 `json:"login_seconds"` // for all of them
	Seconds      float64 `json:"seconds"`       // of play
	Interrupted  bool    `json:"interrupted"`

	Began           time.Time `json:"began"`
	Addrs           []string  `json:"addrs"`
	IntervalSeconds float64   `json:"interval_seconds"` // between one robot's turns
	Stages          []string  `json:"stages,omitempty"` // each as TIME:ROBOTS

	Requests   int64 `json:"requests"`   // made during play
	Errors     int64 `json:"errors"`     // refusals, and wrong or repeated answers and pushes
	Lost       int64 `json:"lost"`       // answers and pushes that never came
	Reconnects int   `json:"reconnects"` // after a drop
	Moves      int   `json:"moves"`      // redirects followed in play
	// OtherWorld counts deliveries of world chat that no robot of this run sent.
	// They are load on the servers, and are not checked.
	OtherWorld int64 `json:"other_world"`

	// Latency runs from when a request was due until its answer.
	Latency Latency `json:"latency_ms"`
	// SendLag is how late turns began: the robots' own part of Latency.
	SendLag Latency `json:"send_lag_ms"`

	Operations map[string]Operation `json:"operations"`
	Pushes     map[string]Operation `json:"pushes"`
	Failures   []Failure            `json:"failures"` // the most frequent first
	Members    []Member             `json:"members,omitempty"`
	Thresholds []Threshold          `json:"thresholds,omitempty"`
	Generator  Generator            `json:"generator"`
	Series     []Point              `json:"series"`

	// Figures are what the scenario's Audit has returned.
	Figures map[string]float64 `json:"figures,omitempty"`
	// Each is set by the scenario of its name.
	Hostile *HostileReport `json:"hostile,omitempty"`
	Storm   *StormReport   `json:"storm,omitempty"`
	Drill   *DrillReport   `json:"drill,omitempty"`
	World   *WorldReport   `json:"world,omitempty"`
}

// Latency holds percentiles, in milliseconds.
type Latency struct {
	P50  float64 `json:"p50"`
	P90  float64 `json:"p90"`
	P99  float64 `json:"p99"`
	P999 float64 `json:"p999"`
	Max  float64 `json:"max"`
}

// An Operation is the totals for one kind of request, or of expected push.
type Operation struct {
	Count   int64   `json:"count"`
	Errors  int64   `json:"errors"`
	Lost    int64   `json:"lost"`
	Latency Latency `json:"latency_ms"`
	// Refused counts the answers whose check returned [ErrExpected].
	Refused int64 `json:"refused,omitempty"`
}

// A Failure is all the errors that have one operation and one code.
type Failure struct {
	Operation string `json:"operation"`
	Code      string `json:"code"`
	Count     int64  `json:"count"`
	Example   string `json:"example"` // the first
}

// A Member is what one process of the cluster used.
type Member struct {
	Admin        string  `json:"admin"`
	PeakRSSBytes int64   `json:"peak_rss_bytes"`  // since it started
	RSSBytes     int64   `json:"rss_bytes"`       // at the end of play
	CPUPercent   float64 `json:"cpu_percent"`     // of one core, during play
	Error        string  `json:"error,omitempty"` // why there are no figures

	// Closes counts the connections that ended during play, by the node's reason.
	Closes map[string]int64 `json:"closes,omitempty"`
	// Series leaves out the moments at which the node did not answer.
	Series []Reading `json:"series,omitempty"`
}

// Err says which checks failed, or returns nil if none did.
func (r *Report) Err() error {
	if failed := r.failed(); failed != nil {
		return errors.New("the load test failed: " + strings.Join(failed, ", "))
	}
	return nil
}

func (r *Report) failed() (failed []string) {
	if r.Interrupted {
		failed = append(failed, "the run was interrupted")
	}
	if r.Connected < r.Robots {
		failed = append(failed, fmt.Sprintf("only %d of %d robots logged in", r.Connected, r.Robots))
	}
	if r.Errors > 0 {
		failed = append(failed, fmt.Sprintf("errors: %d", r.Errors))
	}
	if r.Lost > 0 {
		failed = append(failed, fmt.Sprintf("lost: %d", r.Lost))
	}
	if r.Hostile != nil {
		failed = append(failed, r.Hostile.failed()...)
	}
	if r.Storm != nil {
		failed = append(failed, r.Storm.failed(r.Connected)...)
	}
	if r.Drill != nil {
		failed = append(failed, r.Drill.failed()...)
	}
	for _, t := range r.Thresholds {
		if !t.Met {
			failed = append(failed, fmt.Sprintf("%s was missed (%s)", t.Rule, t.Measured))
		}
	}
	return failed
}

// Summary returns the report as text for people.
func (r *Report) Summary() string {
	var text strings.Builder
	fmt.Fprintf(&text, "%d of %d robots logged in within %.1f s, and played %q for %.1f s.\n\n",
		r.Connected, r.Robots, r.LoginSeconds, r.Scenario, r.Seconds)

	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', tabwriter.AlignRight)
	row := func(name string, o Operation) {
		_, _ = fmt.Fprintf(table, "%s\t%d\t%d\t%d\t%.1f\t%.1f\t%.1f\t\n", name, o.Count, o.Errors, o.Lost, o.Latency.P50, o.Latency.P99, o.Latency.Max)
	}
	_, _ = fmt.Fprintln(table, "\tcount\terrors\tlost\tp50 ms\tp99 ms\tmax ms\t")
	for _, group := range []map[string]Operation{r.Operations, r.Pushes} {
		for _, name := range slices.Sorted(maps.Keys(group)) {
			row(name, group[name])
		}
	}
	_ = table.Flush() // a strings.Builder does not fail
	for _, name := range slices.Sorted(maps.Keys(r.Operations)) {
		if n := r.Operations[name].Refused; n > 0 {
			fmt.Fprintf(&text, "%s: %d were refused as expected.\n", name, n)
		}
	}

	fmt.Fprintf(&text, "\n%d requests, %d errors, %d lost, %d reconnects, %d moves.\n", r.Requests, r.Errors, r.Lost, r.Reconnects, r.Moves)
	if r.OtherWorld > 0 {
		fmt.Fprintf(&text, "The robots also got %d deliveries of world chat from outside this process, which were not checked.\n", r.OtherWorld)
	}
	if r.Latency != (Latency{}) { // a scenario may time pushes only
		fmt.Fprintf(&text, "Latency: p50 %.1f ms, p99 %.1f ms, max %.1f ms. ", r.Latency.P50, r.Latency.P99, r.Latency.Max)
	}
	fmt.Fprintf(&text, "The robots themselves sent %.1f ms late at p99.\n", r.SendLag.P99)
	fmt.Fprintf(&text, "The robots: CPU %.1f%% of one core, %d garbage collections.\n", r.Generator.CPUPercent, r.Generator.Collections)
	for _, m := range r.Members {
		if m.Error != "" {
			fmt.Fprintf(&text, "%s: no figures: %s\n", m.Admin, m.Error)
			continue
		}
		fmt.Fprintf(&text, "%s: peak RSS %.1f MB, CPU %.1f%% of one core.\n", m.Admin, float64(m.PeakRSSBytes)/1e6, m.CPUPercent)
		if len(m.Closes) > 0 {
			fmt.Fprintf(&text, "%s: closes: %s.\n", m.Admin, listCounts(m.Closes))
		}
	}
	text.WriteString(r.trialSummary())
	for _, f := range r.Failures {
		fmt.Fprintf(&text, "%d x %s in %s, first: %s\n", f.Count, f.Code, f.Operation, f.Example)
	}
	for _, t := range r.Thresholds {
		outcome := "met"
		if !t.Met {
			outcome = "MISSED"
		}
		fmt.Fprintf(&text, "Threshold %s: %s, %s.\n", t.Rule, t.Measured, outcome)
	}
	if signs := r.Generator.Bottleneck; len(signs) > 0 {
		fmt.Fprintf(&text, "The robots, not the servers, were the bottleneck: %s.\n", strings.Join(signs, "; "))
	}
	return text.String()
}

func (r *Report) trialSummary() string {
	var text strings.Builder
	text.WriteString(r.World.summary())
	for _, name := range slices.Sorted(maps.Keys(r.Figures)) {
		fmt.Fprintf(&text, "%s: %.6g\n", name, r.Figures[name])
	}
	if r.Hostile != nil {
		text.WriteString(r.Hostile.summary())
	}
	if r.Storm != nil {
		text.WriteString(r.Storm.summary())
	}
	if r.Drill != nil {
		text.WriteString(r.Drill.summary())
	}
	return text.String()
}

func listCounts(counts map[string]int64) string {
	var items []string
	for _, key := range slices.Sorted(maps.Keys(counts)) {
		items = append(items, fmt.Sprintf("%d %s", counts[key], key))
	}
	return cmp.Or(strings.Join(items, ", "), "none")
}
