// Package socketdir makes a private folder for Unix sockets, whose paths the
// kernel limits to about 100 bytes. It holds no state, so any goroutine may call it.
package socketdir

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// maxLength leaves 24 bytes for a socket's name under macOS's limit of 103.
const maxLength = 78

// Make creates an empty folder of mode 0700, which the caller removes. It is the
// absolute path preferred if that is fit for sockets, and otherwise a temporary
// folder. The caller must be the only user of preferred: sockets left there by a
// crash are removed.
func Make(preferred string) (string, error) {
	removeStale(preferred)
	if fit(preferred) && os.Mkdir(preferred, 0o700) == nil {
		return preferred, nil
	}
	parent, err := filepath.Abs(os.TempDir())
	if err != nil || !fit(filepath.Join(parent, "lamina-4294967295")) {
		parent = "/tmp"
	}
	return os.MkdirTemp(parent, "lamina-")
}

// removeStale removes dir if it holds only sockets and their lock files.
// Any other file may be the user's, so the folder then stays.
func removeStale(dir string) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return
	}
	for _, entry := range entries {
		if entry.Type() == fs.ModeSocket {
			_ = os.Remove(filepath.Join(dir, entry.Name()))
			_ = os.Remove(filepath.Join(dir, entry.Name()+".lock"))
		}
	}
	_ = os.Remove(dir)
}

// fit reports whether dir is short enough for sockets. It also refuses commas and quotes, which PostgreSQL reads as list syntax.
func fit(dir string) bool {
	return len(dir) <= maxLength && !strings.ContainsAny(dir, ",\"\n")
}
