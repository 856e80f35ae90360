package host

import (
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/lamina-mmo/lamina/console/internal/interp"
)

const (
	// grace is how long an interpreter gets to stop a command before it is killed and loses its globals.
	grace = 500 * time.Millisecond
	// Once a command has spent freeCallTime in calls, it rests after each for as
	// long as that took, up to maxRest. So a loop of calls leaves the server time.
	freeCallTime = 100 * time.Millisecond
	maxRest      = 50 * time.Millisecond
	// rowRest is added for each row of a result, which costs the server more than
	// the call's time shows: it must be sent, and then collected as garbage.
	rowRest = 20 * time.Microsecond
)

// Do carries out a command, until it ends or ctx does. What it prints goes to out,
// and called is told of each call. The error says why the process has ended; Lua's
// own errors are in the report.
func (p *Process) Do(ctx context.Context, c interp.Command, out io.Writer, called func(name string)) (interp.Report, error) {
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	sent, finished := make(chan struct{}), make(chan struct{})
	var watching sync.WaitGroup
	watching.Go(func() { p.stopWith(ctx, sent, finished) })
	defer watching.Wait() // otherwise a late Stop could end the next command
	defer close(finished)
	_ = p.orders.Encode(interp.Order{Command: &c}) // if a write fails, so does the next read
	close(sent)

	var pace pace
	for {
		var r interp.Report
		switch err := p.reports.Decode(&r); {
		case err != nil:
			return r, p.death(stopReason(ctx))
		case r.Done:
			return r, nil
		case r.Call != "":
			called(r.Call)
			began := time.Now()
			answer := p.answer(ctx, r)
			_ = p.orders.Encode(interp.Order{Answer: answer})
			pace.rest(ctx, time.Since(began), answer)
		default:
			if _, err := out.Write(r.Output); err != nil {
				abort(err)
			}
		}
	}
}

// stopWith asks the interpreter to stop if ctx ends before the command has finished, and kills it if it does not.
func (p *Process) stopWith(ctx context.Context, sent, finished <-chan struct{}) {
	select {
	case <-finished:
	case <-ctx.Done():
		// The timer starts first, because a write to a stuck interpreter blocks until it is killed.
		defer time.AfterFunc(grace, p.Kill).Stop()
		<-sent
		_ = p.orders.Encode(interp.Order{Stop: stopReason(ctx).Error()})
		<-finished
	}
}

func (p *Process) answer(ctx context.Context, call interp.Report) *interp.Answer {
	answer, err := new(interp.Answer), stopReason(ctx)
	if err == nil {
		answer.Values, err = Call(ctx, p.functions, call.Call, call.Values)
	}
	if err != nil {
		answer.Error = &interp.Error{Message: err.Error()}
	}
	return answer
}

// stopReason says why ctx has ended, in an operator's words, or returns nil.
func stopReason(ctx context.Context) error {
	cause := context.Cause(ctx)
	if errors.Is(cause, context.Canceled) {
		return errors.New("interrupted")
	}
	return cause
}

// A pace slows a command that makes many calls.
type pace struct{ spent, owed time.Duration }

func (p *pace) rest(ctx context.Context, took time.Duration, answer *interp.Answer) {
	p.spent += took
	if p.spent < freeCallTime {
		return
	}
	for _, result := range answer.Values {
		p.owed += time.Duration(len(result.Items)) * rowRest
	}
	// A timer cannot sleep for microseconds, so short rests are added up first.
	p.owed += min(took, maxRest)
	if p.owed >= time.Millisecond {
		select {
		case <-time.After(p.owed):
		case <-ctx.Done():
		}
		p.owed = 0
	}
}
