package db

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/rs/zerolog"

	"github.com/lamina-mmo/lamina/packets"
)

const (
	maxBackoff = 100 * time.Millisecond
	// connectWait is how long a call waits for some worker to get a connection
	// to a database that is up.
	connectWait = 5 * time.Second
)

// A worker runs one batch at a time on its connection, which it opens when it
// first needs it.
type worker struct {
	config     Config
	dialer     *dialer
	batches    chan *batch
	finished   chan<- *batch
	connectLog zerolog.Logger

	conn    *connection
	control *control
	calls   [maxBatch]step // reused, for their buffers

	restUntil time.Time // the dispatcher's note
}

func newWorker(config Config, dialer *dialer, finished chan<- *batch) *worker {
	return &worker{
		config: config, dialer: dialer, batches: make(chan *batch, 1), finished: finished,
		connectLog: config.Log.Sample(&zerolog.BurstSampler{Burst: 1, Period: time.Minute}),
	}
}

func (w *worker) run(m *metrics) {
	defer w.disconnect()
	for b := range w.batches {
		start := time.Now()
		w.serve(b)
		m.busy.Add(time.Since(start).Seconds())
		w.finished <- b
	}
}

// serve makes one attempt at b. The jobs that it leaves undone will run again.
func (w *worker) serve(b *batch) {
	if b.alone {
		backOff(b.uptime, b.jobs[0].attempts)
	}
	if err := w.connect(b.uptime); err != nil {
		w.failToConnect(b, err)
		return
	}
	t := transaction{worker: w, batch: b, ctx: b.uptime}
	t.run()
	if !w.conn.reusable() {
		w.disconnect()
	}
}

// backOff waits for a random time, so that calls that collided do not do so again.
func backOff(ctx context.Context, attempts int) {
	if attempts == 0 {
		return
	}
	select {
	case <-time.After(rand.N(min(time.Millisecond<<attempts, maxBackoff))):
	case <-ctx.Done():
	}
}

func (w *worker) connect(ctx context.Context) (err error) {
	if w.conn != nil {
		return nil
	}
	if w.conn, err = connect(ctx, w.dialer, w.config); err != nil {
		return err
	}
	if w.control, err = prepareControl(ctx, w.conn, w.config); err != nil {
		w.disconnect()
	}
	return err
}

func (w *worker) disconnect() {
	if w.conn != nil {
		hangUp(w.conn.conn)
		w.conn, w.control = nil, nil
	}
}

func (w *worker) failToConnect(b *batch, err error) {
	b.unconnected = true
	if b.uptime.Err() != nil {
		return
	}
	w.connectLog.Warn().Err(oneLine{err}).Msg("a database worker cannot connect")
	for _, j := range b.jobs {
		if !j.inDoubt() && time.Since(j.taken) > connectWait {
			j.giveUp(errUnavailable())
		}
	}
}

// fail decides what becomes of a job that err stopped, and that stored nothing
// in this attempt.
func (w *worker) fail(b *batch, j *job, err error) {
	fault := faultOf(err)
	switch {
	case fault == noFault:
		j.giveUp(fmt.Errorf("%s: %w", j.routine.req, err))
	case fault == outdated:
		w.conn.outdated = true
		j.retry()
	case !b.alone:
		j.alone = true
		b.contended = b.contended || fault == blocked || fault == conflict
	case fault == conflict:
		if j.retry(); j.done {
			w.warn(j, err, "a call kept conflicting with others")
		}
	case fault == exhausted:
		w.warn(j, err, "the database cannot serve a call")
		j.giveUp(packets.Errorf(packets.Unavailable, "the database cannot serve the call"))
	default:
		w.warn(j, err, "a call timed out")
		j.giveUp(packets.Errorf(packets.Unavailable, "the database took too long"))
	}
}

// warn logs only the error's code, as its text may quote an argument.
func (w *worker) warn(j *job, err error, message string) {
	w.config.Log.Warn().Str("packet", j.routine.req).Str("routine", j.routine.name).
		Int64("player", j.call.Key.Player).Str("sqlstate", serverError(err).Code).Msg(message)
}
