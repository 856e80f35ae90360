package migrations

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/lamina-mmo/lamina/internal/database/routines"
)

// routinesName stands for a set's routines in a list of migrations.
const routinesName = routines.FolderName + "/"

// A version is one state of a set's routines that the database has had.
type version struct {
	ID        int64
	Revision  int64
	Checksum  string
	AppliedAt time.Time
}

// readVersions returns them oldest first.
func readVersions(ctx context.Context, conn *pgx.Conn, set string) ([]version, error) {
	if exists, err := hasTable(ctx, conn, "routine_versions"); err != nil || !exists {
		return nil, err
	}
	rows, _ := conn.Query(ctx, `SELECT id, revision, checksum, applied_at FROM lamina.routine_versions WHERE set_name = $1 ORDER BY id`, set)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[version])
}

// current returns the version that the database has, or the zero version.
func (p *setPlan) current() (v version) {
	if len(p.versions) > 0 {
		v = p.versions[len(p.versions)-1]
	}
	return v
}

// planRoutines decides whether the set's routines are applied, once its migrations have been compared with the history.
// Only an old build may run with other routines than its own. For any other, it returns an error.
func (p *setPlan) planRoutines() (conflict error) {
	ours, current := p.routines, p.current()
	entry := Migration{Set: p.Name, Version: ours.Revision, Name: routinesName}
	had := slices.ContainsFunc(p.versions, func(v version) bool { return v.Checksum == ours.Checksum })
	// A version that has been replaced, or that an operator has taken back, does not return with a restart.
	replaced := slices.ContainsFunc(p.versions, func(v version) bool { return v.Revision == ours.Revision && v.Checksum == ours.Checksum })
	behind := slices.ContainsFunc(p.all, func(m Migration) bool { return m.Newer })
	const kept = "the database keeps its routines, because they are later than those of this build. " +
		"If this build lacks none of their changes, or if you want to go back, run its command: migrate routines"
	switch {
	case ours.Checksum == current.Checksum && len(p.pending) == 0:
		entry.AppliedAt = current.AppliedAt
	// A migration may drop a routine or change its types, so the same routines are applied again after one.
	case ours.Checksum == current.Checksum, p.ReapplyRoutines, !behind && !replaced && ours.Revision >= current.Revision:
		p.routinesDue = true
	case behind, had && len(p.pending) == 0 && !p.RequireRoutines:
		entry.AppliedAt, entry.Newer, p.notice = current.AppliedAt, true, kept
	default:
		entry.AppliedAt, entry.Newer, conflict = current.AppliedAt, true, errors.New(kept)
	}
	p.all = append(p.all, entry)
	return conflict
}

// ApplicationName returns the application_name that a game server with this set gives to its connections. By that
// name, [Up] knows which versions of the routines are in use.
func (s Set) ApplicationName(serverID string) (string, error) {
	src, err := s.read()
	tag := "none"
	if src.routines != nil {
		tag = tagOf(src.routines.Checksum)
	}
	// PostgreSQL keeps 63 bytes.
	return fmt.Sprintf("lamina %.38s (routines %s)", serverID, tag), err
}

func tagOf(checksum string) string { return checksum[:6] }

var serverName = regexp.MustCompile(`^lamina (\S+) \(routines (\w+)\)$`)

// otherServers returns the game servers that are connected and have other migrations or routines than this build, and
// the id of the oldest version among them. A version that the database has never had counts as 0.
func (r *runner) otherServers(ctx context.Context) (ids []string, oldest int64, _ error) {
	if _, err := r.locks.conn.Exec(ctx, `SELECT pg_stat_clear_snapshot()`); err != nil {
		return nil, 0, err
	}
	rows, _ := r.locks.conn.Query(ctx, `
		SELECT DISTINCT application_name FROM pg_stat_activity WHERE datname = current_database() AND application_name ^@ 'lamina ' ORDER BY 1`)
	names, err := pgx.CollectRows(rows, pgx.RowTo[string])
	oldest = r.current().ID
	for _, name := range names {
		server := serverName.FindStringSubmatch(name)
		if server == nil || server[2] == tagOf(r.routines.Checksum) && len(r.pending) == 0 {
			continue
		}
		var its int64
		for _, v := range r.versions {
			if tagOf(v.Checksum) == server[2] {
				its = v.ID
			}
		}
		ids, oldest = append(ids, server[1]), min(oldest, its)
	}
	return ids, oldest, err
}
