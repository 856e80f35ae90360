// Package migrations holds the framework's tables and procedures, and applies
// them and a game's own to a database. It owns the table lamina.migrations.
// Each call uses a connection of its own, and any number of goroutines and
// processes may call at once.
package migrations

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/lamina-mmo/lamina/internal/database/pgdial"
	"github.com/lamina-mmo/lamina/internal/database/sqlscript"
)

// A Migration is one file of a set.
type Migration struct {
	Set     string
	Version int64
	Name    string // of the file
	// AppliedAt is zero while the migration is pending.
	AppliedAt time.Time
	// Newer says that a later release applied it, and this one has no such file.
	Newer bool
}

// Up applies the pending migrations of each set in turn, and returns those that it applied, even when
// a later one fails. It applies nothing if the database's history contradicts any set. While another
// process migrates, it waits for as long as ctx allows. It also waits for a table that is locked, for
// example by a backup, and lets other queries of that table run meanwhile.
func Up(ctx context.Context, url string, sets ...Set) ([]Migration, error) {
	return UpNotifying(ctx, url, func(string) {}, sets...)
}

// UpNotifying is [Up], and calls notify every few seconds with a sentence about
// who holds the lock that a migration waits for.
func UpNotifying(ctx context.Context, url string, notify func(message string), sets ...Set) ([]Migration, error) {
	conn, err := sqlscript.Connect(ctx, url, pgdial.ConnectPrimary)
	if err != nil {
		return nil, err
	}
	defer conn.Close(ctx) // which also releases the lock
	if err := pgdial.Check(ctx, conn); err != nil {
		return nil, err
	}

	// The usual start has nothing to do, and needs no lock and no right to create.
	if p, err := makePlan(ctx, conn, sets); err != nil || len(p.pending) == 0 {
		return nil, err
	}
	if err := lock(ctx, conn); err != nil {
		return nil, fmt.Errorf("wait for another process to finish migrating: %w", err)
	}
	p, err := makePlan(ctx, conn, sets)
	if err != nil {
		return nil, err
	}
	if err := createHistory(ctx, conn); err != nil {
		return nil, fmt.Errorf("create lamina.migrations: %w", err)
	}
	locks := &lockWaiter{conn: conn, notify: notify}
	defer locks.close(ctx)
	var applied []Migration
	for _, f := range p.pending {
		if f.AppliedAt, err = apply(ctx, locks, f); err != nil {
			return applied, fmt.Errorf("%s migrations: %w", f.Set, err)
		}
		applied = append(applied, f.Migration)
	}
	return applied, nil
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
	p, err := makePlan(ctx, conn, sets)
	return p.all, err
}

// A plan is the result of comparing the sets with the database's history.
type plan struct {
	all     []Migration
	pending []file
}

func makePlan(ctx context.Context, conn *pgx.Conn, sets []Set) (plan, error) {
	var p plan
	var conflicts []error
	for i, set := range sets {
		if set.Name == "" || slices.ContainsFunc(sets[:i], func(s Set) bool { return s.Name == set.Name }) {
			return plan{}, fmt.Errorf("each set of migrations needs a name of its own, and set %d has %q", i+1, set.Name)
		}
		files, err := set.read()
		if err != nil {
			return plan{}, fmt.Errorf("%s migrations: %w", set.Name, err)
		}
		history, err := readHistory(ctx, conn, set.Name)
		if err != nil {
			return plan{}, fmt.Errorf("read lamina.migrations: %w", err)
		}
		for _, conflict := range p.add(files, history) {
			conflicts = append(conflicts, fmt.Errorf("%s migrations: %w", set.Name, conflict))
		}
	}
	return p, errors.Join(conflicts...)
}

// add merges one set's files with its history. Both are in order of version.
func (p *plan) add(files, history []file) (conflicts []error) {
	for len(files) > 0 {
		f := files[0]
		switch {
		case len(history) == 0:
			p.all, p.pending, files = append(p.all, f.Migration), append(p.pending, f), files[1:]
		case f.Version < history[0].Version:
			latest := history[len(history)-1]
			conflicts = append(conflicts, fmt.Errorf("%s is out of order, as %s is already applied: give it a version above %d", f.Name, latest.Name, latest.Version))
			p.all, files = append(p.all, f.Migration), files[1:]
		case f.Version > history[0].Version:
			conflicts = append(conflicts, fmt.Errorf("%s was applied, but its file is gone: restore it", history[0].Name))
			p.all, history = append(p.all, history[0].Migration), history[1:]
		default:
			if f.checksum != history[0].checksum {
				conflicts = append(conflicts, fmt.Errorf("%s has changed since it was applied: restore it, and make the change in a new migration", f.Name))
			}
			f.AppliedAt = history[0].AppliedAt
			p.all, files, history = append(p.all, f.Migration), files[1:], history[1:]
		}
	}
	for _, f := range history {
		f.Newer = true
		p.all = append(p.all, f.Migration)
	}
	return conflicts
}
