// Package socketdir makes a private folder for Unix sockets, whose paths the
// kernel limits to about 100 bytes.
package socketdir

import (
	"os"
	"path/filepath"
	"strings"
)

// maxLength leaves 24 bytes for a socket's name under macOS's limit of 103.
const maxLength = 78

// Make creates an empty folder of mode 0700, which the caller removes. It is the
// absolute path preferred if that is fit for sockets, and otherwise a temporary
// folder. Whatever was at preferred is removed.
func Make(preferred string) (string, error) {
	if err := os.RemoveAll(preferred); err != nil {
		return "", err
	}
	if fit(preferred) {
		return preferred, os.Mkdir(preferred, 0o700)
	}
	parent, err := filepath.Abs(os.TempDir())
	if err != nil || !fit(filepath.Join(parent, "lamina-4294967295")) {
		parent = "/tmp"
	}
	return os.MkdirTemp(parent, "lamina-")
}

// fit also refuses commas and quotes, which PostgreSQL reads as list syntax.
func fit(dir string) bool {
	return len(dir) <= maxLength && !strings.ContainsAny(dir, ",\"\n")
}
