package loadtest

import (
	"context"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/schollz/progressbar/v3"

	"github.com/lamina-mmo/lamina/internal/harness/wait"
)

const redrawInterval = 200 * time.Millisecond

// progress draws the current phase on a terminal. It draws from a goroutine of
// its own, so that a slow terminal cannot make a turn late.
type progress struct {
	terminal io.Writer // nil draws nothing
	tally    *tally
	done     atomic.Int64
	stop     func() // ends the current phase
}

func newProgress(terminal io.Writer, t *tally) *progress {
	return &progress{terminal: terminal, tally: t, stop: func() {}}
}

// begin starts a phase that has total steps.
func (p *progress) begin(phase string, total int64) {
	if p.terminal == nil {
		return
	}
	p.stop()
	p.done.Store(0)
	var drawing sync.WaitGroup
	ctx, cancel := context.WithCancel(context.Background())
	drawing.Go(func() { p.draw(ctx, phase, max(total, 1)) })
	p.stop = func() {
		cancel()
		drawing.Wait()
	}
}

func (p *progress) set(done int64) { p.done.Store(done) }

func (p *progress) finish() { p.stop() }

// draw ignores errors: a terminal that has gone is no reason to end a run.
func (p *progress) draw(ctx context.Context, phase string, total int64) {
	bar := progressbar.NewOptions64(total, progressbar.OptionSetWriter(p.terminal),
		progressbar.OptionSetWidth(20), progressbar.OptionSetPredictTime(false))
	defer func() { _ = bar.Clear() }()
	for more := true; more; more = wait.Pause(ctx, redrawInterval) {
		requests, _, errors := p.tally.soFar()
		bar.Describe(fmt.Sprintf("%s: %d requests, %d errors", phase, requests, errors))
		_ = bar.Set64(min(p.done.Load(), total-1)) // a full bar would stop drawing
	}
}
