// Package lockfile keeps two processes out of one folder. The kernel holds the
// lock, so a crash cannot leave it behind. Any goroutine may call it.
package lockfile

import (
	"errors"
	"os"
)

// ErrHeld means that another process has the lock.
var ErrHeld = errors.New("locked by another process")

// Take creates path if need be and locks it, until the file has been closed
// here and in every child that inherited it.
func Take(path string) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	if err := lock(file); err != nil {
		_ = file.Close()
		return nil, &os.PathError{Op: "lock", Path: path, Err: err}
	}
	return file, nil
}
