package postgres

import (
	"errors"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"

	"github.com/lamina-mmo/lamina/internal/base/child"
)

// orphanSignal is PostgreSQL's immediate shutdown. Unlike SIGKILL it lets the
// server end its other processes and free its shared memory.
const orphanSignal = syscall.SIGQUIT

// command is one of PostgreSQL's programs, about to run under an account.
type command struct {
	*exec.Cmd
	account account
	opened  []*os.File
	err     error // From lend, reported by start.
}

func (a account) command(program string) *command {
	cmd := exec.Command(program)
	cmd.SysProcAttr = a.attributes()
	// The account may have no access to our working folder.
	cmd.Dir = string(os.PathSeparator)
	// PGDATA, PGPORT and the like are meant for the user's own server.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "PG") })
	cmd.Env = append(cmd.Env, "LC_ALL=C")
	return &command{Cmd: cmd, account: a}
}

// start runs the program with its output in logFile, which it empties first.
func (c *command) start(logFile string) (*child.Process, error) {
	log, err := os.OpenFile(logFile, os.O_WRONLY|os.O_CREATE|os.O_TRUNC|os.O_APPEND, 0o600)
	if err == nil {
		c.opened = append(c.opened, log)
	}
	if err := errors.Join(c.err, err); err != nil {
		return nil, err
	}
	c.Stdout, c.Stderr = log, log
	return child.Start(c.Cmd, orphanSignal)
}

// close releases our copies of the files that were opened for the program.
func (c *command) close() {
	for _, file := range c.opened {
		_ = file.Close()
	}
}
