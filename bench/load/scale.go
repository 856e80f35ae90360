package main

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/lamina-mmo/lamina/loadtest"
)

const (
	maxScaleRatio = 1.3
	// standardRate is the requests a second of one robot at a pace of 1.
	standardRate = 2
)

// A size is one run of the part scale.
type size struct{ robots, servers int }

func (s *size) UnmarshalText(text []byte) error {
	robots, servers, _ := strings.Cut(string(text), "x")
	var robotsErr, serversErr error
	s.robots, robotsErr = strconv.Atoi(robots)
	s.servers, serversErr = strconv.Atoi(servers)
	if robotsErr != nil || serversErr != nil || s.servers < 1 || s.robots < s.servers {
		return fmt.Errorf("%q is not a number of robots and of servers, such as 50000x4", text)
	}
	return nil
}

func (s size) String() string { return fmt.Sprintf("%d robots on %d", s.robots, s.servers) }

// A cost is what the servers spent on one size, and how its robots fared.
type cost struct {
	size
	requests, errors, lost int64
	reconnects             int
	seconds, p99           float64
	worldSent, worldGot    int64 // deliveries, to the robots of all processes
	bytesPerPlayer         float64
	microsPerRequest       float64
}

// scale gives every server the same rate of requests at every size, because a
// busier server does more in each batch, and so spends less on a request.
func (c *command) scale(ctx context.Context) error {
	if c.ScaleRate < 1 {
		return fmt.Errorf("--scale-rate must be 1 or more, not %d", c.ScaleRate)
	}
	var (
		costs    []cost
		failures []error
	)
	for _, s := range c.ScaleSizes {
		spent, err := c.measure(ctx, s)
		if err != nil {
			failures = append(failures, fmt.Errorf("%v: %w", s, err))
		}
		if spent == nil {
			break
		}
		costs = append(costs, *spent)
	}
	fmt.Printf("## Scale, at %d requests a second for each server\n\n", c.ScaleRate)
	fmt.Println("| robots | servers | requests/s | errors | lost | p99, ms | KB per player | ratio | CPU per request, µs | ratio |")
	fmt.Println("|---:|---:|---:|---:|---:|---:|---:|---:|---:|---:|")
	for _, s := range costs {
		fmt.Printf("| %d | %d | %.0f | %d | %d | %.1f | %.2f | %.2f | %.1f | %.2f |\n", s.robots, s.servers, float64(s.requests)/s.seconds, s.errors, s.lost, s.p99,
			s.bytesPerPlayer/1e3, s.bytesPerPlayer/costs[0].bytesPerPlayer, s.microsPerRequest, s.microsPerRequest/costs[0].microsPerRequest)
	}
	fmt.Println()
	return errors.Join(append(failures, judge(scaleTargets(costs)...))...)
}

func scaleTargets(costs []cost) (all []target) {
	for i, s := range costs {
		all = append(all,
			target{s.errors+s.lost == 0 && s.reconnects == 0, fmt.Sprintf("%v: no errors (%d), nothing lost (%d), no reconnects (%d)", s, s.errors, s.lost, s.reconnects)},
			target{s.worldGot == s.worldSent, fmt.Sprintf("%v: world chat reached the robots of every process (%d of %d)", s, s.worldGot, s.worldSent)},
		)
		within := func(what string, ratio float64) target {
			return target{ratio > 0 && ratio <= maxScaleRatio, fmt.Sprintf("%v: %s within %v times that of %v (%.2f)", s, what, maxScaleRatio, costs[0], ratio)}
		}
		if i > 0 {
			all = append(all,
				within("memory per player", s.bytesPerPlayer/costs[0].bytesPerPlayer),
				within("CPU per request", s.microsPerRequest/costs[0].microsPerRequest),
			)
		}
	}
	return all
}

// measure plays one size on a new cluster. A cost may come with an error.
func (c *command) measure(ctx context.Context, s size) (spent *cost, err error) {
	pace := standardRate * float64(s.robots) / float64(s.servers*c.ScaleRate)
	// Whole periods of the world message give each size as many deliveries for a request.
	period := time.Duration(pace * float64(time.Second))
	duration := max(c.Duration.Round(period), period)
	fmt.Printf("## %d robots at a pace of %.4g for %v; servers: %d\n\n", s.robots, pace, duration.Round(time.Millisecond), s.servers)

	flags := []string{
		// A server with no room to spare would send robots elsewhere.
		"--set", "server.capacity=" + strconv.Itoa(s.robots/s.servers*21/20+100),
		// A client sends a heartbeat after a sixth of this in silence, and those would add to the rate.
		"--set", "limits.idle_timeout=" + max(4*period, 45*time.Second).String(),
	}
	err = withCluster(ctx, c.Lamina, s.servers, flags, func(running *cluster) error {
		empty, err := running.serversRSS(ctx)
		if err != nil {
			return err
		}
		reports, err := c.playInProcesses(ctx, running, s.robots, pace, duration)
		if reports == nil {
			return err
		}
		for i, r := range reports {
			fmt.Printf("Process %d: %s\n", i+1, r.Summary())
		}
		var costErr error
		spent, costErr = costOf(s, empty, reports)
		return errors.Join(err, costErr)
	})
	return spent, err
}

func (s *cluster) serversRSS(ctx context.Context) (sum float64, err error) {
	const rss = "process_resident_memory_bytes"
	for _, server := range s.nodes.Servers {
		metrics, err := server.Metrics(ctx, rss)
		if err != nil {
			return 0, err
		}
		sum += metrics[rss]
	}
	return sum, nil
}

// costOf adds up the processes' reports, the first of which has the servers' figures.
func costOf(s size, emptyRSS float64, reports []*loadtest.Report) (*cost, error) {
	sum := &cost{size: s, seconds: reports[0].Seconds}
	var players, messages int64
	for _, r := range reports {
		sum.requests, sum.errors, sum.lost = sum.requests+r.Requests, sum.errors+r.Errors, sum.lost+r.Lost
		sum.reconnects, sum.p99 = sum.reconnects+r.Reconnects, max(sum.p99, r.Latency.P99)
		own := r.Pushes["world_push"]
		sum.worldGot += own.Count - own.Lost + r.OtherWorld
		players, messages = players+int64(r.Connected), messages+r.Operations["world"].Count
	}
	sum.robots, sum.worldSent = int(players), messages*players
	if sum.requests == 0 {
		return nil, errors.New("no robot played")
	}
	var rss, cpuSeconds float64
	for _, m := range reports[0].Members {
		if m.Error != "" {
			return nil, errors.New(m.Error)
		}
		rss, cpuSeconds = rss+steadyRSS(m), cpuSeconds+m.CPUPercent/100*sum.seconds
	}
	sum.bytesPerPlayer, sum.microsPerRequest = (rss-emptyRSS)/float64(players), 1e6*cpuSeconds/float64(sum.requests)
	return sum, nil
}

// steadyRSS is the mean over the second half of play.
func steadyRSS(m loadtest.Member) float64 {
	late, sum := m.Series[len(m.Series)/2:], m.RSSBytes
	for _, reading := range late {
		sum += reading.RSSBytes
	}
	return float64(sum) / float64(len(late)+1)
}
