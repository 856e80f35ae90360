package settings

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
)

const gamePrefix = "game."

// An assignment is a value for one of the game's settings, as the user gave it.
type assignment struct {
	origin string
	key    string // from a variable, it has underscores for all dots but the first
	value  any
}

// ForGame fills in a game's own settings. defaults is a struct, or nil for a game that has no settings.
// The result is a pointer to a copy of it, with the values that s has under [game].
func (s Settings) ForGame(defaults any) (any, error) {
	if defaults == nil {
		if len(s.game) > 0 {
			return nil, fmt.Errorf("%s: unknown setting %q: this game has no settings of its own", s.game[0].origin, s.game[0].key)
		}
		return nil, nil
	}
	if t := reflect.TypeOf(defaults); t.Kind() != reflect.Struct {
		return nil, fmt.Errorf("the game's Settings must be a struct with the defaults, not a %s; read the result with user.Settings", t)
	}
	filled := reflect.New(reflect.TypeOf(defaults))
	filled.Elem().Set(reflect.ValueOf(defaults))
	l := loader{origins: map[string]string{}}
	if err := l.declare(gamePrefix, filled.Elem()); err != nil {
		return nil, fmt.Errorf("the game's Settings: %w", err)
	}
	for _, a := range s.game {
		i := slices.IndexFunc(l.fields, func(f field) bool { return f.variable() == variableOf(a.key) })
		switch {
		case i < 0 && a.origin == variableOf(a.key):
			return nil, l.unknownVariable(a.origin)
		case i >= 0:
			a.key = l.fields[i].key
		}
		if err := l.assign(a.origin, a.key, a.value); err != nil {
			return nil, err
		}
	}
	for _, f := range l.fields {
		if f.tag.Get("required") == "true" && (l.origins[f.key] == "" || f.value.Kind() == reflect.String && f.value.IsZero()) {
			return nil, l.missing(f.key)
		}
	}
	if checked, ok := filled.Interface().(interface{ Check() error }); ok {
		if err := checked.Check(); err != nil {
			return nil, fmt.Errorf("the game's settings: %w", err)
		}
	}
	return filled.Interface(), nil
}

// declare adds the fields of a struct, and gives them the values of their default tags. A struct within it is a section.
func (l *loader) declare(prefix string, values reflect.Value) error {
	for setting, value := range values.Fields() {
		if !setting.IsExported() {
			continue
		}
		f := field{prefix + cmp.Or(setting.Tag.Get("key"), snakeCase(setting.Name)), setting.Tag, value}
		if value.Kind() == reflect.Struct && !readsText(value.Type()) {
			if err := l.declare(f.key+".", value); err != nil {
				return err
			}
			continue
		}
		if slices.ContainsFunc(l.fields, func(other field) bool { return other.variable() == f.variable() }) {
			return fmt.Errorf("two fields would both be set by %s", f.variable())
		}
		if err := f.checkTags(); err != nil {
			return err
		}
		l.fields = append(l.fields, f)
	}
	if len(l.fields) == 0 {
		return errors.New("it has no exported field")
	}
	return nil
}

func (f field) checkTags() error {
	item := f.value.Type()
	if item.Kind() == reflect.Slice && !readsText(item) {
		item = item.Elem()
	}
	if _, err := convert("", item); errors.Is(err, errUnsupported) || item != f.value.Type() && item.Kind() == reflect.Slice {
		return fmt.Errorf("%s %w, %s", f.key, errUnsupported, f.value.Type())
	}
	for _, tag := range []string{"min", "max"} {
		if _, ok := f.bound(tag, item); !ok && f.tag.Get(tag) != "" {
			return fmt.Errorf("the %s of %s must be a number of its own type, not %q", tag, f.key, f.tag.Get(tag))
		}
	}
	if text, ok := f.tag.Lookup("default"); ok && f.value.IsZero() {
		if err := f.set(text); err != nil {
			return fmt.Errorf("the default of %w", err)
		}
	}
	return nil
}

// wordStart matches the R of DailyReward and the K of APIKey, but not the s of MaxIDs.
var wordStart = regexp.MustCompile(`([a-z0-9])([A-Z])|([A-Z])([A-Z](?:[a-z]{2}|[a-rt-z]))`)

func snakeCase(name string) string {
	return strings.ToLower(wordStart.ReplaceAllString(name, "${1}${3}_${2}${4}"))
}
