// Package postgres runs a private PostgreSQL for development, code generation and
// tests. It listens only on a Unix socket in a folder that other users cannot
// enter, and ends with the process that started it.
//
// URL and CreateDatabase are safe on any goroutine. The other methods belong to
// the goroutine that owns the Server.
package postgres

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/lamina-mmo/lamina/internal/base/child"
	"github.com/lamina-mmo/lamina/internal/base/socketdir"
)

const (
	superuser    = "postgres"
	port         = "5432" // Only a part of the socket's name.
	startTimeout = 2 * time.Minute
	stopTimeout  = 30 * time.Second
	pollInterval = 20 * time.Millisecond
)

// Options says how to run the server.
type Options struct {
	// Dir keeps the data between runs. If empty, it is temporary and Stop removes it.
	Dir string
	// Fsync makes commits durable.
	Fsync bool
	// Notify, if set, is told of slow steps, such as a download.
	Notify func(message string)
}

// Server is a running PostgreSQL.
type Server struct {
	options Options
	account account
	install install
	sockets string
	lock    *os.File
	process *child.Process
	primary *Server  // if this one is a standby
	frozen  []int    // The processes that Freeze has stopped.
	scratch []string // Folders that Stop removes.
}

// Start returns once the server accepts connections. ctx bounds only the start.
func Start(ctx context.Context, options Options) (*Server, error) {
	return startBehind(ctx, options, nil)
}

func startBehind(ctx context.Context, options Options, primary *Server) (*Server, error) {
	if options.Notify == nil {
		options.Notify = func(string) {}
	}
	s := &Server{options: options, primary: primary}
	err := s.prepare(ctx)
	if err == nil {
		err = s.launch(ctx)
	}
	if err != nil {
		_ = s.Stop() // An error in cleaning up would only hide the start's own.
		return nil, fmt.Errorf("start PostgreSQL: %w", err)
	}
	return s, nil
}

// prepare makes the folders and the data, and chooses the account and the binaries.
func (s *Server) prepare(ctx context.Context) (err error) {
	if err := s.claimDir(ctx); err != nil {
		return err
	}
	major, err := dataVersion(s.DataDir())
	if err != nil {
		return err
	}
	if s.account, err = chooseAccount(s.DataDir()); err != nil {
		return err
	}
	if s.install, err = s.findInstall(ctx, major); err != nil {
		return err
	}
	if s.sockets, err = socketdir.Make(filepath.Join(s.options.Dir, "run")); err != nil {
		return err
	}
	s.scratch = append(s.scratch, s.sockets)
	switch {
	case s.primary != nil:
		return s.copyData(ctx, s.primary)
	case major == 0:
		return s.initData(ctx)
	}
	return nil
}

func (s *Server) launch(ctx context.Context) error {
	if err := s.removeStalePID(); err != nil {
		return err
	}
	cmd := s.account.command(s.Bin("postgres"))
	defer cmd.close()
	cmd.Args = append(cmd.Args, "-D", cmd.lend(s.DataDir()), "-k", cmd.lend(s.sockets), "-p", port,
		"-c", "listen_addresses=",
		"-c", "unix_socket_permissions=0700",
		"-c", "max_connections=200",
		"-c", fmt.Sprintf("fsync=%t", s.options.Fsync))
	s.streamFromPrimary(cmd)
	cmd.inherit(s.lock)
	process, err := cmd.start(s.logFile())
	if err != nil {
		return err
	}
	s.process = process
	if err := s.recordPID(); err != nil {
		return err
	}
	return s.awaitReady(ctx)
}

func (s *Server) awaitReady(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for {
		conn, err := pgconn.Connect(ctx, s.URL("postgres"))
		if err == nil {
			return conn.Close(ctx)
		}
		select {
		case <-s.process.Done():
			return s.Wait()
		case <-ctx.Done():
			return fmt.Errorf("no answer (see %s): %w", s.logFile(), ctx.Err())
		case <-time.After(pollInterval):
		}
	}
}

// URL returns the connection string of a database, for pgx or psql.
func (s *Server) URL(database string) string {
	// libpq does not read + as a space.
	host := strings.NewReplacer("+", "%20", "%2F", "/").Replace(url.QueryEscape(s.sockets))
	return fmt.Sprintf("postgres://%s@/%s?host=%s&port=%s&sslmode=disable", superuser, url.PathEscape(database), host, port)
}

// Bin returns the path of one of this installation's programs, such as psql.
func (s *Server) Bin(program string) string { return s.install.program(program) }

// PID returns the id of the server's first process, the parent of the others.
func (s *Server) PID() int { return s.process.PID() }

// Done is closed when the server has ended.
func (s *Server) Done() <-chan struct{} { return s.process.Done() }

// Wait waits for the server to end, and describes how it did.
func (s *Server) Wait() error {
	if err := s.process.Wait(); err != nil {
		return fmt.Errorf("postgres ended (%w): %s", err, lastComplaint(s.logFile()))
	}
	return errors.New("postgres was shut down")
}

// Restart stops the server if it still runs, and starts it again at the same URL.
func (s *Server) Restart(ctx context.Context) error {
	if err := s.Halt(ctx); err != nil {
		return err
	}
	return s.launch(ctx)
}

// Halt shuts the server down if it still runs, and keeps its data for a Restart.
func (s *Server) Halt(ctx context.Context) error {
	if err := s.shutDown(); err != nil {
		return err
	}
	// Taking the lock afresh waits for the last process of the old server.
	_ = s.lock.Close()
	return s.takeLock(ctx)
}

// Stop shuts the server down and removes what was temporary.
func (s *Server) Stop() error {
	err := s.shutDown()
	for _, dir := range s.scratch {
		err = errors.Join(err, os.RemoveAll(dir))
	}
	s.scratch = nil
	if s.lock != nil {
		_ = s.lock.Close()
	}
	return err
}

func (s *Server) shutDown() error {
	s.Thaw()
	if s.process == nil || s.process.Ended() {
		return nil
	}
	// SIGINT is the fast shutdown: it ends open sessions and writes a checkpoint.
	if err := s.process.Stop(syscall.SIGINT, stopTimeout); err != nil {
		return fmt.Errorf("stop PostgreSQL: %w", err)
	}
	return nil
}
