package db

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/lamina-mmo/lamina/internal/database/procs"
	"github.com/lamina-mmo/lamina/layers/queue"
)

// The timeouts within a shared transaction, which bound how long one call can hold up the others. A
// call that exceeds them runs again, alone. Another batch keeps its locks for a round trip or two, so
// the time of two round trips is added to each timeout.
const (
	sharedStatementTimeout = 100 * time.Millisecond
	sharedLockTimeout      = 20 * time.Millisecond
)

// control holds the steps that one connection puts around calls.
type control struct {
	begin, beginReads, commit, rollback step
	checkDeferred                       step
	limit, guard, receipts, replicate   step
	// Each place in a batch has a savepoint of its own, because a stub may reject
	// its result when the calls after it have already run.
	savepoint, rollbackTo [maxBatch]step
	// These follow a shielded call; see [transaction.shield].
	resumeAt, release [maxBatch]step
	// The clock is read before and after a call that is timed.
	clock [2 * maxBatch]step
	// reset and cleanUp undo all that an isolated call may have done to the session. reset runs within the
	// transaction, and cleanUp does the rest after it.
	reset, cleanUp []*step
}

func prepareControl(ctx context.Context, conn *connection, config Config) (*control, error) {
	configure := new(step)
	c := &control{
		// The guard must see what was committed while it waited, whatever the database's default is.
		begin: step{sql: "BEGIN ISOLATION LEVEL READ COMMITTED"},
		// PostgreSQL lets a STABLE function write through another function, which would bypass the guard.
		beginReads:    step{sql: "BEGIN ISOLATION LEVEL READ COMMITTED READ ONLY"},
		commit:        step{sql: "COMMIT"},
		rollback:      step{sql: "ROLLBACK"},
		checkDeferred: step{sql: "SET CONSTRAINTS ALL IMMEDIATE"},
		reset:         []*step{{sql: "SET SESSION AUTHORIZATION DEFAULT"}, {sql: "RESET ROLE"}, {sql: "RESET ALL"}, configure},
		cleanUp: []*step{
			{sql: "CLOSE ALL"}, {sql: "UNLISTEN *"}, {sql: "DISCARD TEMP"}, {sql: "SELECT pg_catalog.pg_advisory_unlock_all()"}, configure,
		},
	}
	frequent := []*step{&c.begin, &c.beginReads, &c.commit}
	for i := range maxBatch {
		c.savepoint[i].sql = "SAVEPOINT s" + strconv.Itoa(i)
		c.rollbackTo[i].sql = "ROLLBACK TO s" + strconv.Itoa(i)
		c.resumeAt[i] = step{sql: c.rollbackTo[i].sql, resumes: true}
		c.release[i].sql = "RELEASE s" + strconv.Itoa(i)
		frequent = append(frequent, &c.savepoint[i])
	}
	const clock = "SELECT pg_catalog.clock_timestamp()"
	sqls := []string{clock}
	for _, s := range frequent {
		sqls = append(sqls, s.sql)
	}
	for _, call := range []queue.Statement{
		procs.GuardWrites{}, procs.StoreReceipts{}, procs.AwaitReplication{}, procs.LimitTransaction{}, conn.settings,
	} {
		sql, _ := call.SQL()
		sqls = append(sqls, sql)
	}
	if err := conn.prepareAll(ctx, sqls); err != nil {
		return nil, err
	}
	for _, s := range frequent {
		s.statement = conn.prepared[s.sql]
	}
	for i := range c.clock {
		c.clock[i].statement, c.clock[i].args.ResultFormats = conn.prepared[clock], []int16{pgx.BinaryFormatCode}
	}
	if _, err := conn.send(ctx, &c.clock[0]); err != nil { // to learn the time of a round trip
		return nil, err
	}
	network := 2 * conn.trips.least()
	return c, errors.Join(
		conn.bind(ctx, configure, conn.settings),
		conn.bind(ctx, &c.replicate, procs.AwaitReplication{}),
		conn.bind(ctx, &c.limit, procs.LimitTransaction{
			StatementMs: min(sharedStatementTimeout+network, config.StatementTimeout).Milliseconds(),
			LockMs:      min(sharedLockTimeout+network, config.LockTimeout).Milliseconds(),
		}))
}
