// Package chart lays out lines over time, for a template to draw as SVG. It
// holds no state.
package chart

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// The plot's edges, within a picture of 560 by 200.
const left, right, top, bottom = 48.0, 544.0, 10.0, 178.0

// A Chart is some lines that share their axes, which both start at 0.
type Chart struct {
	Title, Unit string
	Seconds     float64 // where the time axis ends
	Lines       []*Line
}

// A Line is one named series.
type Line struct {
	Name   string
	points [][2]float64
}

// A Tick is a label, and its position along an axis.
type Tick struct {
	At    float64
	Label string
}

// Add extends the line of this name, or begins it.
func (c *Chart) Add(name string, seconds, value float64) {
	c.Seconds = max(c.Seconds, seconds)
	for _, line := range c.Lines {
		if line.Name == name {
			line.points = append(line.points, [2]float64{seconds, value})
			return
		}
	}
	c.Lines = append(c.Lines, &Line{name, [][2]float64{{seconds, value}}})
}

// Path returns a line as SVG path data. A line of one point is a dot.
func (c *Chart) Path(line *Line) string {
	var path strings.Builder
	_, ceiling := c.scale()
	command := "M"
	for _, p := range line.points {
		fmt.Fprintf(&path, "%s%.1f %.1f", command, c.x(p[0]), y(p[1]/ceiling))
		command = "L"
	}
	return path.String() + "h0"
}

// ValueTicks returns the labels of the vertical axis.
func (c *Chart) ValueTicks() (ticks []Tick) {
	step, ceiling := c.scale()
	for value := 0.0; value < ceiling+step/2; value += step {
		ticks = append(ticks, Tick{math.Round(y(value / ceiling)), label(value)})
	}
	return ticks
}

// TimeTicks returns the labels of the horizontal axis.
func (c *Chart) TimeTicks() (ticks []Tick) {
	unit, name := 1.0, " s"
	if c.Seconds > 600 {
		unit, name = 60, " min"
	}
	step := roundStep(max(c.Seconds, 0.1) / unit / 8)
	for value := 0.0; value*unit <= c.Seconds; value += step {
		ticks = append(ticks, Tick{math.Round(c.x(value * unit)), label(value) + name})
	}
	return ticks
}

func (c *Chart) x(seconds float64) float64 { return left + (right-left)*seconds/max(c.Seconds, 0.1) }

func y(share float64) float64 { return bottom - (bottom-top)*share }

func (c *Chart) scale() (step, ceiling float64) {
	highest := 1.0
	for _, line := range c.Lines {
		for _, p := range line.points {
			highest = max(highest, p[1])
		}
	}
	step = max(roundStep(highest/5), 1)
	return step, step * math.Ceil(highest/step)
}

// roundStep rounds up to 1, 2 or 5 times a power of ten.
func roundStep(least float64) float64 {
	power := math.Pow(10, math.Floor(math.Log10(least)))
	for _, factor := range []float64{1, 2, 5} {
		if factor*power >= least {
			return factor * power
		}
	}
	return 10 * power
}

func label(value float64) string {
	if value >= 10_000 {
		return label(value/1000) + "k"
	}
	return strconv.FormatFloat(value, 'g', 6, 64)
}
