package postgres

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/jackc/pgx/v5"
)

// StartStandby starts a server that streams from s. options.Dir must have no data yet.
// The standby is asynchronous unless s has synchronous_standby_names set.
func (s *Server) StartStandby(ctx context.Context, options Options) (*Server, error) {
	return startBehind(ctx, options, s)
}

// Follow makes the server a standby of primary, at the same URL. Its own data is discarded.
func (s *Server) Follow(ctx context.Context, primary *Server) error {
	if err := s.Halt(ctx); err != nil {
		return err
	}
	if err := s.copyData(ctx, primary); err != nil {
		return err
	}
	return s.launch(ctx)
}

// copyData takes a base backup, and sets it up to stream from the primary.
func (s *Server) copyData(ctx context.Context, primary *Server) error {
	if _, err := os.Stat(s.Bin("pg_basebackup")); err != nil {
		return fmt.Errorf("a standby needs pg_basebackup, which this PostgreSQL lacks: %w", err)
	}
	if err := errors.Join(os.RemoveAll(s.DataDir()), os.Mkdir(s.DataDir(), 0o700)); err != nil {
		return err
	}
	cmd := s.account.command(s.Bin("pg_basebackup"))
	defer cmd.close()
	cmd.Args = append(cmd.Args, "-D", cmd.lend(s.DataDir()), "-h", cmd.lend(primary.sockets), "-p", port, "-U", superuser,
		"--checkpoint=fast", "--no-sync", "--no-manifest")
	if err := s.runTool(ctx, "pg_basebackup", cmd); err != nil {
		return err
	}
	s.primary = primary
	return os.WriteFile(filepath.Join(s.DataDir(), "standby.signal"), nil, 0o644) //nolint:gosec // PostgreSQL may run as another user.
}

// streamFromPrimary adds what a standby needs to its command.
func (s *Server) streamFromPrimary(cmd *command) {
	if s.primary == nil {
		return
	}
	host := strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(cmd.lend(s.primary.sockets))
	cmd.Args = append(cmd.Args, "-c", "wal_retrieve_retry_interval=100ms",
		"-c", fmt.Sprintf("primary_conninfo=host='%s' port=%s user=%s", host, port, superuser))
}

// Promote makes a standby the primary, with as much as it has received.
func (s *Server) Promote(ctx context.Context) error {
	if err := s.exec(ctx, "SELECT pg_promote()"); err != nil {
		return fmt.Errorf("promote the standby: %w", err)
	}
	s.primary = nil
	return nil
}

// Set changes a setting of the running server for good. Its later standbys inherit it.
func (s *Server) Set(ctx context.Context, name, value string) error {
	return s.exec(ctx, fmt.Sprintf("ALTER SYSTEM SET %s = '%s'", pgx.Identifier{name}.Sanitize(), strings.ReplaceAll(value, "'", "''")),
		"SELECT pg_reload_conf()")
}

// CancelReplicationWaits ends the wait of each commit for the synchronous standby,
// as an operator or a driver's timeout does.
func (s *Server) CancelReplicationWaits(ctx context.Context) error {
	return s.exec(ctx, "SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE wait_event = 'SyncRep'")
}

func (s *Server) exec(ctx context.Context, statements ...string) error {
	conn, err := pgx.Connect(ctx, s.URL("postgres"))
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close(ctx) }()
	for _, sql := range statements {
		if _, err := conn.Exec(ctx, sql); err != nil {
			return err
		}
	}
	return nil
}
