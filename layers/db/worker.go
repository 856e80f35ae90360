package db

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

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
	config   Config
	watcher  *watcher
	reserved bool // it serves Config.Reserved, and connects at once
	batches  chan *batch
	finished chan<- *batch

	conn    *connection
	control *control
	calls   [maxBatch]step // reused, for their buffers

	restUntil time.Time // the dispatcher's note
}

func (w *worker) run(m *metrics) {
	defer w.disconnect()
	if w.reserved {
		_ = w.connect(w.watcher.uptime()) // Its first batch tries again.
	}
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

func (w *worker) connect(up *uptime) (err error) {
	if w.conn != nil && w.conn.uptime == up {
		return nil
	}
	w.disconnect()
	if w.conn, err = connect(up, w.config); err != nil {
		return err
	}
	if !w.reserved {
		w.watcher.health.connections.Add(1)
	}
	if w.control, err = prepareControl(up, w.conn, w.config); err != nil {
		w.disconnect()
	}
	return err
}

func (w *worker) disconnect() {
	if w.conn == nil {
		return
	}
	hangUp(w.conn.conn)
	w.conn, w.control = nil, nil
	if !w.reserved {
		w.watcher.health.connections.Add(-1)
	}
}

func (w *worker) failToConnect(b *batch, err error) {
	b.unconnected = true
	if b.uptime.Err() != nil {
		return
	}
	if hasState(err, tooManyConnections) {
		w.watcher.health.refused.Store(true)
	}
	w.config.Log.Warn().Err(oneLine{err}).Msg("a database worker cannot connect")
	for _, j := range b.jobs {
		awaitConnection(j)
	}
}

// awaitConnection leaves a job to run on another connection, unless it has waited long enough.
func awaitConnection(j *job) {
	if !j.inDoubt() && time.Since(j.taken) > connectWait {
		j.giveUp(errUnavailable)
	}
}

// fail decides what becomes of a job that err stopped, and that stored nothing
// in this attempt.
func (w *worker) fail(b *batch, j *job, err error) {
	fault := faultOf(err)
	if hasState(err, diskFull) {
		w.watcher.health.noteFull()
	}
	switch {
	case fault == noFault:
		j.giveUp(fmt.Errorf("%s: %w", j.routine.req, err))
	case fault == outdated:
		w.conn.outdated = true
		j.retry()
	case fault == readOnly, fault == rewound: // The watcher finds the new primary, or the new history.
		w.conn.outdated, b.unconnected = true, true
		awaitConnection(j)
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
