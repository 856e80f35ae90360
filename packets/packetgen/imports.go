package packetgen

import (
	"bytes"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/bufbuild/protocompile/ast"
	"github.com/bufbuild/protocompile/parser"
	"github.com/bufbuild/protocompile/reporter"

	"github.com/lamina-mmo/lamina/packets"
)

// An importedFile is a file of another folder of the module.
type importedFile struct {
	folder *folder
	text   []byte
}

// An importReader follows the imports that lead from one folder to others.
//
// The compiler knows a file by one name, but "types.proto" means another file in each folder. So the
// reader rewrites import statements, and gives every file outside the first folder its registered name.
type importReader struct {
	first   *folder
	folders map[string]*folder // by import path
	within  []*folder          // the folders whose imports are being followed
}

// readImports fills f.imported.
func (f *folder) readImports() error {
	f.imported = map[string]importedFile{}
	r := importReader{first: f, folders: map[string]*folder{f.importPath: f}}
	return r.follow(f)
}

func (r *importReader) follow(from *folder) error {
	r.within = append(r.within, from)
	defer func() { r.within = r.within[:len(r.within)-1] }()
	for _, name := range slices.Sorted(maps.Keys(from.sources)) {
		text, err := r.rewrite(from, name)
		if err != nil {
			return err
		}
		if from == r.first {
			from.sources[name] = text
		} else {
			r.first.imported[from.registered(name)] = importedFile{from, text}
		}
	}
	return nil
}

// rewrite returns a file's text with the names by which the compiler knows its imports.
func (r *importReader) rewrite(from *folder, name string) ([]byte, error) {
	text := from.sources[name]
	file, err := parser.Parse(name, bytes.NewReader(text), reporter.NewHandler(nil))
	if err != nil {
		return text, nil // The compiler reports it.
	}
	for _, declaration := range slices.Backward(file.Decls) {
		statement, ok := declaration.(*ast.ImportNode)
		if !ok {
			continue
		}
		written := file.NodeInfo(statement.Name)
		known, err := r.resolve(from, statement.Name.AsString())
		if err != nil {
			at := position{from.onDisk(name), written.Start().Line}
			return nil, fmt.Errorf("%s: cannot import %q: %w", at, statement.Name.AsString(), err)
		}
		if start := written.Start().Offset; known != statement.Name.AsString() {
			text = slices.Concat(text[:start], []byte(strconv.Quote(known)), text[start+len(written.RawText()):])
		}
	}
	return text, nil
}

// resolve returns the name by which the compiler knows an imported file. A name that
// means no file of the module stays as it is.
func (r *importReader) resolve(from *folder, name string) (string, error) {
	owner := from
	if !from.holds(name) {
		if !from.module.holds(name) {
			return name, nil
		}
		var err error
		if owner, err = r.open(from, path.Dir(name)); err != nil {
			return "", err
		}
		name = path.Base(name)
		if owner.importPath == frameworkImport {
			name = frameworkPrefix + name
		}
	}
	if owner == r.first {
		return name, nil
	}
	return owner.registered(name), nil
}

// holds reports whether an import names a file by its path from go.mod. The framework's
// files and the well-known types come first, so a copy of them in the module is not used.
func (m module) holds(name string) bool {
	if _, ok := frameworkFile(name); ok || !fs.ValidPath(name) || strings.HasPrefix(name, "google/protobuf/") {
		return false
	}
	info, err := os.Stat(filepath.Join(m.root, name))
	return err == nil && !info.IsDir()
}

func frameworkFile(name string) (text []byte, ok bool) {
	base, ok := strings.CutPrefix(name, frameworkPrefix)
	text, err := fs.ReadFile(packets.Schema(), base)
	return text, ok && err == nil
}

// open returns the folder at a path from go.mod, whose own imports have been followed.
func (r *importReader) open(from *folder, dir string) (*folder, error) {
	importPath := path.Join(from.module.path, dir)
	if known := r.folders[importPath]; known != nil {
		if known != from && slices.Contains(r.within, known) {
			return nil, fmt.Errorf("%s and %s would import each other, which Go forbids: move what they share to a third folder", from.dir, known.dir)
		}
		return known, nil
	}
	for name := range strings.SplitSeq(dir, "/") {
		if dir != "." && (name[0] == '.' || name[0] == '_' || slices.Contains([]string{"testdata", "node_modules", "vendor"}, name)) {
			return nil, fmt.Errorf("lamina gen passes over the folder %s, so the file has no Go code", name)
		}
	}
	// The path starts as the importing folder's does, so that messages stay short.
	up := strings.Repeat("../", strings.Count(strings.TrimPrefix(from.importPath, from.module.path), "/"))
	opened, err := readFolder(filepath.Join(from.dir, up, dir))
	if err != nil {
		return nil, err
	}
	if opened.module != from.module {
		return nil, fmt.Errorf("it belongs to another module, %s", opened.module.path)
	}
	r.folders[importPath] = opened
	return opened, r.follow(opened)
}
