package migrations

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/lamina-mmo/lamina/internal/database/pgdial"
)

// A statement that waits for a table's lock makes every later query of that table wait
// behind it. So a migration waits only briefly, rolls back, and tries again later.
const (
	lockTimeout = 200 * time.Millisecond
	// Autovacuum gives up its lock only after another statement has waited for deadlock_timeout, usually 1 s.
	autovacuumTimeout = 1500 * time.Millisecond

	leastPause = 500 * time.Millisecond
	mostPause  = 10 * time.Second
	lookEvery  = 40 * time.Millisecond
)

// A blocker is a transaction that a migration has waited for.
type blocker struct {
	PID         int32
	Transaction string // its virtual id
	Role        string // empty for autovacuum
	Application string
	Wanted      string // the relation, or the kind of lock
}

func (b blocker) String() string {
	who := fmt.Sprintf("%q, role %s", b.Application, b.Role)
	if b.Role == "" {
		who = "autovacuum"
	}
	return fmt.Sprintf("a lock on %s, which process %d (%s) holds", b.Wanted, b.PID, who)
}

// A lockWaiter runs the statements of one connection, and finds out who is in their way.
type lockWaiter struct {
	conn     *pgx.Conn
	notify   func(string)
	probes   string    // what probeClient has returned
	lookout  *pgx.Conn // opened after the first timeout
	backend  int32     // the process id of conn's backend
	blockers []blocker // of the latest statement
}

func isLockFailure(err error) bool {
	const lockNotAvailable, deadlock = "55P03", "40P01"
	return pgdial.Code(err) == lockNotAvailable || pgdial.Code(err) == deadlock
}

// limit sets how long a statement may wait for a lock. It also restores the settings of probeClient, which a RESET ALL may have cleared.
func (w *lockWaiter) limit(ctx context.Context, timeout time.Duration) error {
	return w.conn.PgConn().Exec(ctx, fmt.Sprintf("SET lock_timeout = %d; %s", timeout.Milliseconds(), w.probes)).Close()
}

// watch calls run, and meanwhile notes who blocks it.
func (w *lockWaiter) watch(ctx context.Context, run func() error) error {
	if w.lookout == nil {
		return run()
	}
	w.blockers = nil
	ended := make(chan error, 1)
	go func() { ended <- run() }()
	for {
		select {
		case err := <-ended:
			return err
		case <-time.After(lookEvery):
		}
		looking, stop := context.WithTimeout(ctx, checkTimeout)
		rows, _ := w.lookout.Query(looking, `
			SELECT a.pid, coalesce((SELECT min(virtualtransaction) FROM pg_locks WHERE pid = a.pid), ''),
			       coalesce(a.usename, ''), a.application_name, coalesce(l.relation::regclass::text, 'a row')
			FROM pg_locks l, pg_stat_activity a
			WHERE l.pid = $1 AND NOT l.granted AND a.pid = ANY (pg_blocking_pids($1))`, w.backend)
		if found, _ := pgx.CollectRows(rows, pgx.RowToStructByPos[blocker]); len(found) > 0 { // Errors are ignored, as the blockers are only for the operator's information.
			w.blockers = found
		}
		stop()
	}
}

func (w *lockWaiter) rollBack(ctx context.Context) (err error) {
	if w.conn.PgConn().TxStatus() != 'I' {
		_, err = w.conn.Exec(ctx, "ROLLBACK")
	}
	return err
}

// giveWay rolls back after a lock failure, tells the operator, and returns when it is worth trying again.
func (w *lockWaiter) giveWay(ctx context.Context, place string) error {
	if err := w.rollBack(ctx); err != nil {
		return err
	}
	first := w.backend == 0
	if first {
		if err := w.conn.QueryRow(ctx, "SELECT pg_backend_pid()").Scan(&w.backend); err != nil {
			return err
		}
		w.lookout, _ = pgx.ConnectConfig(ctx, w.conn.Config()) // Without it, the blockers go unnamed.
	}
	timeout := lockTimeout
	var names, transactions []string
	for _, b := range w.blockers {
		names = append(names, b.String())
		if b.Role == "" {
			timeout = autovacuumTimeout
		} else {
			transactions = append(transactions, b.Transaction)
		}
	}
	if !first {
		if len(names) == 0 {
			names = []string{"a lock"}
		}
		w.notify(fmt.Sprintf("%s waits for %s; it lets others go first, and tries again", place, strings.Join(names, ", and ")))
	}
	for until := time.Now().Add(mostPause); ; {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(leastPause):
		}
		if time.Now().After(until) || !w.anyOpen(ctx, transactions) {
			return w.limit(ctx, timeout)
		}
	}
}

func (w *lockWaiter) anyOpen(ctx context.Context, transactions []string) (open bool) {
	err := w.conn.QueryRow(ctx, "SELECT EXISTS (SELECT FROM pg_locks WHERE virtualtransaction = ANY ($1))", transactions).Scan(&open)
	return err == nil && open
}

func (w *lockWaiter) close(ctx context.Context) {
	if w.lookout != nil {
		_ = w.lookout.Close(ctx)
	}
}
