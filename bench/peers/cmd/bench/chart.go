//go:build linux

package main

import (
	"errors"
	"fmt"
	"html"
	"os"
	"slices"
	"strings"
)

// The chart is a panel of bars for each row, each to its own scale. Sizes are pixels.
const (
	chartWidth = 720
	margin     = 20
	barsLeft   = 200
	barsWidth  = 360
	barHeight  = 16
	lineHeight = 24
)

var longNames = map[string]string{lamina: "Lamina", gnet: "bare gnet", "net": "goroutine per connection", pitaya: "Pitaya 2.0.1"}

func (p *report) writeChart(path string) error {
	var body strings.Builder
	y := margin
	for _, r := range p.rows {
		if slices.Contains([]string{singleKey, pipelinedKey, memoryKey}, r.Key) {
			y = drawPanel(&body, r, y) + margin
		}
	}
	if body.Len() == 0 {
		return errors.New("--chart needs the row cpu or pipelined")
	}
	return os.WriteFile(path, fmt.Appendf(nil,
		`<svg xmlns="http://www.w3.org/2000/svg" width="%[1]d" height="%[2]d" viewBox="0 0 %[1]d %[2]d" role="img" font-family="sans-serif" font-size="13" fill="#1f2328">
<title>Server CPU and memory of Lamina and its peers</title>
<rect width="100%%" height="100%%" rx="6" fill="#fff"/>
%[3]s<text x="%[4]d" y="%[5]d" font-size="12" fill="#59636e">Less is better. Bars are medians, lines run from the least to the most, and ratios are medians of paired laps.</text>
</svg>
`, chartWidth, y+lineHeight, body.String(), margin, y+4), 0o644)
}

// drawPanel returns where the panel ends.
func drawPanel(svg *strings.Builder, r *row, y int) int {
	fmt.Fprintf(svg, `<text x="%d" y="%d" font-size="14" font-weight="bold">%s (%s)</text>`+"\n",
		margin, y+12, html.EscapeString(r.Title), r.Unit)
	most := 0.0
	for _, value := range r.Values {
		most = max(most, value.Max)
	}
	width := func(value float64) float64 { return max(value/most*barsWidth, 1) }
	for _, name := range r.names() {
		y += lineHeight
		value, colour, weight := r.Values[name], "#afb8c1", "normal"
		if name == lamina {
			colour, weight = "#2f81f7", "bold"
		}
		label := number(value.Median)
		if ratio, ok := r.Ratios[name]; ok {
			label += fmt.Sprintf(" (%s × %s)", number(ratio.Median), r.Baseline)
		}
		fmt.Fprintf(svg, `<g transform="translate(%d %d)" font-weight="%s">`, barsLeft, y, weight)
		fmt.Fprintf(svg, `<text x="-10" y="13" text-anchor="end">%s</text>`, longNames[name])
		fmt.Fprintf(svg, `<rect width="%.1f" height="%d" fill="%s"/>`, width(value.Median), barHeight, colour)
		fmt.Fprintf(svg, `<path d="M%.1f %dH%.1f" stroke="#1f2328"/>`, width(value.Min), barHeight/2, width(value.Max))
		fmt.Fprintf(svg, `<text x="%.1f" y="13">%s</text></g>`+"\n", width(value.Max)+8, label)
	}
	return y + barHeight
}
