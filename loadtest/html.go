package loadtest

import (
	"cmp"
	_ "embed"
	"html/template"
	"io"
	"maps"
	"slices"

	"github.com/lamina-mmo/lamina/loadtest/internal/chart"
)

// maxLines is how many operations one chart shows. The page has a colour for each.
const maxLines = 10

//go:embed report.html
var reportPage string

// WriteHTML writes the report as one page that needs no script and no other file.
func (r *Report) WriteHTML(w io.Writer) error {
	page, err := template.New("report").Funcs(template.FuncMap{
		"megabytes": func(bytes int64) float64 { return float64(bytes) / 1e6 },
		"colour":    func(line int) int { return line % maxLines },
	}).Parse(reportPage)
	if err != nil {
		return err
	}
	return page.Execute(w, struct {
		*Report
		Failed []string
		Notes  string
		Charts []*chart.Chart
	}{r, r.failed(), r.trialSummary(), r.charts()})
}

func (r *Report) charts() []*chart.Chart {
	var (
		latency    = &chart.Chart{Title: "Latency of all requests", Unit: "ms"}
		throughput = &chart.Chart{Title: "Throughput", Unit: "per second"}
		failures   = &chart.Chart{Title: "Errors", Unit: "in each step"}
		playing    = &chart.Chart{Title: "Robots that play"}
		memory     = &chart.Chart{Title: "Memory", Unit: "RSS, MB"}
		cpu        = &chart.Chart{Title: "CPU", Unit: "% of one core"}
	)
	for _, m := range r.Members {
		for _, reading := range m.Series {
			memory.Add(m.Admin, reading.Seconds, float64(reading.RSSBytes)/1e6)
			cpu.Add(m.Admin, reading.Seconds, reading.CPUPercent)
		}
	}
	var end float64
	for _, p := range r.Series {
		if p.Answers.Count > 0 {
			latency.Add("p50", p.Seconds, p.Answers.P50)
			latency.Add("p99", p.Seconds, p.Answers.P99)
			latency.Add("max", p.Seconds, p.Answers.Max)
			latency.Add("the robots' send lag, p99", p.Seconds, p.SendLag.P99)
		}
		width := max(p.Seconds-end, 0.001)
		throughput.Add("answers", p.Seconds, float64(p.Answers.Count)/width)
		throughput.Add("expected pushes", p.Seconds, float64(p.Pushes)/width)
		failures.Add("errors", p.Seconds, float64(p.Errors))
		playing.Add("robots", p.Seconds, float64(p.Playing))
		cpu.Add("the robots", p.Seconds, p.CPUPercent)
		end = p.Seconds
	}
	charts := []*chart.Chart{
		latency, throughput, r.chartOf("Latency by request", r.Operations), r.chartOf("Latency by push", r.Pushes),
		memory, cpu, failures, playing,
	}
	for _, c := range charts {
		c.Seconds = max(c.Seconds, end)
	}
	return slices.DeleteFunc(charts, func(c *chart.Chart) bool { return len(c.Lines) == 0 })
}

// chartOf draws the most frequent of the operations.
func (r *Report) chartOf(title string, operations map[string]Operation) *chart.Chart {
	names := slices.SortedFunc(maps.Keys(operations), func(a, b string) int {
		return cmp.Or(cmp.Compare(operations[b].Count, operations[a].Count), cmp.Compare(a, b))
	})
	c := &chart.Chart{Title: title, Unit: "p99, ms"}
	for _, name := range names[:min(len(names), maxLines)] {
		for _, p := range r.Series {
			if window, ok := p.Operations[name]; ok {
				c.Add(name, p.Seconds, window.P99)
			}
		}
	}
	return c
}
