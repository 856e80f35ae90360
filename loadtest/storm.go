package loadtest

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lamina-mmo/lamina/client"
)

const (
	// stormLimit is how long after the cut the last robot may resume.
	stormLimit = 10 * time.Second
	// deafTime lets the last requests reach the server before the resets do.
	deafTime = 100 * time.Millisecond
)

// Storm returns the scenario "storm": [Standard], with every connection cut
// halfway through. At one instant all robots stop hearing the server, and each
// takes an extra turn, whose answer is bound to be lost. Then every connection
// is reset. Play goes on meanwhile, and all must resume within 10 s.
func Storm() Scenario {
	s := Standard()
	s.Name, s.newTrial = "storm", newStorm
	return s
}

// A StormReport is how the robots came back after the cut.
type StormReport struct {
	InFlight   int64   `json:"in_flight"`  // requests without an answer when the resets began
	Resumed    int     `json:"resumed"`    // robots
	Incomplete int     `json:"incomplete"` // of those, the ones told that pushes were missed
	Seconds    float64 `json:"seconds"`    // from the cut until the last of them resumed

	// MissedWorld counts deliveries of world chat, which is never replayed, that
	// a robot was away for. They are not in the report's Lost.
	MissedWorld int64 `json:"missed_world"`
}

func (s *StormReport) failed(robots int) (failed []string) {
	if s.Resumed < robots {
		failed = append(failed, fmt.Sprintf("only %d of %d robots resumed", s.Resumed, robots))
	}
	if s.Incomplete > 0 {
		failed = append(failed, fmt.Sprintf("resumes that missed pushes: %d", s.Incomplete))
	}
	if s.Seconds > stormLimit.Seconds() {
		failed = append(failed, fmt.Sprintf("the storm took %.1f s, over %v", s.Seconds, stormLimit))
	}
	return failed
}

func (s *StormReport) summary() string {
	return fmt.Sprintf("\nEvery connection was cut, with %d requests in flight. %d robots resumed within %.2f s, %d of them incompletely.\n"+
		"While away they missed %d deliveries of world chat, which is never replayed. These do not count as lost.\n",
		s.InFlight, s.Resumed, s.Seconds, s.Incomplete, s.MissedWorld)
}

// A storm is the trial that cuts every connection.
type storm struct {
	noTrial
	run      *run
	cutAt    time.Time
	cut      atomic.Bool
	inFlight int64
	allReset chan struct{} // closed once the last connection has been reset

	mu    sync.Mutex // guards the map and the wires in it
	wires map[*Robot]*wire
}

// A wire is one robot's part in the storm.
type wire struct {
	conn      *net.TCPConn // the last from before the cut
	resumedAt time.Time    // the first time after the cut
	complete  bool
}

func newStorm(r *run) (trial, error) {
	for _, addr := range r.Addrs {
		if strings.Contains(addr, "://") {
			return nil, fmt.Errorf("the storm scenario runs over plain TCP: give HOST:PORT, not %q", addr)
		}
	}
	return &storm{run: r, wires: make(map[*Robot]*wire), allReset: make(chan struct{})}, nil
}

func (s *storm) equip(r *Robot, options client.Options) client.Options {
	w := &wire{}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.wires[r] = w
	dialer := &net.Dialer{KeepAlive: -1}
	if options.Source.IsValid() {
		dialer.LocalAddr = net.TCPAddrFromAddrPort(netip.AddrPortFrom(options.Source, 0))
	}
	options.Dial = func(ctx context.Context, addr string) (net.Conn, error) { return s.dial(ctx, dialer, addr, w) }
	options.OnResume = func(complete bool) {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.cut.Load() && w.resumedAt.IsZero() {
			w.resumedAt, w.complete = time.Now(), complete
		}
	}
	return options
}

func (s *storm) dial(ctx context.Context, dialer *net.Dialer, addr string, w *wire) (net.Conn, error) {
	if s.cut.Load() {
		// Thousands of resets take a while, and the first robots get no head start.
		<-s.allReset
		return dialer.DialContext(ctx, "tcp", addr)
	}
	conn, err := dialer.DialContext(ctx, "tcp", addr)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	w.conn = conn.(*net.TCPConn)
	return doomedConn{conn, &s.cut}, nil
}

// A doomedConn loses all that arrives after the cut.
type doomedConn struct {
	net.Conn
	cut *atomic.Bool
}

func (c doomedConn) Read(p []byte) (int, error) {
	for {
		if n, err := c.Conn.Read(p); err != nil || !c.cut.Load() {
			return n, err
		}
	}
}

func (s *storm) begin(_ context.Context, start time.Time, turn turnFunc) turnFunc {
	halfway := start.Add(s.run.Duration / 2)
	return func(r *Robot, due time.Time) {
		if !due.Before(halfway) && !s.cut.Swap(true) {
			s.cutAt = time.Now()
			for _, each := range s.run.robots {
				turn(each, due)
			}
			s.run.background.Go(s.resetAll)
		}
		turn(r, due)
	}
}

func (s *storm) resetAll() {
	defer close(s.allReset)
	time.Sleep(deafTime)
	_, s.inFlight, _ = s.run.tally.soFar()
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, w := range s.wires {
		if w.conn != nil {
			// With no time to linger, closing sends RST. Both fail if it is closed already.
			_ = w.conn.SetLinger(0)
			_ = w.conn.Close()
		}
	}
}

// excuses accepts the loss of the world messages that a robot was away for. The last
// one before the cut is among them, as it may have been on its way.
func (s *storm) excuses(push missedPush) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return push.operation == worldPush && !push.due.Before(s.cutAt.Add(-worldInterval)) && !push.due.After(s.wires[push.robot].resumedAt)
}

func (s *storm) fill(report *Report, excused []missedPush) {
	s.mu.Lock()
	defer s.mu.Unlock()
	found := &StormReport{InFlight: s.inFlight, MissedWorld: int64(len(excused))}
	for _, w := range s.wires {
		if w.resumedAt.IsZero() {
			continue
		}
		found.Resumed++
		found.Seconds = max(found.Seconds, w.resumedAt.Sub(s.cutAt).Seconds())
		if !w.complete {
			found.Incomplete++
		}
	}
	report.Storm = found
}
