//go:build unix

package postgres

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"runtime"
	"strconv"
	"syscall"
)

// account is who PostgreSQL runs as, since it refuses to run as root.
type account struct {
	other *syscall.Credential // nil for the current user.
}

// chooseAccount picks the current user, unless that is root. For root it picks the owner
// of the data folder if there is one, and otherwise the user postgres or nobody.
func chooseAccount(dataDir string) (account, error) {
	if os.Geteuid() != 0 {
		return account{}, nil
	}
	if info, err := os.Stat(dataDir); err == nil {
		if owner := info.Sys().(*syscall.Stat_t); owner.Uid != 0 {
			return account{&syscall.Credential{Uid: owner.Uid, Gid: owner.Gid}}, nil
		}
	}
	for _, name := range []string{"postgres", "nobody"} {
		found, err := user.Lookup(name)
		if err != nil {
			continue
		}
		uid, uidErr := strconv.Atoi(found.Uid)
		gid, gidErr := strconv.Atoi(found.Gid)
		if uidErr == nil && gidErr == nil {
			return account{&syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}}, nil
		}
	}
	return account{}, errors.New("it does not run as root, and there is no user postgres or nobody: create one, or run as an ordinary user")
}

func (a account) attributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Credential: a.other}
}

// adopt makes the account the owner of a folder and of all in it.
func (a account) adopt(dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	if info, err := root.Stat("."); err != nil || info.Sys().(*syscall.Stat_t).Uid == a.other.Uid {
		return err
	}
	return fs.WalkDir(root.FS(), ".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		return root.Lchown(filepath.FromSlash(path), int(a.other.Uid), int(a.other.Gid))
	})
}

// lend makes a folder usable by the program's account, and returns the path that the program must use for it.
//
// The account is often barred from a folder above, such as /root. On Linux the
// program therefore inherits the folder already open and names it through /proc,
// which checks no parent and needs no privilege that a container might lack.
func (c *command) lend(dir string) string {
	if c.account.other == nil {
		return dir
	}
	c.err = errors.Join(c.err, c.account.adopt(dir))
	if runtime.GOOS != "linux" {
		return dir
	}
	file, err := os.Open(dir)
	if err != nil {
		c.err = errors.Join(c.err, err)
		return dir
	}
	c.opened = append(c.opened, file)
	c.inherit(file)
	const standardStreams = 3
	return fmt.Sprintf("/proc/self/fd/%d", standardStreams+len(c.ExtraFiles)-1)
}

// inherit keeps a file open in the program and in all its children.
func (c *command) inherit(file *os.File) { c.ExtraFiles = append(c.ExtraFiles, file) }
