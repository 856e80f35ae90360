package settings

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/lamina-mmo/lamina/internal/base/address"
	"github.com/lamina-mmo/lamina/internal/base/version"
)

// field is one setting inside a Settings, or inside a game's struct. Besides key, default and doc, its
// tags may be min, max, oneof, secret, required, and is (id, address, listener, public, addresses,
// prefixes, origins or version).
type field struct {
	key   string // Such as server.capacity.
	tag   reflect.StructTag
	value reflect.Value
}

// fields lists the settings of s, in the order declared.
func fields(s *Settings) (all []field) {
	for section, values := range reflect.ValueOf(s).Elem().Fields() {
		if !section.IsExported() {
			continue
		}
		for setting, value := range values.Fields() {
			all = append(all, field{section.Tag.Get("key") + "." + setting.Tag.Get("key"), setting.Tag, value})
		}
	}
	return all
}

func (f field) secret() bool { return f.tag.Get("secret") == "true" }

// variable is the name of the field's environment variable.
func (f field) variable() string { return variableOf(f.key) }

func variableOf(key string) string {
	return variablePrefix + strings.ToUpper(strings.NewReplacer(".", "_", "-", "_").Replace(key))
}

// inFile returns the value as a TOML file has it, where a duration is text.
func (f field) inFile() any {
	if duration, ok := f.value.Interface().(time.Duration); ok {
		return duration.String()
	}
	return f.value.Interface()
}

// set stores a value if it is valid. Text is parsed as the field's type; any
// other value is one that TOML has typed.
func (f field) set(given any) error {
	value, err := convert(given, f.value.Type())
	if err == nil {
		err = f.check(value)
	}
	if err != nil {
		return fmt.Errorf("%s %w%s", f.key, err, f.quote(given))
	}
	f.value.Set(value)
	return nil
}

// quote repeats a refused value, unless it may hold a credential.
func (f field) quote(given any) string {
	text, isText := given.(string)
	switch kind := reflect.ValueOf(given).Kind(); {
	case f.secret(), strings.ContainsAny(text, "@="), kind == reflect.Slice, kind == reflect.Map:
		return ""
	case isText:
		return fmt.Sprintf(", not %q", text)
	}
	return fmt.Sprintf(", not %v", given)
}

// check holds a value, or each item of a list, against the field's tags.
func (f field) check(value reflect.Value) error {
	switch {
	case value.Kind() == reflect.Slice && !readsText(value.Type()):
		for _, item := range value.Seq2() {
			if err := f.check(item); err != nil {
				return err
			}
		}
		return nil
	case value.Kind() == reflect.String:
		return checkText(value.String(), f.tag, f.value.Kind() == reflect.String)
	case value.Type() == reflect.TypeFor[int]() && !strings.HasPrefix(f.key, gamePrefix) && value.Int() != int64(int32(value.Int())):
		// The cap leaves room for the sums and products that are made of settings.
		return fmt.Errorf("must be a whole number no further from 0 than %d", math.MaxInt32)
	}
	if least, ok := f.bound("min", value.Type()); ok && less(value, least) {
		return fmt.Errorf("must be at least %s", f.tag.Get("min"))
	}
	if most, ok := f.bound("max", value.Type()); ok && less(most, value) {
		return fmt.Errorf("must be at most %s", f.tag.Get("max"))
	}
	return nil
}

func (f field) bound(tag string, t reflect.Type) (_ reflect.Value, ok bool) {
	value, err := convert(f.tag.Get(tag), t)
	return value, err == nil && (value.CanInt() || value.CanUint() || value.CanFloat())
}

func less(a, b reflect.Value) bool {
	return a.CanInt() && a.Int() < b.Int() || a.CanUint() && a.Uint() < b.Uint() || a.CanFloat() && a.Float() < b.Float()
}

var validID = regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)

func checkText(text string, tag reflect.StructTag, whole bool) error {
	if whole && (text == tag.Get("default") || text == "" && tag.Get("is") == "listener") {
		return nil // An optional address is empty by default.
	}
	if choices := tag.Get("oneof"); choices != "" && !slices.Contains(strings.Split(choices, ","), text) {
		return fmt.Errorf("must be one of %s", strings.ReplaceAll(choices, ",", ", "))
	}
	return checkForm(text, tag.Get("is"))
}

// checkForm checks a text, or one item of a list, against the form that its "is" tag names.
func checkForm(text, form string) (err error) {
	switch form {
	case "id":
		if !validID.MatchString(text) {
			return errors.New("must be 1 to 64 ASCII letters, digits, - or _")
		}
	case "address", "listener", "addresses":
		if _, err := address.Parse(text); err != nil || strings.Contains(text, "://") {
			return errors.New("must be HOST:PORT with a port up to 65535, such as 127.0.0.1:7000")
		}
	case "version":
		err = version.Check(text)
	case "public":
		_, err = address.Parse(text)
	case "origins":
		_, err = address.ParseOrigins([]string{text})
	case "prefixes":
		_, err = parsePrefix(text)
	}
	return err
}
