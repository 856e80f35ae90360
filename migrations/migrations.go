// Package migrations holds the framework's tables and procedures, and applies them and a game's own to a
// database: the migrations, which run once, and the routines, which are edited in place. It owns the
// tables that record what has been applied. Each call uses a connection of its own, and any number of
// goroutines and processes may call at once.
package migrations

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/lamina-mmo/lamina/internal/database/pgdial"
	"github.com/lamina-mmo/lamina/internal/database/sqlscript"
)

// A Migration is one file of a set, or all its routines. Those have the name "routines/", and their revision as the version.
type Migration struct {
	Set     string
	Version int64
	Name    string // of the file
	// AppliedAt is zero while the migration is pending.
	AppliedAt time.Time
	// Newer says that a later release applied it, and this one has no such file.
	Newer bool
}

// Up applies the pending migrations and the changed routines of each set in turn, and returns what it applied, even when
// something later fails. It applies nothing if the database's history contradicts any set. While another
// process migrates, it waits for as long as ctx allows. It also waits for a table that is locked, for
// example by a backup, and lets other queries of that table run meanwhile.
func Up(ctx context.Context, url string, sets ...Set) ([]Migration, error) {
	return UpNotifying(ctx, url, func(string) {}, sets...)
}

// UpNotifying is [Up], and calls notify every few seconds with a sentence about
// who holds the lock that a migration waits for. It also says so if it leaves routines alone because they are old.
func UpNotifying(ctx context.Context, url string, notify func(message string), sets ...Set) ([]Migration, error) {
	conn, err := sqlscript.Connect(ctx, url, pgdial.ConnectPrimary)
	if err != nil {
		return nil, err
	}
	defer conn.Close(ctx) // which also releases the lock

	// The usual start has nothing to do, and needs no lock and no right to create.
	var plans []*setPlan
	plan := func(ctx context.Context) (err error) {
		if err = pgdial.Check(ctx, conn); err == nil {
			plans, err = makePlans(ctx, conn, sets)
		}
		return err
	}
	locks := &lockWaiter{conn: conn, notify: notify}
	defer locks.close(ctx)
	err = promptly(ctx, plan)
	if err == nil && slices.ContainsFunc(plans, (*setPlan).hasWork) {
		if locks.probes, err = probeClient(ctx, conn); err != nil {
			return nil, err
		}
		if err := lock(ctx, conn); err != nil {
			return nil, fmt.Errorf("wait for another process to finish migrating: %w", err)
		}
		err = promptly(ctx, plan)
	}
	if err != nil {
		return nil, err
	}
	var applied []Migration
	for _, p := range plans {
		if p.notice != "" {
			notify(p.notice)
		}
		r := &runner{setPlan: p, locks: locks}
		err := r.run(ctx)
		applied = append(applied, r.applied...)
		if err != nil {
			return applied, fmt.Errorf("%s migrations: %w", p.Name, err)
		}
	}
	return applied, nil
}

// checkTimeout bounds the reads that show what a database has had applied. A connection that has fallen silent would keep them waiting for ever.
const checkTimeout = 20 * time.Second

// promptly runs such reads, and names the cause if they take too long.
func promptly(ctx context.Context, read func(context.Context) error) error {
	bounded, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	err := read(bounded)
	if err != nil && bounded.Err() != nil && ctx.Err() == nil {
		return fmt.Errorf("the database has not answered within %v: %w", checkTimeout, err)
	}
	return err
}

func (r *runner) run(ctx context.Context) error {
	if !r.hasWork() {
		return nil
	}
	if err := createTables(ctx, r.locks.conn, "migrations"); err != nil {
		return err
	}
	err := r.applyAll(ctx)
	// The claim comes last, as a game whose migrations fail may have been pointed at the wrong database.
	if r.unclaimed && err == nil {
		err = claim(ctx, r.locks.conn, r.Game)
	}
	return err
}

// Status lists the migrations of each set, applied or pending, and changes
// nothing. Where Up would refuse the history, it returns the list and that error.
func Status(ctx context.Context, url string, sets ...Set) ([]Migration, error) {
	conn, err := sqlscript.Connect(ctx, url, pgdial.Connect)
	if err != nil {
		return nil, err
	}
	defer conn.Close(ctx)
	if err := pgdial.Check(ctx, conn); err != nil {
		return nil, err
	}
	plans, err := makePlans(ctx, conn, sets)
	var all []Migration
	for _, p := range plans {
		all = append(all, p.all...)
	}
	return all, err
}
