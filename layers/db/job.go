package db

import (
	"errors"
	"fmt"
	"runtime/debug"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/packets"
)

const (
	// sharedAttempts is how often a job may fail in company, through no known
	// fault of its own, before it runs alone.
	sharedAttempts = 2
	maxAttempts    = 10
)

// A kind is what a job needs around its statement.
type kind uint8

const (
	read    kind = iota // nothing
	write               // the guard and a receipt
	barrier             // the player's lock; it has no statement
)

// A job is a call with the layer's notes on it. The dispatcher owns it, except
// while it is in a batch.
type job struct {
	call    *queue.Call
	id      int64 // unique in the cluster
	kind    kind
	key     queue.WriteKey // the call's, or one made from id
	routine *routine
	taken   time.Time
	next    *job // the same player's next write, which waits for this one

	alone    bool // it may not share a commit
	isolated bool // it may change its session, which is therefore reset after it
	reserved bool // it goes to the reserved connection
	// screened says that the job has passed the guard once, in a batch that failed because of another call.
	screened bool
	attempts int
	// doubted is when its commit went unconfirmed, or its receipt was found but not
	// yet known to be replicated. It is zero unless the job may have been stored.
	doubted time.Time

	timed     bool // the worker is to find out how long it takes
	reliable  bool // it is not expected to fail, so it may share a savepoint
	refusing  bool // its routine has lately refused a call
	savepoint int  // the place of the call whose savepoint undoes it
	attempt   attempt
	blocked   bool // some attempt has run into a lock

	done bool // call holds the answer
}

func (j *job) inDoubt() bool { return !j.doubted.IsZero() }

// note adds to the call's trace, if it has one.
func (j *job) note(event, packet, outcome string) {
	if c := j.call; c.Trace != nil {
		c.Trace.Note(queue.TraceEvent{Layer: "database", Event: event, Packet: packet, Seq: c.TraceSeq, Outcome: outcome})
	}
}

// answer gives the job the outcome that the database reported.
func (j *job) answer(err error) { j.call.Err, j.done = err, true }

// giveUp ends the job with an error that implies that nothing was stored,
// unless that is not known.
func (j *job) giveUp(err error) {
	if j.inDoubt() {
		err = packets.Errorf(packets.OutcomeUnknown, "the database did not confirm the write")
	}
	j.answer(err)
}

// retry leaves the job to run again, unless it has failed too often.
func (j *job) retry() {
	j.attempts++
	j.alone = j.alone || j.attempts >= sharedAttempts
	if j.attempts >= maxAttempts {
		j.giveUp(packets.Errorf(packets.Unavailable, "the database could not complete the call in %d attempts", j.attempts))
	}
}

// scan hands a result to the call's sender, and returns what it makes of it.
func (j *job) scan(r result, types *pgtype.Map) (err error) {
	if r.oversized() {
		return fmt.Errorf("%s: the result is larger than %d MiB", j.routine.ack, maxResultBytes>>20)
	}
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%s: reading the result panicked: %v\n%s", j.routine.ack, cause, debug.Stack())
		}
	}()
	rows := r.rows(types)
	if j.call.Scan != nil {
		if err := j.call.Scan(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}

var errUnavailable = packets.Errorf(packets.Unavailable, outOfReach)

// A fault is a kind of failure that is not the procedure's answer.
type fault uint8

const (
	noFault   fault = iota
	tooSlow         // a statement timeout
	blocked         // a lock timeout
	conflict        // a deadlock or a serialization failure
	outdated        // a prepared statement's result type has changed
	exhausted       // PostgreSQL has run out of something
	readOnly        // a write in a read-only transaction
	rewound         // the guard has found that the database went back in time
)

func faultOf(err error) fault {
	failure := serverError(err)
	if failure == nil {
		return noFault
	}
	switch code := failure.Code; {
	case code == "57014":
		return tooSlow
	case code == "55P03":
		return blocked
	case code == "40001", code == "40P01":
		return conflict
	case code == "0A000" && failure.Routine == "RevalidateCachedQuery":
		return outdated
	case code == "25006":
		return readOnly
	case code == "LM001":
		return rewound
	case strings.HasPrefix(code, "53"), strings.HasPrefix(code, "58"):
		return exhausted
	}
	return noFault
}

// hasState reports whether PostgreSQL sent err, with the given SQLSTATE.
func hasState(err error, state string) bool {
	failure := serverError(err)
	return failure != nil && failure.Code == state
}

const diskFull, tooManyConnections = "53100", "53300"

// serverError returns the error that PostgreSQL sent, if err is one.
func serverError(err error) *pgconn.PgError {
	failure, _ := errors.AsType[*pgconn.PgError](err)
	return failure
}
