package loadtest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lamina-mmo/lamina/client"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

// The codes of failures that the robots find, beside those that servers send.
const (
	codeWrong      = "WRONG_ANSWER"
	codeRepeated   = "REPEATED"
	codeUnexpected = "UNEXPECTED_PUSH"
	codeIncomplete = "INCOMPLETE_RESUME"
	codeTimeout    = "TIMEOUT"
	codeClient     = "CLIENT_ERROR"
)

// ErrExpected is what the check of a [Request] returns for a refusal that is
// the right answer.
var ErrExpected = errors.New("the refusal was expected")

// A Robot is one logged-in player. Its methods may be called from any goroutine.
type Robot struct {
	Index  int
	Name   string
	Player int64  // its account's id
	Addr   string // of the server that it dialled
	Client *client.Client

	run   *run
	tally *tally
	drill *Drill      // nil in other scenarios
	chaos *chaosTrial // nil except under chaos

	requests kind                              // what Request counts its requests as
	roster   atomic.Pointer[pb.GSCL_PARTY_NOT] // the latest, in the standard scenario

	mu       sync.Mutex
	record   []Call
	expected []expectation
	possible []expectation // may come once: their requests failed without saying that they did not run
	early    []expectation // came to Got before any Expect; due is when they came
}

// An expectation is a push that a robot should get.
type expectation struct {
	operation, content string
	due                time.Time
}

// Request sends req for r, and counts it under operation. A refusal counts as
// an error, unless check returns [ErrExpected], and no answer as lost. Under
// `lamina chaos`, a refusal that a fault accounts for is no error either.
//
// check, unless nil, is called once with the outcome, in the order of r's
// answers and pushes. An error from it marks an ACK as wrong.
func Request[A packets.Packet](r *Robot, operation string, due time.Time, req packets.Request[A], check func(A, error) error) {
	r.tally.began(operation, r.requests)
	sent := r.snapshot(req)
	client.Go(r.Client, req, func(ack A, err error) {
		latency := time.Since(due)
		call := Call{Operation: operation, Request: sent, Ack: ack, Err: err}
		r.keep(call)
		forgiven := r.chaos.note(call)
		var wrong error
		if check != nil {
			wrong = check(ack, err)
		}
		switch {
		case errors.Is(err, client.ErrNoAnswer):
			r.tally.abandoned()
			return
		case errors.Is(wrong, ErrExpected):
			r.tally.refused(operation, codeOf(err))
		case forgiven, r.drill.forgives(operation, due, err):
		case err != nil:
			r.Fail(operation, err)
		case wrong != nil:
			r.tally.fail(operation, codeWrong, fmt.Sprintf("%s: %v", r.Name, wrong))
		}
		r.tally.ended(operation, due, latency)
	})
}

// Expect notes that r should get one push with this content, caused by a turn
// that was due at the given time. It counts as lost until [Robot.Got] or [Robot.Arrived].
// operation must differ from those of requests.
func (r *Robot) Expect(operation, content string, due time.Time) {
	r.tally.began(operation, pushKind)
	r.mu.Lock()
	came, early := remove(&r.early, operation, content)
	if !early {
		r.expected = append(r.expected, expectation{operation, content, due})
	}
	r.mu.Unlock()
	if early {
		r.tally.ended(operation, due, came.due.Sub(due))
	}
}

// Got notes that r has got a push. Call it from a handler that [client.On] has registered. The matching
// [Robot.Expect] may come before or after it. If none comes, the run ends with an error, except
// under chaos, where the answer that would have led to the Expect may be lost.
func (r *Robot) Got(operation, content string) {
	r.mu.Lock()
	e, expected := remove(&r.expected, operation, content)
	if !expected {
		r.early = append(r.early, expectation{operation, content, time.Now()})
	}
	r.mu.Unlock()
	if expected {
		r.tally.ended(operation, e.due, time.Since(e.due))
	}
}

// refuseEarly counts an error for each push that came to Got and was never expected.
func (r *Robot) refuseEarly() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, e := range r.early {
		if _, possible := remove(&r.possible, e.operation, e.content); !possible && r.chaos == nil {
			r.Unexpected(e.operation, e.content)
		}
	}
}

// Arrived reports whether r expected this push, which it then no longer does.
func (r *Robot) Arrived(operation, content string) bool {
	r.mu.Lock()
	e, expected := remove(&r.expected, operation, content)
	ok := expected
	if !expected {
		_, ok = remove(&r.possible, operation, content)
	}
	r.mu.Unlock()
	if expected {
		r.tally.ended(operation, e.due, time.Since(e.due))
	}
	push := delivery{r, operation, content}
	if !ok {
		return r.drill.forgivesRepeat(push)
	}
	r.drill.note(push, e.due)
	return true
}

// release takes back an expectation whose request has failed with err.
func (r *Robot) release(operation, content string, err error) {
	code := packets.CodeOf(err)
	r.withdraw(operation, content, code == packets.Unavailable || code == packets.OutcomeUnknown)
}

func (r *Robot) withdraw(operation, content string, mayCome bool) {
	r.mu.Lock()
	e, ok := remove(&r.expected, operation, content)
	if ok && mayCome {
		r.possible = append(r.possible, e)
	}
	r.mu.Unlock()
	if ok {
		r.tally.withdrawn(operation)
	}
}

// Excuse takes back an expectation, for when the request behind it failed.
func (r *Robot) Excuse(operation, content string) {
	r.withdraw(operation, content, r.chaos != nil) // under chaos, the request may have run
}

// Unexpected counts an error: r got a push that is wrong, repeated or not its own.
func (r *Robot) Unexpected(operation, content string) {
	r.tally.fail(operation, codeUnexpected, fmt.Sprintf("%s got %q", r.Name, content))
}

// Fail counts an error that a scenario's own check has found.
func (r *Robot) Fail(operation string, err error) {
	r.tally.fail(operation, codeOf(err), fmt.Sprintf("%s: %v", r.Name, err))
}

func remove(list *[]expectation, operation, content string) (expectation, bool) {
	for i, e := range *list {
		if e.content == content && e.operation == operation {
			*list = slices.Delete(*list, i, i+1)
			return e, true
		}
	}
	return expectation{}, false
}

// open returns all that r still expects.
func (r *Robot) open() []expectation {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.expected)
}

func codeOf(err error) string {
	if code := packets.CodeOf(err); code != "" {
		return code
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return codeTimeout
	}
	return codeClient
}
