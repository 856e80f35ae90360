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
	run    *run
	quiet  time.Duration
	memory []Memory

	mu       sync.Mutex
	offences map[string]*Offence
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
	s := &hostileTrial{run: r, quiet: r.Duration / 3, offences: make(map[string]*Offence)}
	for _, admin := range r.Admins {
		s.memory = append(s.memory, Memory{Admin: admin})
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
	offence := s.offences[habit]
	if offence == nil {
		offence = &Offence{Closes: make(map[string]int64)}
		s.offences[habit] = offence
	}
	offence.Connections++
	offence.BytesSent += v.sent
	// Servers choose the codes, so their number needs a bound.
	if v.ending != "" && (offence.Closes[v.ending] > 0 || len(offence.Closes) < maxFailureKinds) {
		offence.Closes[v.ending]++
	}
}

func (s *hostileTrial) watchMemory(ctx context.Context, start time.Time) {
	for n := time.Duration(0); wait.Pause(ctx, time.Until(start.Add(n*s.run.Duration/memorySamples))); n++ {
		for i, reading := range s.run.sample(ctx) {
			if reading.err != nil {
				s.run.tally.fail("metrics", codeOf(reading.err), reading.err.Error())
				continue
			}
			s.memory[i].Samples = append(s.memory[i].Samples, MemorySample{reading.at.Sub(start).Seconds(), int64(reading.metrics[rssMetric])})
		}
	}
}

func (s *hostileTrial) fill(report *Report, _ []missedPush) {
	found := &HostileReport{QuietSeconds: s.quiet.Seconds(), Offences: make(map[string]Offence), Memory: s.memory}
	found.Quiet, found.Hostile = s.run.tally.phases()
	for habit, offence := range s.offences {
		found.Offences[habit] = *offence
	}
	report.Hostile = found
}
