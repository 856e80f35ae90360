package db

import (
	"context"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/lamina-mmo/lamina/internal/procs"
)

// The timeouts within a shared transaction, which bound how long one call can
// hold up the others. A call that exceeds them runs again, alone.
const (
	sharedStatementTimeout = 100 * time.Millisecond
	sharedLockTimeout      = 20 * time.Millisecond
)

// control holds the steps that one connection puts around calls.
type control struct {
	begin, commit, rollback step
	checkDeferred           step
	limit, guard, receipts  step
	// Each place in a batch has a savepoint of its own, because a stub may reject
	// its result when the calls after it have already run.
	savepoint, rollbackTo [maxBatch]step
	// The clock is read before and after a call that is timed.
	clock [2 * maxBatch]step
}

func prepareControl(ctx context.Context, conn *connection, config Config) (*control, error) {
	c := &control{
		// The guard must see what was committed while it waited, whatever the database's default is.
		begin:         step{sql: "BEGIN ISOLATION LEVEL READ COMMITTED"},
		commit:        step{sql: "COMMIT"},
		rollback:      step{sql: "ROLLBACK"},
		checkDeferred: step{sql: "SET CONSTRAINTS ALL IMMEDIATE"},
	}
	frequent := []*step{&c.begin, &c.commit}
	for i := range maxBatch {
		c.savepoint[i].sql = "SAVEPOINT s" + strconv.Itoa(i)
		c.rollbackTo[i].sql = "ROLLBACK TO s" + strconv.Itoa(i)
		frequent = append(frequent, &c.savepoint[i])
	}
	for _, s := range frequent {
		var err error
		if s.statement, err = conn.prepare(ctx, s.sql); err != nil {
			return nil, err
		}
	}
	clock, err := conn.prepare(ctx, "SELECT pg_catalog.clock_timestamp()")
	if err != nil {
		return nil, err
	}
	for i := range c.clock {
		c.clock[i].statement, c.clock[i].args.ResultFormats = clock, []int16{pgx.BinaryFormatCode}
	}
	// It is bound again for each batch, when a first use would come too late to prepare it.
	if err := conn.bind(ctx, &c.receipts, procs.StoreReceipts{}); err != nil {
		return nil, err
	}
	return c, conn.bind(ctx, &c.limit, procs.LimitTransaction{
		StatementMs: min(sharedStatementTimeout, config.StatementTimeout).Milliseconds(),
		LockMs:      min(sharedLockTimeout, config.LockTimeout).Milliseconds(),
	})
}
