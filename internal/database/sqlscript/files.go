package sqlscript

import (
	"io/fs"
	"strings"
)

// UpFiles returns the paths of the .sql files in a tree, in lexical order. It leaves out hidden
// files and folders, and the files that undo a migration, such as 0001_players.down.sql.
func UpFiles(tree fs.FS) (paths []string, err error) {
	err = fs.WalkDir(tree, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == "." {
			return err
		}
		name := strings.ToLower(entry.Name())
		hidden, undoes := strings.HasPrefix(name, "."), strings.HasSuffix("."+name, ".down.sql")
		switch {
		case hidden && entry.IsDir():
			return fs.SkipDir
		case !hidden && !undoes && !entry.IsDir() && strings.HasSuffix(name, ".sql"):
			paths = append(paths, path)
		}
		return nil
	})
	return paths, err
}
