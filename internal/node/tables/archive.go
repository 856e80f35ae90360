package tables

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
)

const maxBytes = 64 << 20

// extensions are those of tables, and of the spreadsheets that a server explains that it cannot read.
var extensions = []string{".csv", ".tsv", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".fods", ".numbers"}

// IsTable reports whether a file with this name is a part of a game's data.
func IsTable(name string) bool {
	return slices.Contains(extensions, strings.ToLower(path.Ext(name))) && !isLeftOut(path.Base(name))
}

// isLeftOut follows go:embed, and also leaves out the lock files of Excel.
func isLeftOut(name string) bool {
	return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "_") || strings.HasPrefix(name, "~$")
}

// An Archive is the files of one version.
type Archive struct {
	// Version follows from the files' names and contents, wherever their folder lies.
	Version string
	zipped  []byte
}

// Pack reads the tables in a tree.
func Pack(files fs.FS) (Archive, error) {
	var zipped bytes.Buffer
	archive := zip.NewWriter(&zipped)
	version, err := digest(files, archive.Create)
	if err != nil {
		return Archive{}, err
	}
	err = archive.Close()
	return Archive{version, zipped.Bytes()}, err
}

// digest returns the version of the tables in a tree, and copies each to a writer from create.
func digest(files fs.FS, create func(name string) (io.Writer, error)) (version string, _ error) {
	names, err := list(files)
	if err != nil {
		return "", err
	}
	top := path.Dir(names[0])
	for top != "." && slices.ContainsFunc(names, func(name string) bool { return !strings.HasPrefix(name, top+"/") }) {
		top = path.Dir(top)
	}
	sum := sha256.New()
	for _, name := range names {
		content, err := fs.ReadFile(files, name)
		if err != nil {
			return "", err
		}
		name = strings.TrimPrefix(name, top+"/")
		fmt.Fprintf(sum, "%q %x\n", name, sha256.Sum256(content))
		out, err := create(name)
		if err == nil {
			_, err = out.Write(content)
		}
		if err != nil {
			return "", err
		}
	}
	return fmt.Sprintf("%.6x", sum.Sum(nil)), nil
}

// list gives up quickly on a folder that is far too large to be a game's data, such as the root of a disk.
func list(files fs.FS) (names []string, _ error) {
	const maxEntries = 100_000
	var entries, size int64
	err := fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		entries++
		switch {
		case err != nil:
			return err
		case entries > maxEntries:
			return fmt.Errorf("the folder holds over %d files", maxEntries)
		case entry.IsDir() && name != "." && isLeftOut(entry.Name()):
			return fs.SkipDir
		case entry.IsDir() || !IsTable(name):
			return nil
		}
		info, err := fs.Stat(files, name)
		if err != nil || !info.Mode().IsRegular() {
			return err
		}
		names, size = append(names, name), size+info.Size()
		if size > maxBytes {
			return fmt.Errorf("the tables take over %d MiB", maxBytes>>20)
		}
		return nil
	})
	if err == nil && len(names) == 0 {
		err = errors.New("the folder holds no .csv, .tsv or .xlsx file")
	}
	return names, err
}

func unpack(zipped []byte) (fs.FS, error) {
	return zip.NewReader(bytes.NewReader(zipped), int64(len(zipped)))
}
