package loadtest_test

import (
	"strings"
	"testing"
	"time"

	"github.com/lamina-mmo/lamina/loadtest"
	"github.com/lamina-mmo/lamina/packets/pb"
)

func TestAPushAndItsExpectationMatchInEitherOrder(t *testing.T) {
	play := func(r *loadtest.Robot, due time.Time) {
		loadtest.Request(r, "leave", due, &pb.CLGS_PARTY_LEAVE_REQ{}, func(*pb.GSCL_PARTY_LEAVE_ACK, error) error { return loadtest.ErrExpected })
		r.Got("deal", "early")
		r.Expect("deal", "early", due)
		r.Expect("deal", "late", due)
		r.Got("deal", "late")
		r.Got("deal", "late")
	}
	report := run(t, loadtest.Options{
		Addrs: cluster.Addrs(), Robots: 1, Duration: 10 * time.Millisecond,
		Scenario: loadtest.Scenario{
			Name: "deals", Interval: time.Second,
			Start: func([]*loadtest.Robot) func(*loadtest.Robot, time.Time) { return play },
		},
	})
	if report.Pushes["deal"].Count != 2 || report.Lost != 0 || report.Errors != 1 || report.Failures[0].Code != "UNEXPECTED_PUSH" {
		t.Errorf("want two deals, and an error for the repeat:\n%s", report.Summary())
	}
	if !strings.Contains(report.Summary(), "leave: 1 were refused as expected") {
		t.Errorf("the refusal is not shown:\n%s", report.Summary())
	}
}
