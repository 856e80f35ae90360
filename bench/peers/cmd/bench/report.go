//go:build linux

package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
)

// The keys of the rows that other tools read, or that the chart shows.
const (
	singleKey    = "cpu_us_per_request"
	pipelinedKey = "cpu_us_per_pipelined_request"
	memoryKey    = "bytes_per_player"
)

// A row is one figure of each contender, and Lamina's target for it.
type row struct {
	Key      string            `json:"key"`
	Title    string            `json:"title"`
	Unit     string            `json:"unit"`
	Values   map[string]spread `json:"values"`
	Baseline string            `json:"baseline,omitempty"`
	Ratios   map[string]spread `json:"ratios,omitempty"`
	// Details are further figures, and Series some over time.
	Details map[string]float64   `json:"details,omitempty"`
	Series  map[string][]float64 `json:"series,omitempty"`
	Target  string               `json:"target"`
	Met     bool                 `json:"met"`
}

func newRow(key, title, unit, baseline string) *row {
	return &row{
		Key: key, Title: title, Unit: unit, Baseline: baseline,
		Values: map[string]spread{}, Ratios: map[string]spread{}, Details: map[string]float64{},
	}
}

// add takes in the figures of contenders that ran together. The baseline keeps the
// value that it had in the first such group, which is Lamina's.
func (r *row) add(figures map[string][]float64) {
	for name, own := range figures {
		if _, known := r.Values[name]; !known {
			r.Values[name] = spreadOf(own...)
		}
		if r.Baseline != "" && name != r.Baseline {
			r.Ratios[name] = spreadOf(ratios(own, figures[r.Baseline])...)
		}
	}
}

// noteBusy keeps refusals in sight, as the figures count only what was served.
func (r *row) noteBusy(m match) {
	for name := range m {
		if total := m.total(name); total.Busy > 0 {
			r.Details[name+" BUSY share"] = float64(total.Busy) / float64(total.Busy+total.Served)
		}
	}
}

// names returns the contenders, from the least figure to the most.
func (r *row) names() []string {
	names := slices.Sorted(maps.Keys(r.Values))
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(r.Values[a].Median, r.Values[b].Median) })
	return names
}

func (r *row) verdict() string {
	if r.Met {
		return "met   "
	}
	return "MISSED"
}

// number writes three digits, or all that stand before the point.
func number(x float64) string {
	decimals := 0
	if size := math.Abs(x); size > 0 {
		decimals = min(max(2-int(math.Floor(math.Log10(size))), 0), 4)
	}
	return strconv.FormatFloat(x, 'f', decimals, 64)
}

func (s spread) String() string {
	if s.Min == s.Max {
		return number(s.Median)
	}
	return fmt.Sprintf("%s (%s to %s)", number(s.Median), number(s.Min), number(s.Max))
}

type report struct{ rows []*row }

// judge completes a row, and prints it.
func (p *report) judge(r *row, met bool, target string) {
	r.Met, r.Target = met, target
	p.rows = append(p.rows, r)
	fmt.Printf("\n%s, in %s\n", r.Title, r.Unit)
	for _, name := range r.names() {
		line := fmt.Sprintf("  %-10s %-28v", name, r.Values[name])
		if ratio, ok := r.Ratios[name]; ok {
			line += fmt.Sprintf(" %v times %s", ratio, r.Baseline)
		}
		fmt.Println(strings.TrimRight(line, " "))
	}
	for _, name := range slices.Sorted(maps.Keys(r.Details)) {
		fmt.Printf("  %s: %s\n", name, number(r.Details[name]))
	}
	for _, name := range slices.Sorted(maps.Keys(r.Series)) {
		fmt.Printf("  %s:", name)
		for _, x := range r.Series[name] {
			fmt.Print(" ", number(x))
		}
		fmt.Println()
	}
	fmt.Printf("  %s %s\n", r.verdict(), r.Target)
}

func (p *report) printVerdicts() {
	fmt.Println()
	for _, r := range p.rows {
		fmt.Printf("%s %s: %s\n", r.verdict(), r.Title, r.Target)
	}
}

// writeJSON puts each row's medians under its key, and the whole rows under "rows".
func (p *report) writeJSON(path string) error {
	all := map[string]any{"rows": p.rows}
	for _, r := range p.rows {
		medians := map[string]float64{}
		for name, value := range r.Values {
			medians[name] = value.Median
		}
		all[r.Key] = medians
	}
	text, err := json.MarshalIndent(all, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(path, append(text, '\n'), 0o644)
}
