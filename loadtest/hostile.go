package loadtest

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/lamina-mmo/lamina/internal/harness/wait"
)

const (
	// An offender comes back after a random pause between these.
	shortestPause = time.Second
	longestPause  = 5 * time.Second

	// memorySamples is how often a node's memory is read during play.
	memorySamples = 30
)

// Hostile returns the scenario "hostile": [Standard], quiet for the first third
// of the time, and then beside as many clients again that misbehave. A quarter
// each trickle, flood, never read and send garbage.
//
// It is for a server of one's own, and refuses any address but a loopback one.
func Hostile() Scenario {
	s := Standard()
	s.Name, s.newTrial = "hostile", newHostileTrial
	return s
}

// A hostileTrial runs the offenders. Each offender has a goroutine,
// and one more reads the nodes' memory.
type hostileTrial struct {
	noTrial
	run   *run
	quiet time.Duration

	mu     sync.Mutex // guards the report's Offences
	report HostileReport
}

func newHostileTrial(r *run) (trial, error) {
	for _, addr := range slices.Concat(r.Addrs, r.Admins) {
		// A name is refused too: what it resolves to may change.
		if parsed, err := netip.ParseAddrPort(addr); err != nil || !parsed.Addr().IsLoopback() {
			return nil, fmt.Errorf("the hostile scenario takes only loopback addresses in numbers, such as 127.0.0.1:7000, and not %q", addr)
		}
	}
	if len(r.Stages) > 0 {
		return nil, errors.New("the hostile scenario compares two phases of the same load, so it takes no ramp or stages")
	}
	s := &hostileTrial{run: r, quiet: r.Duration / 3, report: HostileReport{Offences: make(map[string]Offence)}}
	for _, admin := range r.Admins {
		s.report.Memory = append(s.report.Memory, Memory{Admin: admin})
	}
	return s, checkDescriptors(2 * r.Robots)
}

func (s *hostileTrial) begin(ctx context.Context, start time.Time, turn turnFunc) turnFunc {
	s.run.tally.divideAt(start.Add(s.quiet))
	s.run.background.Go(func() { s.watchMemory(ctx, start) })
	s.run.background.Go(func() {
		if wait.Pause(ctx, s.quiet) {
			s.unleash(ctx, len(s.run.robots))
		}
	})
	return turn
}

// unleash starts n offenders, spread over the first eighth of the hostile phase.
func (s *hostileTrial) unleash(ctx context.Context, n int) {
	habits, prefix := newHabits(s.run.Scenario.Write), newPrefix()
	gap := (s.run.Duration - s.quiet) / 8 / time.Duration(n)
	for i := range n {
		h, nth := habits[i%len(habits)], i/len(habits)
		o := &offender{
			addr:  s.run.Addrs[nth/2%len(s.run.Addrs)],
			login: newLogin(prefix + strconv.Itoa(i)),
			even:  nth%2 == 0,
			round: nth,
		}
		s.run.background.Go(func() {
			for delay := gap * time.Duration(i); wait.Pause(ctx, delay); delay = shortestPause + rand.N(longestPause-shortestPause) {
				s.count(h.name, o.visit(ctx, h))
			}
		})
	}
}

func (s *hostileTrial) count(habit string, v visit) {
	s.mu.Lock()
	defer s.mu.Unlock()
	offence := s.report.Offences[habit]
	if offence.Closes == nil {
		offence.Closes = make(map[string]int64)
	}
	offence.Connections++
	offence.BytesSent += v.sent
	// Servers choose the codes, so their number needs a bound.
	if v.ending != "" && (offence.Closes[v.ending] > 0 || len(offence.Closes) < maxFailureKinds) {
		offence.Closes[v.ending]++
	}
	s.report.Offences[habit] = offence
}

func (s *hostileTrial) watchMemory(ctx context.Context, start time.Time) {
	for n := time.Duration(0); wait.Pause(ctx, time.Until(start.Add(n*s.run.Duration/memorySamples))); n++ {
		for i, reading := range s.run.sample(ctx) {
			if reading.err != nil {
				s.run.tally.fail("metrics", codeOf(reading.err), reading.err.Error())
				continue
			}
			s.report.Memory[i].Samples = append(s.report.Memory[i].Samples, MemorySample{reading.at.Sub(start).Seconds(), int64(reading.metrics[rssMetric])})
		}
	}
}

func (s *hostileTrial) fill(report *Report, _ []missedPush) {
	s.report.QuietSeconds = s.quiet.Seconds()
	s.report.Quiet, s.report.Hostile = s.run.tally.phases()
	report.Hostile = &s.report
}
