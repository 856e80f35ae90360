package loadtest

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A Threshold is how one of [Options.Thresholds] came out.
type Threshold struct {
	Rule     string `json:"rule"`
	Measured string `json:"measured"` // with its unit, or why there is no figure
	Met      bool   `json:"met"`
}

// A rule is a parsed threshold.
type rule struct {
	text, comparison string
	limit            float64
	metric
}

// A metric is a figure of the report. Where each node has one, all must meet the rule.
type metric struct {
	unit unit
	read func(*Report) ([]float64, error)
}

// A unit is how a metric is shown. Its suffixes are how a limit may be written.
type unit struct {
	name, example string
	suffixes      map[string]float64
}

var (
	milliseconds = unit{" ms", "50ms", map[string]float64{"us": 1e-3, "ms": 1, "s": 1e3, "m": float64(time.Minute.Milliseconds())}}
	megabytes    = unit{" MB", "250MB", map[string]float64{"MB": 1, "GB": 1e3, "MiB": 1 << 20 / 1e6, "GiB": 1 << 30 / 1e6}}
	percent      = unit{"%", "80%", map[string]float64{"%": 1}}
	perSecond    = unit{"/s", "9000/s", map[string]float64{"/s": 1, "": 1}}

	ruleForm = regexp.MustCompile(`^\s*([^<>\s]+)\s*([<>]=?)\s*(\d+(?:\.\d+)?)\s*(\S*)\s*$`)

	percentiles = map[string]func(Latency) float64{
		"p50":  func(l Latency) float64 { return l.P50 },
		"p90":  func(l Latency) float64 { return l.P90 },
		"p99":  func(l Latency) float64 { return l.P99 },
		"p999": func(l Latency) float64 { return l.P999 },
		"max":  func(l Latency) float64 { return l.Max },
	}
)

func (o Options) parseRules() ([]rule, error) {
	var rules []rule
	for _, text := range o.Thresholds {
		parsed, err := o.parseRule(text)
		if err != nil {
			return nil, fmt.Errorf("the threshold %q: %w", text, err)
		}
		rules = append(rules, parsed)
	}
	return rules, nil
}

func (o Options) parseRule(text string) (rule, error) {
	parts := ruleForm.FindStringSubmatch(text)
	if parts == nil {
		return rule{}, errors.New("write a metric, one of < <= > >=, and a limit, such as 'p99<50ms', in quotes for the shell")
	}
	m, err := o.findMetric(parts[1])
	if err != nil {
		return rule{}, err
	}
	number, err := strconv.ParseFloat(parts[3], 64)
	scale, known := m.unit.suffixes[parts[4]]
	if err != nil || !known {
		return rule{}, fmt.Errorf("%s needs a limit such as %s", parts[1], m.unit.example)
	}
	return rule{strings.TrimSpace(text), parts[2], number * scale, m}, nil
}

func (o Options) findMetric(name string) (metric, error) {
	switch name {
	case "rate":
		return metric{perSecond, answerRate}, nil
	case "login":
		return metric{milliseconds, func(r *Report) ([]float64, error) { return []float64{1000 * r.LoginSeconds}, nil }}, nil
	case "rss":
		return o.nodeMetric(megabytes, func(m Member) float64 { return float64(m.PeakRSSBytes) / 1e6 })
	case "cpu":
		return o.nodeMetric(percent, func(m Member) float64 { return m.CPUPercent })
	}
	dot := strings.LastIndex(name, ".")
	operation, pick := name[:max(dot, 0)], percentiles[name[dot+1:]]
	known := o.Scenario.Operations
	switch {
	case pick == nil || dot == 0:
		return metric{}, fmt.Errorf("unknown metric %q: choose from p50, p90, p99, p999 and max, alone or after an operation or send_lag and a dot; rate, login, rss and cpu", name)
	case operation != "" && operation != sendLag && known != nil && !slices.Contains(known, operation):
		return metric{}, fmt.Errorf("the scenario %s has no operation %q: choose from %s", o.Scenario.Name, operation, strings.Join(known, ", "))
	}
	return metric{milliseconds, func(r *Report) ([]float64, error) {
		if latency := r.latencyOf(operation); latency != (Latency{}) {
			return []float64{pick(latency)}, nil
		}
		return nil, errors.New("nothing was measured")
	}}, nil
}

const sendLag = "send_lag"

func (r *Report) latencyOf(operation string) Latency {
	switch operation {
	case "":
		return r.Latency
	case sendLag:
		return r.SendLag
	}
	if o, ok := r.Operations[operation]; ok {
		return o.Latency
	}
	return r.Pushes[operation].Latency
}

func answerRate(r *Report) ([]float64, error) {
	if r.Seconds == 0 {
		return nil, errors.New("nobody played")
	}
	var answers int64
	for _, o := range r.Operations {
		answers += o.Count - o.Lost
	}
	return []float64{float64(answers) / r.Seconds}, nil
}

func (o Options) nodeMetric(u unit, pick func(Member) float64) (metric, error) {
	if len(o.Admins) == 0 {
		return metric{}, errors.New("it needs the admin address of a node (--admin)")
	}
	return metric{u, func(r *Report) (values []float64, err error) {
		for _, m := range r.Members {
			if m.Error != "" {
				return nil, fmt.Errorf("no figures of %s", m.Admin)
			}
			values = append(values, pick(m))
		}
		if values == nil {
			return nil, errors.New("nobody played")
		}
		return values, nil
	}}, nil
}

// judge fails a rule that has no figure, as nothing shows that it holds.
func (u rule) judge(r *Report) Threshold {
	values, err := u.read(r)
	if err != nil {
		return Threshold{Rule: u.text, Measured: err.Error()}
	}
	worst := slices.Max(values)
	met := worst < u.limit
	if strings.HasPrefix(u.comparison, ">") {
		worst = slices.Min(values)
		met = worst > u.limit
	}
	met = met || worst == u.limit && strings.HasSuffix(u.comparison, "=")
	return Threshold{Rule: u.text, Measured: fmt.Sprintf("%.1f%s", worst, u.unit.name), Met: met}
}
