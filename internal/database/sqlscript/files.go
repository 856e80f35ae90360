package sqlscript

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	downName = regexp.MustCompile(`(^|[./])down\.sql$`)
	// undoName matches the other names of what only undoes a migration: 1_a.rollback.sql, 1.undo.a.sql, Flyway's U1__a.sql, and revert/a.sql.
	undoName = regexp.MustCompile(`\.(undo|rollback)\.|(^|/)u\d[\d._]*__[^/]*$|(^|/)(down|undo|revert|rollback)/`)
	// A name such as 2_cool_down.sql undoes a migration only if there is a 2_cool.sql or a 2_cool_up.sql.
	undoWords = []string{"down", "undo", "revert", "rollback"}
	numbered  = regexp.MustCompile(`^[Vv]?\d`)
)

// UpFiles returns the paths of the .sql files in a tree, in lexical order. It leaves out hidden
// files and folders, and the files that undo a migration, such as 0001_players.down.sql.
func UpFiles(tree fs.FS) (paths []string, err error) {
	err = fs.WalkDir(tree, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == "." {
			return err
		}
		name := strings.ToLower(entry.Name())
		switch hidden := strings.HasPrefix(name, "."); {
		case hidden && entry.IsDir():
			return fs.SkipDir
		case !hidden && !entry.IsDir() && strings.HasSuffix(name, ".sql") && !namesAnUndo(strings.ToLower(path)):
			paths = append(paths, path)
		}
		return nil
	})
	all := slices.Clone(paths)
	return slices.DeleteFunc(paths, func(p string) bool {
		return slices.ContainsFunc(wordsOf(p), func(word string) bool { return slices.Contains(undoWords, word) }) &&
			slices.ContainsFunc(all, func(other string) bool { return undoes(p, other) })
	}), err
}

// namesAnUndo goes by one path alone. Among routines, a name such as trade.undo.sql says what the routines do.
func namesAnUndo(file string) bool {
	return downName.MatchString(file) || undoName.MatchString(file) && !strings.Contains("/"+file, "/routines/")
}

// undoes reports whether the name of a numbered file is that of another, with a word such as "down" added, or put in place of "up".
func undoes(file, other string) bool {
	if file == other || path.Dir(file) != path.Dir(other) || !numbered.MatchString(path.Base(file)) {
		return false
	}
	words, forward := wordsOf(file), wordsOf(other)
	for i, word := range words {
		if slices.Contains(undoWords, word) &&
			(slices.Equal(slices.Concat(words[:i], words[i+1:]), forward) || slices.Equal(slices.Concat(words[:i], []string{"up"}, words[i+1:]), forward)) {
			return true
		}
	}
	return false
}

func wordsOf(file string) []string {
	return strings.FieldsFunc(strings.ToLower(path.Base(file)), func(r rune) bool { return strings.ContainsRune("._- ", r) })
}

// Subset returns a view of a tree in which a walk finds only the given files.
func Subset(tree fs.FS, files []string) fs.FS { return subset{tree, files} }

type subset struct {
	fs.FS
	files []string
}

func (s subset) ReadDir(dir string) ([]fs.DirEntry, error) {
	entries, err := fs.ReadDir(s.FS, dir)
	return slices.DeleteFunc(entries, func(e fs.DirEntry) bool {
		name := path.Join(dir, e.Name())
		return !slices.ContainsFunc(s.files, func(file string) bool { return file == name || strings.HasPrefix(file, name+"/") })
	}), err
}

// Folder returns the tree above a folder on disk, and the paths in it of that folder's [UpFiles]. So each
// path starts with the folder's name, as it does in a game's embedded files.
func Folder(dir string) (tree fs.FS, paths []string, err error) {
	abs, err := filepath.Abs(dir)
	if err != nil {
		return nil, nil, err
	}
	paths, err = UpFiles(os.DirFS(abs))
	for i, name := range paths {
		paths[i] = path.Join(filepath.Base(abs), name)
	}
	return os.DirFS(filepath.Dir(abs)), paths, err
}

var versionPrefix = regexp.MustCompile(`^[Vv]?(\d+)`)

// ErrNoVersion says that a file's name does not start with a number.
var ErrNoVersion = errors.New("the name does not start with a version")

// Version returns the number that a migration's name starts with.
func Version(file string) (int64, error) {
	match := versionPrefix.FindStringSubmatch(path.Base(file))
	if match == nil {
		return 0, ErrNoVersion
	}
	return strconv.ParseInt(match[1], 10, 64)
}
