package load

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/lamina-mmo/lamina/internal/base/textfile"
	"github.com/lamina-mmo/lamina/internal/database/sqlscript"
)

// A file is a script, and how far it has been applied.
type file struct {
	path       string
	statements []sqlscript.Statement
	after      *file // the numbered file before this one, which must be done first
	next       int   // the first statement that has not run
	blocked    error // why that statement failed when last tried
}

func (f *file) done() bool { return f.next == len(f.statements) }

// readFolder returns the scripts under dir in natural order.
func readFolder(dir string) ([]*file, error) {
	paths, err := findScripts(dir)
	if err != nil {
		return nil, err
	}
	r := reader{root: dir, included: map[string]bool{}}
	var files []*file
	for _, path := range paths {
		statements, err := r.read(path, nil)
		if err != nil {
			return nil, err
		}
		files = append(files, &file{path: path, statements: statements})
	}
	files = slices.DeleteFunc(files, func(f *file) bool { return r.included[f.path] || f.done() })
	chainNumbered(dir, files)
	return schemasFirst(files), nil
}

// schemasFirst moves the files that create a schema to the front. PostgreSQL ignores a missing
// schema in a search path, so a file that ran too early would not fail and wait, but use the wrong schema.
func schemasFirst(files []*file) []*file {
	var first, rest []*file
	for _, f := range files {
		if slices.ContainsFunc(f.statements, func(s sqlscript.Statement) bool { return strings.HasPrefix(s.Outline(), "create schema ") }) {
			first = append(first, f)
		} else {
			rest = append(rest, f)
		}
	}
	return append(first, rest...)
}

func findScripts(dir string) ([]string, error) {
	if info, err := os.Stat(dir); err != nil {
		return nil, fmt.Errorf("cannot read the SQL folder: %w", err)
	} else if !info.IsDir() {
		return nil, fmt.Errorf("%s is a file: name the folder that holds it", dir)
	}
	paths, err := sqlscript.UpFiles(os.DirFS(dir))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", dir, err)
	}
	if len(paths) == 0 {
		return nil, fmt.Errorf("%s holds no .sql files", dir)
	}
	for i, path := range paths {
		paths[i] = filepath.Join(dir, path)
	}
	slices.SortFunc(paths, func(a, b string) int { return cmp.Or(cmp.Compare(naturalKey(a), naturalKey(b)), cmp.Compare(a, b)) })
	return paths, nil
}

var (
	digits   = regexp.MustCompile(`\d+`)
	numbered = regexp.MustCompile(`^[Vv]?\d`)
)

// naturalKey sorts 2_b before 10_a, and V1__a before V1.1__b.
func naturalKey(path string) string {
	path = strings.NewReplacer("__", "\x02", "/", "\x01").Replace(filepath.ToSlash(strings.TrimSuffix(path, filepath.Ext(path))))
	return digits.ReplaceAllStringFunc(strings.ToLower(path), func(number string) string { return fmt.Sprintf("%030s", number) })
}

// chainNumbered keeps the order of the numbered files in each folder, and of
// migrations that each have a numbered folder, as in 0001_players/up.sql.
func chainNumbered(root string, files []*file) {
	last := map[string]*file{}
	for _, f := range files {
		entry := f.path
		if folder := filepath.Dir(entry); !numbered.MatchString(filepath.Base(entry)) && folder != filepath.Clean(root) && alone(f, files) {
			entry = folder
		}
		if numbered.MatchString(filepath.Base(entry)) {
			f.after, last[filepath.Dir(entry)] = last[filepath.Dir(entry)], f
		}
	}
}

func alone(f *file, files []*file) bool {
	return !slices.ContainsFunc(files, func(other *file) bool { return other != f && filepath.Dir(other.path) == filepath.Dir(f.path) })
}

// A reader reads scripts, and puts in the files that they include.
type reader struct {
	root     string
	included map[string]bool
}

var (
	include     = regexp.MustCompile(`^\\(?:i|ir|include|include_relative)\s+'?([^';]+?)'?;?\s*$|^\{\{-?\s*template\s+"([^"]+)"`)
	dumpHeader  = regexp.MustCompile(`^--\n-- PostgreSQL database (cluster )?dump\n`)
	conditional = regexp.MustCompile(`^\\(if|gexec|gset)\b|^\{\{`)
)

func (r reader) read(path string, within []string) ([]sqlscript.Statement, error) {
	text, err := textfile.Read(path)
	if err != nil {
		return nil, err
	}
	isDump := dumpHeader.Match(text)
	var statements []sqlscript.Statement
	for _, s := range sqlscript.Parse(path, string(text)).Statements {
		switch name := include.FindStringSubmatch(s.Text); {
		case !s.Meta:
			if cleans := isDump && drops.MatchString(s.Outline()); !cleans && !irrelevant(s) {
				statements = append(statements, s)
			}
		case name != nil:
			more, err := r.include(name[1]+name[2], append(within, path))
			if err != nil {
				return nil, fmt.Errorf("%s:%d: %w", s.File, s.Line, err)
			}
			statements = append(statements, more...)
		case conditional.MatchString(s.Text) && !createsOnlyIrrelevant(s, statements):
			return nil, fmt.Errorf("%s:%d: %s needs psql or tern to run it: apply the schema with that, and use --database-url", s.File, s.Line, s.Text)
		}
	}
	return statements, nil
}

// include looks beside the including file, and then at the top of the folder.
func (r reader) include(name string, within []string) ([]sqlscript.Statement, error) {
	path := filepath.Join(filepath.Dir(within[len(within)-1]), name)
	if _, err := os.Stat(path); err != nil {
		path = filepath.Join(r.root, name)
	}
	if slices.Contains(within, path) {
		return nil, fmt.Errorf("%s includes itself", path)
	}
	r.included[path] = true
	return r.read(path, within)
}
