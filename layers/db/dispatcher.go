package db

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/packets"
)

const (
	// The queue is left to fill while maxReady calls wait for a shared batch, or
	// maxOpen are unanswered in all.
	maxReady = 4 * maxBatch
	maxOpen  = 8192

	maxWait    = 30 * time.Second // before a call that waits gets BUSY
	settleWait = 5 * time.Second  // for a database that went away during a commit
	sweepEvery = 100 * time.Millisecond
)

// A dispatcher takes calls from the queue, hands them to workers in batches,
// and replies.
type dispatcher struct {
	config   Config
	calls    *queue.Queue[*queue.Call]
	watcher  *watcher
	metrics  *metrics
	finished chan *batch

	lastID   int64
	routines map[string]*routine
	// lastWrite holds the end of each player's chain of writes. Only the first
	// of a chain is in a lane or a batch, which keeps one key from running twice
	// in one transaction, and a barrier behind the writes before it.
	lastWrite map[int64]*job
	open      int
	nextSweep time.Time

	schedule
}

func newDispatcher(config Config, calls *queue.Queue[*queue.Call], watcher *watcher, m *metrics) *dispatcher {
	return &dispatcher{
		config: config, calls: calls, watcher: watcher, metrics: m,
		finished:  make(chan *batch, 2*config.Workers+1),
		lastID:    rand.Int64N(1 << 62), // Far from every other process's ids.
		routines:  make(map[string]*routine),
		lastWrite: make(map[int64]*job),
		schedule:  newSchedule(config.Workers),
	}
}

func (d *dispatcher) run(life context.Context) {
	arrived := queue.NewBell()
	d.calls.OnReady(arrived.Ring)
	alarm := time.NewTimer(0)
	defer alarm.Stop()
	for {
		select {
		case <-arrived:
		case <-alarm.C:
		case <-d.watcher.changed:
		case b := <-d.finished:
			d.collect(b, time.Now())
		case <-life.Done():
			d.stop()
			return
		}
		if wait := d.step(time.Now()); d.open > 0 {
			alarm.Reset(wait)
		}
		d.metrics.open.Set(float64(d.open))
	}
}

// step does all that is due, and returns the time until more may be.
func (d *dispatcher) step(now time.Time) time.Duration {
	uptime := d.watcher.uptime()
	down := uptime.Err() != nil
	if !now.Before(d.nextSweep) {
		d.sweep(now, down)
		d.nextSweep = now.Add(sweepEvery)
	}
	if down {
		d.refuseQueued(now)
		return sweepEvery
	}
	for {
		if d.ready() < maxReady && d.open < maxOpen {
			for _, call := range d.calls.Take() {
				d.admit(d.newJob(call, now))
			}
		}
		b, wait := d.nextBatch(now)
		if b == nil {
			return wait
		}
		if b.uptime = uptime; b.alone {
			if !b.worker.reserved {
				d.metrics.alone.Inc()
			}
		} else {
			d.metrics.batchSize.Observe(float64(len(b.jobs)))
		}
		b.worker.batches <- b
	}
}

func (d *dispatcher) newJob(call *queue.Call, now time.Time) *job {
	d.open++
	d.lastID++
	call.Err, call.Replayed, call.Cost = nil, false, 0
	j := &job{call: call, id: d.lastID, kind: barrier, key: call.Key, taken: now}
	name := "barrier"
	if call.Statement != nil {
		var readOnly bool
		if name, readOnly = call.Statement.Routine(); readOnly {
			j.kind = read
		} else {
			j.kind = write
		}
	}
	if j.key.Player == 0 {
		j.key.Player, j.key.Epoch, j.key.Login, j.key.Seq = -cmp.Or(j.key.Login, j.id), 0, 0, queue.NoSeq
	}
	if j.routine = d.routines[name]; j.routine == nil {
		j.routine = newRoutine(name, d.metrics)
		j.routine.reserved = slices.Contains(d.config.Reserved, name)
		d.routines[name] = j.routine
	}
	if j.kind != barrier && d.watcher.isolated.Load().has(j.routine.bare) {
		j.isolated, j.alone = true, true
	}
	j.reserved = j.routine.reserved
	d.laneOf(j).arrivals.count(now)
	j.note("taken", j.routine.req, "")
	return j
}

