package migrations

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"
)

// A setPlan is the result of comparing one set with the database's history.
type setPlan struct {
	source
	all     []Migration
	pending []file

	versions    []version // of its routines
	routinesDue bool
	notice      string // why the routines are not applied, if they differ from the database's

	empty     bool // nothing of the set has been applied, so no server can be using it
	unclaimed bool // the database does not know yet that it belongs to the set's game
}

func (p *setPlan) hasWork() bool { return len(p.pending) > 0 || p.routinesDue || p.unclaimed }

// makePlans returns the plans together with an error if the history contradicts a set.
func makePlans(ctx context.Context, conn *pgx.Conn, sets []Set) (plans []*setPlan, _ error) {
	var conflicts []error
	for i, set := range sets {
		if set.Name == "" || slices.ContainsFunc(sets[:i], func(s Set) bool { return s.Name == set.Name }) {
			return nil, fmt.Errorf("each set of migrations needs a name of its own, and set %d has %q", i+1, set.Name)
		}
		src, err := set.read()
		if err != nil {
			return nil, fmt.Errorf("%s migrations: %w", set.Name, err)
		}
		p := &setPlan{source: src}
		if p.unclaimed, err = checkGame(ctx, conn, set.Game); err != nil {
			return nil, err
		}
		history, err := readHistory(ctx, conn, set.Name)
		if err != nil {
			return nil, fmt.Errorf("read lamina.migrations: %w", err)
		}
		for _, conflict := range p.add(p.files, history) {
			conflicts = append(conflicts, fmt.Errorf("%s migrations: %w", set.Name, conflict))
		}
		if p.routines != nil {
			if p.versions, err = readVersions(ctx, conn, set.Name); err != nil {
				return nil, fmt.Errorf("read lamina.routine_versions: %w", err)
			}
			if conflict := p.planRoutines(); conflict != nil {
				conflicts = append(conflicts, fmt.Errorf("%s migrations: %w", set.Name, conflict))
			}
		}
		p.empty = len(history)+len(p.versions) == 0
		plans = append(plans, p)
	}
	return plans, errors.Join(conflicts...)
}

// add merges one set's files with its history. Both are in order of version.
func (p *setPlan) add(files, history []file) (conflicts []error) {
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
