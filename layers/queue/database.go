package queue

import (
	"strings"
	"time"

	"github.com/lamina-mmo/lamina/packets"
)

// Rows is the result of a stored procedure, as a stub reads it. It is an alias
// so that stubs match it without importing Lamina.
type Rows = interface {
	Next() bool
	Scan(dest ...any) error
	Err() error
}

// A Statement is a stub without its result type.
type Statement interface {
	// Routine returns the qualified name, and whether the routine is declared
	// STABLE or IMMUTABLE and so cannot write.
	Routine() (name string, readOnly bool)
	// SQL returns the call and its arguments.
	SQL() (query string, args []any)
}

// A Stub is a call of a stored procedure that returns an R, as sqlgen writes it.
type Stub[R any] interface {
	Statement
	// Scan reads the result. It turns an error that the routine declares into
	// one with a Refusal method.
	Scan(rows Rows) (R, error)
}

// NoSeq is the Seq of a write that no request caused, such as a timer's.
const NoSeq = -1

// A WriteKey says whose write a call is, and which one. The database refuses it
// if Epoch is no longer the player's, and runs it at most once for each
// (Player, Login, Seq, Index). A write of no player has Player 0. If it may be
// tried again, its Login is a positive number that no other turn has; if not, it may have the zero key.
type WriteKey struct {
	Player int64
	Epoch  int64 // raised each time that a server takes the player
	Login  int64 // the epoch at LOGIN; a resume keeps it
	Seq    int64 // of the request, or NoSeq
	Index  int64 // among the request's writes
	// Request is the digest of the client's request, or zero if Seq is NoSeq.
	// The database refuses a write whose Seq has a receipt with another digest.
	// For a job's write it is the digest of the call, and the database refuses a call whose key has a receipt with another.
	Request Digest
	// Claim is the epoch of the actor that makes the write, or 0. The database refuses the write if that claim is gone.
	Claim int64
	// AskerClaim is the epoch of a zone that has asked that actor for the write, or 0. It is checked likewise.
	AskerClaim int64
}

// FirstJobNumber plus a job's id is the Login of that job's writes. No other turn has so high a number.
const FirstJobNumber = 3 << 61

// IsJob reports whether the write is a job's.
func (k WriteKey) IsJob() bool { return k.Player == 0 && k.Login >= FirstJobNumber }

// These refuse a write because its Claim is gone, because its AskerClaim is, or because its job has ended. Nothing was stored.
var (
	ErrDeposed      = packets.Errorf(packets.Unavailable, "the actor has a new owner")
	ErrAskerDeposed = packets.Errorf(packets.Unavailable, "the zone that has asked for this write has a new authority")
	ErrJobEnded     = packets.Errorf(packets.Unavailable, "the job has ended")
)

// ErrResumed ends a player's session or connection because a RESUME of the same login has taken the player.
// That RESUME may be an attempt which the client gave up on, and which a frozen server or a slow network has
// held back. So although the servers treat this like any other REPLACED, the client is told to resume again.
var ErrResumed = packets.Errorf(packets.Replaced, "another connection has resumed this login")

// IsResumed reports whether err is [ErrResumed], which may have come from another server.
func IsResumed(err error) bool { return IsExactly(err, ErrResumed) }

// IsExactly reports whether err is a refusal with the code and the message of known. [errors.Is] compares only codes.
func IsExactly(err error, known *packets.Error) bool {
	refusal := packets.RefusalOf(err)
	return refusal != nil && *refusal == *known
}

// A Digest identifies the packet id and the body of a client's request.
type Digest [16]byte

// A Call goes to the database layer as DB_NAME_REQ, and comes back on Reply as
// DB_NAME_ACK, exactly once. Only the side that holds it may touch it.
type Call struct {
	// Statement is nil for a barrier, which stores nothing and returns once
	// every earlier write of Key.Player has been committed or rolled back.
	Statement Statement
	Key       WriteKey
	// Scan keeps the result. It runs on a database worker, once for each
	// attempt; the last run counts.
	Scan  func(Rows) error
	Reply *Queue[*Call]
	// Waiter is the sender's note of who waits.
	Waiter any
	// Trace, if set, is told of the call and its answer, under TraceSeq.
	Trace    *Trace
	TraceSeq int64

	// Err is nil, Scan's error, an undeclared failure, or one of these codes:
	//
	//	BUSY, UNAVAILABLE  nothing was stored
	//	REPLACED           Key.Epoch is out of date; nothing was stored
	//	STALE_SEQ          the receipt was pruned, or has no digest; the call did not run again
	//	SEQ_REUSED         a different request has a receipt under Key.Seq; the call did not run
	//	OUTCOME_UNKNOWN    the commit was not confirmed, or the key has a receipt that cannot be used
	//
	// Nil means that the call has committed. Any error but the last three means
	// that this call stored nothing, apart from the receipt of a refusal.
	Err error
	// Replayed says that the result is that of an earlier Call with this key,
	// so later writes may have outdated it.
	Replayed bool
	// Cost estimates how long PostgreSQL spent executing the call, over all its
	// attempts. It leaves out queues, the network, the commit and long waits for locks.
	Cost time.Duration
}

// CallName returns what goes before _REQ and _ACK in the names of a routine's
// messages: DB_UPDATE_HP for game.update_hp.
func CallName(routine string) string {
	return "DB_" + strings.ToUpper(strings.Trim(routine[strings.LastIndexByte(routine, '.')+1:], `"`))
}
