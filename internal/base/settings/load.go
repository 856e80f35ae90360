package settings

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/lamina-mmo/lamina/internal/base/typo"
)

const variablePrefix = "LAMINA_"

// Default returns the defaults. They lack the settings that are required.
func Default() Settings {
	var s Settings
	for _, f := range fields(&s) {
		if text, ok := f.tag.Lookup("default"); ok {
			if err := f.set(text); err != nil {
				panic(fmt.Sprintf("the default of %v", err))
			}
		}
	}
	return s
}

// Load applies to the defaults a TOML file (unless file is empty), then the
// LAMINA_* variables in environ, then sets. Both lists hold NAME=VALUE items.
// An error says where the mistake was made, and never holds a secret.
func Load(file string, environ, sets []string) (Settings, error) {
	s := Default()
	l := loader{fields: fields(&s), origins: map[string]string{}, game: &s.game}
	if file != "" {
		if err := l.readFile(file); err != nil {
			return Settings{}, err
		}
	}
	for _, variable := range environ {
		if err := l.readVariable(variable); err != nil {
			return Settings{}, err
		}
	}
	for _, set := range sets {
		if err := l.readSet(set); err != nil {
			return Settings{}, err
		}
	}
	if err := l.crossCheck(s); err != nil {
		return Settings{}, err
	}
	return s, nil
}

type loader struct {
	fields  []field
	origins map[string]string // By key, where it was last set.
	game    *[]assignment     // If set, it collects what is meant for the game.
}

func (l loader) find(key string) (field, bool) {
	i := slices.IndexFunc(l.fields, func(f field) bool { return f.key == key })
	if i < 0 {
		return field{}, false
	}
	return l.fields[i], true
}

func (l loader) assign(origin, key string, value any) error {
	if l.game != nil && strings.HasPrefix(key, gamePrefix) {
		*l.game = append(*l.game, assignment{origin, key, value})
		return nil
	}
	f, ok := l.find(key)
	if !ok {
		return fmt.Errorf("%s: unknown setting %q; the nearest is %s", origin, key, l.nearest(key).key)
	}
	if err := f.set(value); err != nil {
		return fmt.Errorf("%s: %w", origin, err)
	}
	l.origins[key] = origin
	return nil
}

// notASetting matches the variables of the tools, and those that Kubernetes
// defines for a service whose name starts with lamina.
var notASetting = regexp.MustCompile(`^LAMINA_(POSTGRES_|TEST_|(\w+_)?(SERVICE_(HOST|PORT)|PORT_\d+_(TCP|UDP)|PORT=(tcp|udp)://))`)

// IsVariable reports whether Load reads this NAME=VALUE item of an environment.
func IsVariable(variable string) bool {
	return strings.HasPrefix(variable, variablePrefix) && !notASetting.MatchString(variable)
}

func (l loader) readVariable(variable string) error {
	if !IsVariable(variable) {
		return nil
	}
	name, value, _ := strings.Cut(variable, "=")
	value = strings.TrimRight(value, "\r\n") // An environment file with CRLF line ends leaves the CR in the value.
	if rest, ok := strings.CutPrefix(name, variableOf(gamePrefix)); ok {
		return l.assign(name, gamePrefix+strings.ToLower(rest), value)
	}
	for _, f := range l.fields {
		if f.variable() == name {
			return l.assign(name, f.key, value)
		}
	}
	return l.unknownVariable(name)
}

func (l loader) unknownVariable(name string) error {
	nearest := l.nearest(strings.TrimPrefix(name, variablePrefix))
	return fmt.Errorf("%s: unknown setting; the nearest is %s (%s)", name, nearest.variable(), nearest.key)
}

var keyLike = regexp.MustCompile(`^[\w.-]+$`)

func (l loader) readSet(set string) error {
	key, value, hasValue := strings.Cut(set, "=")
	key = strings.TrimSpace(key)
	if hasValue && keyLike.MatchString(key) {
		return l.assign("--set", key, value)
	}
	// The text is not repeated, since it may be a secret that lacks its key.
	return fmt.Errorf("--set takes KEY=VALUE, such as --set %s=VALUE", l.nearest(key).key)
}

// nearest returns the setting that a wrong key most likely meant.
func (l loader) nearest(key string) field {
	keys := make([]string, len(l.fields))
	for i, f := range l.fields {
		keys[i] = f.key
	}
	f, _ := l.find(NearestKey(key, keys))
	return f
}

// NearestKey returns the one of keys that typed most likely means. The right name
// in the wrong section, or in none, counts as two mistyped letters.
func NearestKey(typed string, keys []string) string {
	typed = strings.ToLower(typed)
	byKey, keyEdits := typo.Nearest(typed, keys, strings.NewReplacer(".", "_", "-", "_").Replace)
	byName, nameEdits := typo.Nearest(typed, keys, func(key string) string { return key[strings.LastIndex(key, ".")+1:] })
	if 2*nameEdits+2 < keyEdits {
		return byName
	}
	return byKey
}
