package packetgen

import (
	"errors"
	"fmt"
	"go/token"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"golang.org/x/mod/modfile"

	"github.com/lamina-mmo/lamina/internal/base/textfile"
)

const (
	packetsImport   = "github.com/lamina-mmo/lamina/packets"
	frameworkImport = packetsImport + "/pb"
	frameworkPrefix = "lamina/"
)

// A folder is the schema of one Go package.
type folder struct {
	dir        string
	goPackage  string
	importPath string
	module     module
	sources    map[string][]byte // by the name that an import statement uses
	// imported has the files of the other folders that this one reaches, by their registered names.
	imported map[string]importedFile
}

// A module is the Go module that holds a folder.
type module struct {
	root string // absolute
	path string
}

func readFolder(dir string) (*folder, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	abs, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	f := &folder{dir: dir, goPackage: filepath.Base(abs), sources: make(map[string][]byte)}
	if !token.IsIdentifier(f.goPackage) {
		return nil, fmt.Errorf("%s: the folder gives the Go package its name, and %q cannot be one", dir, f.goPackage)
	}
	if f.module, f.importPath, err = findModule(abs); err != nil {
		return nil, fmt.Errorf("%s: %w", dir, err)
	}
	for _, entry := range entries {
		name := entry.Name()
		// Editors and archivers leave hidden companions such as "._chat.proto".
		if entry.IsDir() || !strings.EqualFold(path.Ext(name), ".proto") || strings.HasPrefix(name, ".") {
			continue
		}
		if err := f.read(name); err != nil {
			return nil, err
		}
	}
	if len(f.sources) == 0 {
		return nil, fmt.Errorf("%s holds no .proto file", dir)
	}
	return f, nil
}

func (f *folder) read(name string) error {
	file := filepath.Join(f.dir, name)
	if strings.HasPrefix(name, "_") || path.Ext(name) != ".proto" {
		return fmt.Errorf(`%s: the name must end in ".proto", in lower case, and not start with "_", which Go ignores`, file)
	}
	text, err := textfile.Read(file)
	if err != nil {
		return err
	}
	if f.importPath == frameworkImport {
		name = frameworkPrefix + name
	}
	f.sources[name] = text
	return nil
}

func (f *folder) holds(name string) bool {
	_, ok := f.sources[name]
	return ok
}

// onDisk returns the path by which the user knows an imported file.
func (f *folder) onDisk(name string) string {
	if file, ok := f.imported[name]; ok {
		return filepath.Join(file.folder.dir, path.Base(name))
	}
	if !f.holds(name) {
		return name
	}
	return filepath.Join(f.dir, path.Base(name))
}

// registered returns a file's name in the protobuf registry, which is shared by
// the whole process and panics when two files have the same.
func (f *folder) registered(name string) string {
	if !f.holds(name) || f.importPath == frameworkImport {
		return name
	}
	return f.importPath + "/" + name
}

// findModule returns the module that holds a folder, and the folder's import path.
func findModule(abs string) (module, string, error) {
	for root, below := abs, ""; ; {
		file := filepath.Join(root, "go.mod")
		text, err := textfile.Read(file)
		switch {
		case err == nil && modfile.ModulePath(text) == "":
			return module{}, "", fmt.Errorf("%s has no module line", file)
		case err == nil:
			found := module{root, modfile.ModulePath(text)}
			return found, path.Join(found.path, below), nil
		case !errors.Is(err, fs.ErrNotExist):
			return module{}, "", err
		case root == filepath.Dir(root):
			return module{}, "", errors.New("no go.mod in this folder or above it")
		}
		root, below = filepath.Dir(root), path.Join(filepath.Base(root), below)
	}
}
