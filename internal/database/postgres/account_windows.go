package postgres

import (
	"os"
	"syscall"
)

// account is who PostgreSQL runs as: on Windows, always the current user.
type account struct{}

func chooseAccount(string) (account, error) { return account{}, nil }

func (account) attributes() *syscall.SysProcAttr { return nil }

func (*command) lend(dir string) string { return dir }

// inherit has nothing to do: the server's processes end with their job.
func (*command) inherit(*os.File) {}
