package host

import (
	"context"
	"errors"
	"io"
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
	orders := make(chan interp.Order)
	relayed := make(chan struct{})
	go func() {
		defer close(relayed)
		p.relay(ctx, c, orders)
	}()
	defer func() {
		close(orders)
		<-relayed
	}()

	var pace pace
	for {
		var r interp.Report
		switch err := p.reports.Decode(&r); {
		case err != nil:
			return r, p.death(Cause(ctx))
		case r.Done:
			return r, nil
		case r.Call != "":
			called(r.Call)
			began := time.Now()
			answer := p.answer(ctx, r)
			orders <- interp.Order{Answer: answer}
			pace.rest(ctx, time.Since(began), answer)
		default:
			if _, err := out.Write(r.Output); err != nil {
				abort(err)
			}
		}
	}
}

// relay writes the command and its answers until answers is closed. When ctx ends
// it asks the interpreter to stop, and kills one that does not.
func (p *Process) relay(ctx context.Context, c interp.Command, answers <-chan interp.Order) {
	killer := time.AfterFunc(time.Hour, p.Kill)
	killer.Stop()
	defer killer.Stop()
	// A write below can block, so another goroutine starts the timer that kills the process.
	armed := make(chan struct{})
	disarm := context.AfterFunc(ctx, func() {
		killer.Reset(grace)
		close(armed)
	})
	defer func() {
		if !disarm() {
			<-armed
		}
	}()

	// If a write fails, so does the next read.
	_ = p.orders.Encode(interp.Order{Command: &c})
	for stopping := ctx.Done(); ; {
		select {
		case <-stopping:
			stopping = nil
			_ = p.orders.Encode(interp.Order{Stop: Cause(ctx).Error()})
		case answer, more := <-answers:
			if !more {
				return
			}
			_ = p.orders.Encode(answer)
		}
	}
}

func (p *Process) answer(ctx context.Context, call interp.Report) *interp.Answer {
	if ctx.Err() != nil {
		return &interp.Answer{Error: &interp.Error{Message: Cause(ctx).Error()}}
	}
	values, err := Call(ctx, p.functions, call.Call, call.Values)
	if err != nil && ctx.Err() != nil {
		err = Cause(ctx)
	}
	if err != nil {
		return &interp.Answer{Error: &interp.Error{Message: err.Error()}}
	}
	return &interp.Answer{Values: values}
}

// Cause says why ctx has ended, in an operator's words, or returns nil.
func Cause(ctx context.Context) error {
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
