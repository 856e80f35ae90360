package db

import (
	"context"
	"errors"
	"math/rand/v2"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/lamina-mmo/lamina/internal/database/procs"
	"github.com/lamina-mmo/lamina/layers/queue"
)

// maxMarks bounds the marks that gather while the watcher has no connection.
const maxMarks = 4096

const retireTimeout = 400 * time.Millisecond

var errUndecided = errors.New("the database was promoted or recovered, and waits to hear whether that lost any commits")

// A mark records a receipt whose outcome has been given to a caller.
type mark struct {
	key      queue.WriteKey
	call     int64
	storedAt time.Time
}

// A witness remembers enough of what the database has confirmed to notice if any of it goes missing.
// WAL is replayed in order, so a database that has our last probe also has every earlier commit. Only
// the commits since that probe need a mark each.
type witness struct {
	// These come from the last probe, and only the watcher uses them.
	id, floor, timeline, lastPlayer int64
	seenAt                          time.Time

	mu    sync.Mutex
	marks []mark
	added int // marks in all
}

func newWitness() *witness { return &witness{id: rand.Int64(), seenAt: procs.NegativeInfinity} }

// remember adds marks, unless their uptime has ended. The watcher ends it before it
// checks another server, so whatever was acknowledged is among the marks that it checks.
func (w *witness) remember(up *uptime, marks []mark) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if up.Err() != nil {
		return false
	}
	w.added += len(marks)
	w.marks = append(w.marks, marks...)
	w.keep(maxMarks)
	return true
}

func (w *witness) keep(latest int) { w.marks = w.marks[max(0, len(w.marks)-latest):] }

// testify has the database compare itself with what the witness remembers. The marks are needed only
// for a server that has moved or restarted, because no other can have lost just the latest commits. If
// the database voids all sessions, testify returns the reason.
func (w *witness) testify(ctx context.Context, conn *pgx.Conn, moved bool) (voided string, err error) {
	var marks []mark
	w.mu.Lock()
	covered := w.added
	if moved {
		marks = slices.Clone(w.marks)
	}
	w.mu.Unlock()

	call := procs.Witness{ID: w.id, Floor: w.floor, SeenAt: w.seenAt, LastPlayer: w.lastPlayer}
	for _, m := range marks {
		call.Players, call.Logins = append(call.Players, m.key.Player), append(call.Logins, m.key.Login)
		call.Seqs, call.Indexes = append(call.Seqs, m.key.Seq), append(call.Indexes, m.key.Index)
		call.Calls, call.Stored = append(call.Calls, m.call), append(call.Stored, m.storedAt)
	}
	row, err := call.Call(ctx, conn)
	switch {
	case err != nil:
		return "", err
	case unreplicated(conn):
		return "", errUnreplicated
	case !row.Admitted:
		return "", errUndecided
	}
	w.floor, w.timeline, w.seenAt, w.lastPlayer = row.EpochFloor, row.Timeline, row.SeenAt, row.LastPlayer
	w.mu.Lock()
	defer w.mu.Unlock()
	w.keep(w.added - covered)
	return row.Voided, nil
}

// retire tells the database that no further write will come from this process, so that a failover need
// not wait for its confirmation. If that fails, the process counts as one that has crashed.
func (w *witness) retire(host *pgx.ConnConfig) {
	ctx, cancel := context.WithTimeout(context.Background(), retireTimeout)
	defer cancel()
	ending, closeSockets := context.WithCancel(context.Background())
	defer closeSockets()
	host = host.Copy()
	host.DialFunc = dialWithin(ending, new(net.Dialer).DialContext) // the layer's own context has ended
	if conn, err := pgx.ConnectConfig(ctx, host); err == nil {
		_, _ = procs.RetireWitness{ID: w.id}.Call(ctx, conn)
		hangUp(conn)
	}
}
