package dev

import (
	"crypto/sha256"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/lamina-mmo/lamina/internal/database/routines"
	"github.com/lamina-mmo/lamina/internal/tools/project"
)

// maxSourceBytes is above any source or table, and below a binary.
const maxSourceBytes = 32 << 20

// sources notices which files of a module have changed. It looks at them again and again, which
// works alike on every system, in a container and on a network drive.
type sources struct {
	root  string
	extra string // a file that may lie outside the module; "" for none
	skip  string // a folder that dev itself writes to
	files map[string]sourceFile
}

type sourceFile struct {
	modified time.Time
	size     int64
	sum      [sha256.Size]byte
}

// changes returns the files whose content has changed since the last call, and those that have come or gone.
// The first call returns none.
func (s *sources) changes() (changed []string) {
	found := map[string]sourceFile{}
	look := func(path string) {
		info, err := os.Stat(path)
		if err != nil || !info.Mode().IsRegular() || info.Size() > maxSourceBytes {
			return
		}
		file, known := s.files[path]
		if !known || !file.modified.Equal(info.ModTime()) || file.size != info.Size() {
			content, _ := os.ReadFile(path) // If it has just been removed, the next look says so.
			sum := sha256.Sum256(content)
			if !known || sum != file.sum {
				changed = append(changed, path)
			}
			file = sourceFile{info.ModTime(), info.Size(), sum}
		}
		found[path] = file
	}
	_ = filepath.WalkDir(s.root, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case entry.IsDir() && path != s.root && (project.OutsideModule(path) || entry.Name() == "bin" || sameFolder(path, s.skip)):
			return fs.SkipDir
		case !entry.IsDir() && mayBeSource(entry.Name()):
			look(path)
		}
		return nil
	})
	if _, seen := found[s.extra]; s.extra != "" && !seen {
		look(s.extra)
	}
	for path := range s.files {
		if _, still := found[path]; !still {
			changed = append(changed, path)
		}
	}
	first := s.files == nil
	s.files = found
	return slices.DeleteFunc(changed, func(path string) bool { return first || !s.isSource(path) })
}

// isSource leaves out stray files, such as a report, or the one that dev's own output is sent to.
func (s *sources) isSource(path string) bool {
	code := []string{".go", ".mod", ".sum", ".work", ".c", ".h", ".s", ".proto", ".sql", ".lua", ".toml"}
	inModule, _ := filepath.Rel(s.root, path) // Only extra may lie elsewhere.
	return path == s.extra || slices.Contains(code, strings.ToLower(filepath.Ext(path))) || filepath.Base(path) == "package.json" ||
		slices.Contains(strings.Split(filepath.ToSlash(inModule), "/"), "src") || project.IsEmbedded(s.root, path)
}

func sameFolder(path, absolute string) bool {
	abs, _ := filepath.Abs(path)
	return abs == absolute
}

// mayBeSource leaves out what no build depends on, and what editors and the running cluster write.
func mayBeSource(name string) bool {
	ignored := []string{"~", "_test.go", ".md", ".lock", ".log", ".out", ".tmp", ".swp", ".bak", ".pprof", ".match", routines.GeneratedSuffix}
	return filepath.Ext(name) != "" && !strings.ContainsAny(name[:1], ".#~") &&
		!slices.ContainsFunc(ignored, func(suffix string) bool { return strings.HasSuffix(name, suffix) })
}
