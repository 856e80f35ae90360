package postgres

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/lamina-mmo/lamina/internal/base/lockfile"
)

// dirMode lets the account that runs PostgreSQL pass through to its own folders.
const dirMode = 0o711

// lockTimeout gives a server whose parent was just killed the time to end.
const lockTimeout = 10 * time.Second

// DataDir returns the folder with the server's data.
func (s *Server) DataDir() string { return filepath.Join(s.options.Dir, "data") }

func (s *Server) logFile() string { return filepath.Join(s.options.Dir, "postgres.log") }

// claimDir creates the server's folder and locks it.
func (s *Server) claimDir(ctx context.Context) (err error) {
	if s.options.Dir == "" {
		if s.options.Dir, err = os.MkdirTemp("", "lamina-postgres-"); err != nil {
			return err
		}
		s.scratch = append(s.scratch, s.options.Dir)
		if err := os.Chmod(s.options.Dir, dirMode); err != nil {
			return err
		}
	}
	if s.options.Dir, err = filepath.Abs(s.options.Dir); err != nil {
		return err
	}
	if err := os.MkdirAll(s.options.Dir, dirMode); err != nil {
		return err
	}
	return s.takeLock(ctx)
}

func (s *Server) takeLock(ctx context.Context) (err error) {
	deadline := time.After(lockTimeout)
	for {
		if s.lock, err = lockfile.Take(filepath.Join(s.options.Dir, "lock")); !errors.Is(err, lockfile.ErrHeld) {
			return err
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("another PostgreSQL is using %s: %w", s.options.Dir, ctx.Err())
		case <-deadline:
			return fmt.Errorf("another PostgreSQL is using %s", s.options.Dir)
		case <-time.After(pollInterval):
		}
	}
}

// dataVersion returns the major version that wrote a data folder, or 0 if there
// is no such folder.
func dataVersion(dir string) (int, error) {
	if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	}
	text, err := os.ReadFile(filepath.Join(dir, "PG_VERSION"))
	if err != nil {
		return 0, fmt.Errorf("%s is not usable as a data folder: %w", dir, err)
	}
	major, err := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil || major <= 0 {
		return 0, fmt.Errorf("%s is not usable as a data folder: its PG_VERSION holds %q", dir, text)
	}
	return major, nil
}

// initData builds the data folder under another name, so that an interrupted
// initdb never leaves half of one.
func (s *Server) initData(ctx context.Context) error {
	draft := s.DataDir() + ".new"
	if err := os.RemoveAll(draft); err != nil {
		return err
	}
	if err := os.Mkdir(draft, 0o700); err != nil {
		return err
	}
	cmd := s.account.command(s.Bin("initdb"))
	defer cmd.close()
	cmd.Args = append(cmd.Args, "-D", cmd.lend(draft), "-U", superuser, "--auth-local=trust", "--auth-host=reject",
		"--encoding=UTF8", "--locale=C")
	if !s.options.Fsync {
		cmd.Args = append(cmd.Args, "--no-sync")
	}
	if err := s.runTool(ctx, "initdb", cmd); err != nil {
		return err
	}
	return os.Rename(draft, s.DataDir())
}

// runTool runs a program that fills the data folder.
func (s *Server) runTool(ctx context.Context, name string, cmd *command) error {
	cmd.inherit(s.lock)
	process, err := cmd.start(s.logFile())
	if err != nil {
		return err
	}
	select {
	case <-process.Done():
	case <-ctx.Done():
		_ = process.Stop(orphanSignal, stopTimeout)
		return ctx.Err()
	}
	if err := process.Wait(); err != nil {
		return fmt.Errorf("%s failed (%w): %s", name, err, lastComplaint(s.logFile()))
	}
	return nil
}

// recordPID notes in the lock file which server was started under the lock.
func (s *Server) recordPID() error {
	_, err := s.lock.WriteAt(fmt.Appendf(nil, "%-20d", s.PID()), 0)
	return err
}

// removeStalePID clears what a crash left. PostgreSQL does that itself, unless
// the old id now belongs to a zombie or to another process. Every process of a
// server that we started inherits the lock, so holding it proves them all gone.
// A server that somebody started by hand is left for PostgreSQL to judge.
func (s *Server) removeStalePID() error {
	recorded := make([]byte, 20)
	n, _ := s.lock.ReadAt(recorded, 0) // A new lock file is empty.
	path := filepath.Join(s.DataDir(), "postmaster.pid")
	if text, err := os.ReadFile(path); err == nil {
		pid, _, _ := strings.Cut(string(text), "\n")
		if pid != "" && pid != strings.TrimSpace(string(recorded[:n])) {
			return nil
		}
	}
	return errors.Join(os.RemoveAll(path), os.RemoveAll(filepath.Join(s.sockets, ".s.PGSQL."+port+".lock")))
}

// lastComplaint picks from a log the line most likely to explain a failure.
func lastComplaint(logFile string) string {
	text, err := os.ReadFile(logFile)
	if err != nil {
		return err.Error()
	}
	lines := strings.Split(strings.TrimSpace(string(text)), "\n")
	for _, line := range slices.Backward(lines) {
		if strings.Contains(line, "FATAL:") || strings.Contains(line, "PANIC:") || strings.Contains(line, "error:") {
			return line
		}
	}
	return lines[len(lines)-1]
}
