package postgres

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
)

const (
	// binVariable names the one folder to take initdb and postgres from.
	binVariable = "LAMINA_POSTGRES_BIN"
	oldestMajor = 14
)

// usualPlaces are where packages put PostgreSQL without adding it to PATH.
var usualPlaces = []string{
	"/usr/lib/postgresql/*/bin",
	"/usr/pgsql-*/bin",
	"/usr/libexec/postgresql*",
	"/usr/lib/postgresql*/bin",
	"/usr/local/pgsql/bin",
	"/opt/homebrew/opt/postgresql*/bin",
	"/usr/local/opt/postgresql*/bin",
	"/home/linuxbrew/.linuxbrew/opt/postgresql*/bin",
	"/opt/local/lib/postgresql*/bin",
	"/Applications/Postgres.app/Contents/Versions/*/bin",
	"/Library/PostgreSQL/*/bin",
	`C:\Program Files\PostgreSQL\*\bin`,
}

// install is a folder that holds initdb and postgres.
type install struct {
	dir   string
	major int
}

func (i install) program(name string) string {
	if runtime.GOOS == "windows" {
		name += ".exe"
	}
	return filepath.Join(i.dir, name)
}

// suits reports whether the installation can serve data of a major version,
// where 0 stands for data that is yet to be made.
func (i install) suits(major int) bool {
	return i.major == major || major == 0 && i.major >= oldestMajor
}

// findInstall returns binaries for the data's major version.
func (s *Server) findInstall(ctx context.Context, major int) (install, error) {
	need := fmt.Sprintf("PostgreSQL %d or later is needed", oldestMajor)
	if major != 0 {
		need = fmt.Sprintf("the data in %s needs PostgreSQL %d", s.DataDir(), major)
	}
	if dir := os.Getenv(binVariable); dir != "" {
		found, err := probe(s.account, dir)
		if err != nil {
			return install{}, fmt.Errorf("%s: %w", binVariable, err)
		}
		if !found.suits(major) {
			return install{}, fmt.Errorf("%s, but %s holds version %d", need, binVariable, found.major)
		}
		return found, nil
	}
	for _, found := range installed(s.account) {
		if found.suits(major) {
			return found, nil
		}
	}
	found, err := s.download(ctx, major)
	if err != nil {
		return install{}, fmt.Errorf("%s; it is not installed, and the download failed (%w): %s, or set %s to its bin folder",
			need, err, installAdvice(major), binVariable)
	}
	return found, nil
}

// installed lists the working installations: the user's choice on PATH first,
// and then the others from the newest down.
func installed(as account) []install {
	var chosen, others []string
	if path, err := exec.LookPath("initdb"); err == nil {
		if path, err = filepath.EvalSymlinks(path); err == nil {
			chosen = append(chosen, filepath.Dir(path))
		}
	}
	if out, err := exec.Command("pg_config", "--bindir").Output(); err == nil {
		others = append(others, strings.TrimSpace(string(out)))
	}
	for _, pattern := range usualPlaces {
		matches, _ := filepath.Glob(pattern) // The patterns are well formed.
		others = append(others, matches...)
	}
	slices.Sort(others)
	rest := probeAll(as, slices.Compact(others))
	slices.SortStableFunc(rest, func(a, b install) int { return cmp.Compare(b.major, a.major) })
	return append(probeAll(as, chosen), rest...)
}

func probeAll(as account, dirs []string) (working []install) {
	for _, dir := range dirs {
		if found, err := probe(as, dir); err == nil {
			working = append(working, found)
		}
	}
	return working
}

var versionLine = regexp.MustCompile(`\(PostgreSQL\) (\d+)`)

// probe learns a folder's version by running it, which also shows that the
// account can.
func probe(as account, dir string) (install, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return install{}, err
	}
	found := install{dir: dir}
	if _, err := os.Stat(found.program("initdb")); err != nil {
		return install{}, err
	}
	cmd := as.command(found.program("postgres"))
	cmd.Args = append(cmd.Args, "--version")
	out, err := cmd.Output()
	if err != nil {
		return install{}, fmt.Errorf("run %s: %w", cmd.Path, err)
	}
	match := versionLine.FindSubmatch(out)
	if match == nil {
		return install{}, fmt.Errorf("%s gives its version as %q", cmd.Path, out)
	}
	found.major, err = strconv.Atoi(string(match[1]))
	return found, err
}

func installAdvice(major int) string {
	switch {
	case runtime.GOOS == "windows":
		return "install it from https://www.postgresql.org/download/windows/"
	case runtime.GOOS == "darwin":
		return fmt.Sprintf("install it with `brew install postgresql@%d`", cmp.Or(major, defaultMajor))
	case major != 0:
		return fmt.Sprintf("install it, such as with `apt install postgresql-%d`", major)
	}
	return "install it with `apt install postgresql` or `dnf install postgresql-server`"
}
