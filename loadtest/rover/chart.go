package rover

import (
	"math"
	"math/rand/v2"
	"sync"

	"github.com/lamina-mmo/lamina/internal/replica/terrain"
	"github.com/lamina-mmo/lamina/packets/pb"
)

// berth is how wide of a wall's corner a route passes.
const berth = 1

// A Point is a place in a zone.
type Point struct{ X, Y float64 }

// Distance returns how far q is.
func (p Point) Distance(q Point) float64 { return math.Hypot(q.X-p.X, q.Y-p.Y) }

// An Atlas holds the charts that rovers share. Any goroutine may use it.
type Atlas struct {
	mu     sync.Mutex
	charts map[string]*chart
}

// Anywhere returns a random place off the walls, if a rover has been in the zone.
func (a *Atlas) Anywhere(zone string) (_ Point, known bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	c := a.charts[zone]
	if c == nil {
		return Point{}, false
	}
	return c.anywhere(), true
}

func (a *Atlas) chart(zone *pb.GSCL_ZONE_NOT) *chart {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.charts == nil {
		a.charts = map[string]*chart{}
	}
	if a.charts[zone.Zone] == nil {
		a.charts[zone.Zone] = newChart(zone)
	}
	return a.charts[zone.Zone]
}

// A chart knows the ways around one zone's walls, which lead from corner to corner.
type chart struct {
	ground  terrain.Ground
	step    float64 // of positions
	corners []Point
	lengths [][]float64 // of the shortest way between two corners
}

func newChart(zone *pb.GSCL_ZONE_NOT) *chart {
	c := &chart{ground: terrain.Of(zone), step: zone.Precision}
	for _, w := range zone.Walls {
		left, top, right, bottom := w.X-berth, w.Y-berth, w.X+w.Width+berth, w.Y+w.Height+berth
		for _, p := range []Point{{left, top}, {right, top}, {left, bottom}, {right, bottom}} {
			if c.clear(p, p) && len(c.corners) < maxCorners {
				c.corners = append(c.corners, p)
			}
		}
	}
	for _, p := range c.corners {
		c.lengths = append(c.lengths, c.straightTo(p))
	}
	for via, onward := range c.lengths { // Floyd and Warshall
		for _, row := range c.lengths {
			for to := range row {
				row[to] = min(row[to], row[via]+onward[to])
			}
		}
	}
	return c
}

// maxCorners bounds the time to make a chart. Rovers blunder along any further walls.
const maxCorners = 256

func (c *chart) clear(p, q Point) bool { return c.ground.Clear(p.X, p.Y, q.X, q.Y) }

// straightTo returns each corner's distance from p, or infinity if a wall is between.
func (c *chart) straightTo(p Point) []float64 {
	lengths := make([]float64, len(c.corners))
	for i, corner := range c.corners {
		if lengths[i] = math.Inf(1); c.clear(p, corner) {
			lengths[i] = p.Distance(corner)
		}
	}
	return lengths
}

// next returns where to walk straight to, on the shortest way to goal. It passes
// over corners that are within reach already.
func (c *chart) next(from, goal Point, reach float64) Point {
	if c.clear(from, goal) {
		return goal
	}
	best, shortest, lasts := goal, math.Inf(1), c.straightTo(goal)
	for i, first := range c.straightTo(from) {
		for j, last := range lasts {
			if length := first + c.lengths[i][j] + last; first > reach && length < shortest {
				best, shortest = c.corners[i], length
			}
		}
	}
	return best
}

func (c *chart) anywhere() Point {
	w, h := c.ground.Width, c.ground.Height
	return c.around(Point{w / 2, h / 2}, max(w, h)/2)
}

// around returns a random place off the walls within radius along each axis, or
// p if it finds none.
func (c *chart) around(p Point, radius float64) Point {
	// On a step, or the server might round it into a wall.
	near := func(v float64) float64 { return math.Round((v+radius*(2*rand.Float64()-1))/c.step) * c.step }
	for range 100 {
		if q := (Point{near(p.X), near(p.Y)}); c.clear(q, q) {
			return q
		}
	}
	return p
}