func (d *dispatcher) admit(j *job) {
	if player := j.call.Key.Player; player < 0 {
		j.answer(fmt.Errorf("%s: the key's player is %d, and may not be negative", j.routine.req, player))
		d.reply(j, j.taken)
		return
	}
	if j.kind != read && j.key.Player > 0 {
		last := d.lastWrite[j.key.Player]
		d.lastWrite[j.key.Player] = j
		if last != nil {
			last.next = j
			return
		}
	}
	d.add(j)
}

// collect takes a batch back from its worker.
func (d *dispatcher) collect(b *batch, now time.Time) {
	var again []*job
	for _, j := range b.jobs {
		j.routine.observe(j, b, now)
		if j.done {
			d.finish(j, now)
		} else {
			again = append(again, j)
		}
	}
	d.metrics.reruns.Add(float64(len(again)))
	d.putBack(again)
	d.release(b, now)
	if b.unconnected {
		d.watcher.suspect.Ring()
	}
}

// sweep ends the waiting jobs that should wait no longer.
func (d *dispatcher) sweep(now time.Time, down bool) {
	d.reconsider(now)
	expired := func(j *job) bool {
		switch {
		case down && (!j.inDoubt() || now.Sub(j.doubted) > settleWait):
			j.giveUp(errUnavailable)
		case now.Sub(j.taken) > maxWait:
			j.giveUp(packets.Errorf(packets.Busy, "the database is too busy"))
		}
		return j.done
	}
	for _, j := range d.remove(expired) {
		d.finishChain(j, now, expired)
	}
}

// finishChain finishes j, and the writes behind it for as long as expired ends them.
func (d *dispatcher) finishChain(j *job, now time.Time, expired func(*job) bool) {
	for j.next != nil && expired(j.next) {
		d.reply(j, now)
		j = j.next
	}
	d.finish(j, now)
}

func (d *dispatcher) refuseQueued(now time.Time) {
	for _, call := range d.calls.Take() {
		j := d.newJob(call, now)
		j.giveUp(errUnavailable)
		d.reply(j, now)
	}
}

// finish replies, and lets the player's next write go.
func (d *dispatcher) finish(j *job, now time.Time) {
	if j.next != nil {
		d.add(j.next)
	} else if d.lastWrite[j.key.Player] == j {
		delete(d.lastWrite, j.key.Player)
	}
	d.reply(j, now)
}

func (d *dispatcher) reply(j *job, now time.Time) {
	d.open--
	call, outcome := j.call, "ok"
	if call.Err == nil {
		j.routine.succeeded.Inc()
	} else {
		outcome = cmp.Or(packets.CodeOf(call.Err), "error")
		d.metrics.calls.WithLabelValues(j.routine.ack, outcome).Inc()
	}
	if call.Replayed {
		d.metrics.replays.Inc()
	}
	j.routine.seconds.Observe(now.Sub(j.taken).Seconds())
	d.config.Log.Trace().Str("packet", j.routine.ack).Int64("player", call.Key.Player).
		Str("outcome", outcome).Bool("replayed", call.Replayed).Msg("answered a call")
	j.note("answered", j.routine.ack, outcome)
	call.Reply.PutReserved(call)
}

// stop answers every call that is left. The workers' sockets are closing, so
// their batches come back at once.
func (d *dispatcher) stop() {
	for len(d.idle) < 2*d.workers || d.reserveInFlight {
		d.collect(<-d.finished, time.Now())
	}
	for _, w := range d.idle {
		close(w.batches)
	}
	if d.reserve != nil {
		close(d.reserve.batches)
	}
	now := time.Now()
	abandon := func(j *job) bool {
		j.giveUp(errUnavailable)
		return true
	}
	for _, j := range d.remove(abandon) {
		d.finishChain(j, now, abandon)
	}
	d.refuseQueued(now)
}
