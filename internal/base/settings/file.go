package settings

import (
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/lamina-mmo/lamina/internal/base/textfile"
)

func (l loader) readFile(path string) error {
	text, err := textfile.Read(path)
	if err != nil {
		return fmt.Errorf("read settings: %w", err)
	}
	var document map[string]any
	if err := toml.Unmarshal(text, &document); err != nil {
		return syntaxError(path, text, err)
	}
	for _, e := range listEntries(text) {
		origin := fmt.Sprintf("%s:%d", path, e.line)
		key, value := strings.Join(e.path, "."), lookUp(document, e.path)
		if value == nil {
			return fmt.Errorf("%s: a section is written [%s], with single brackets", origin, e.path[0])
		}
		if err := l.assign(origin, key, value); err != nil {
			return err
		}
	}
	return nil
}

// excerpt matches the part of go-toml's message that repeats the input.
var excerpt = regexp.MustCompile(`:? *(U\+|strconv\.|"|'[^=\]]).*`)

// syntaxError leaves out the offending text, which may be a secret.
func syntaxError(path string, text []byte, err error) error {
	advice := `write each key once, as key = value, with text and durations in "quotes"`
	if decodeErr, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := decodeErr.Position()
		path = fmt.Sprintf("%s:%d", path, line)
		if lines := strings.Split(string(text), "\n"); line <= len(lines) && strings.ContainsAny(lines[line-1], "\u00a0“”‘’") {
			advice = "the line has a no-break space or a curly quote, where TOML needs a plain one"
		}
	}
	cause := excerpt.ReplaceAllString(strings.TrimPrefix(err.Error(), "toml: "), "")
	return fmt.Errorf("%s: not valid TOML (%s); %s", path, cause, advice)
}

// entry is a key that has a value in a document.
type entry struct {
	path []string
	line int
}

// listEntries finds the keys of a valid document, since decoding forgets their lines.
func listEntries(text []byte) (entries []entry) {
	var parser unstable.Parser
	var table []string
	for parser.Reset(text); parser.NextExpression(); {
		switch node := parser.Expression(); node.Kind {
		case unstable.Table, unstable.ArrayTable:
			table = entryOf(&parser, nil, node).path
		case unstable.KeyValue:
			entries = append(entries, leaves(&parser, table, node)...)
		default:
		}
	}
	return entries
}

// leaves returns a key-value pair's own entry, or those of its inline table.
func leaves(parser *unstable.Parser, table []string, pair *unstable.Node) (entries []entry) {
	own := entryOf(parser, table, pair)
	if pair.Value().Kind != unstable.InlineTable || len(own.path) > 1 && own.path[0]+"." != gamePrefix {
		return []entry{own}
	}
	for inner := pair.Value().Children(); inner.Next(); {
		entries = append(entries, leaves(parser, own.path, inner.Node())...)
	}
	return entries
}

func entryOf(parser *unstable.Parser, table []string, node *unstable.Node) entry {
	e := entry{path: slices.Clone(table)}
	for key := node.Key(); key.Next(); {
		e.path = append(e.path, string(key.Node().Data))
		e.line = parser.Shape(key.Node().Raw).Start.Line
	}
	return e
}

// lookUp returns nil if the path leads through an array of tables.
func lookUp(value any, path []string) any {
	for _, name := range path {
		table, _ := value.(map[string]any)
		value = table[name]
	}
	return value
}

// Marshal returns a TOML file that Load reads as s. It holds the settings that
// differ from their defaults, secrets included.
func Marshal(s Settings) ([]byte, error) {
	defaults := Default()
	defaultFields := fields(&defaults)
	document := map[string]map[string]any{}
	put := func(key string, value any) {
		section, name, _ := strings.Cut(key, ".")
		if document[section] == nil {
			document[section] = map[string]any{}
		}
		document[section][name] = value
	}
	for i, f := range fields(&s) {
		if value := f.inFile(); !reflect.DeepEqual(value, defaultFields[i].inFile()) {
			put(f.key, value)
		}
	}
	for _, a := range s.game { // Each spelling of a key becomes the same one, so the last assignment wins.
		put(gamePrefix+strings.ToLower(strings.TrimPrefix(variableOf(a.key), variableOf(gamePrefix))), a.value)
	}
	return toml.Marshal(document)
}
