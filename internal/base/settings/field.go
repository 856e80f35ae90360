package settings

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/lamina-mmo/lamina/internal/base/address"
)

// field is one setting inside a Settings. Besides key, default and doc, its tags
// may be min, max, oneof, secret, and is (id, address, listener, public,
// addresses, prefixes or origins).
type field struct {
	key   string // Such as server.capacity.
	tag   reflect.StructTag
	value reflect.Value
}

// fields lists the settings of s, in the order declared.
func fields(s *Settings) (all []field) {
	for section, values := range reflect.ValueOf(s).Elem().Fields() {
		for setting, value := range values.Fields() {
			all = append(all, field{section.Tag.Get("key") + "." + setting.Tag.Get("key"), setting.Tag, value})
		}
	}
	return all
}

func (f field) secret() bool { return f.tag.Get("secret") == "true" }

// variable is the name of the field's environment variable.
func (f field) variable() string {
	return variablePrefix + strings.ToUpper(strings.ReplaceAll(f.key, ".", "_"))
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
	value, err := f.convert(given)
	if err == nil {
		err = f.check(value)
	}
	if err != nil {
		return fmt.Errorf("%s %w%s", f.key, err, f.quote(given))
	}
	f.value.Set(reflect.ValueOf(value))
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

func (f field) convert(given any) (any, error) {
	switch f.value.Interface().(type) {
	case string:
		if text, ok := given.(string); ok {
			return text, nil
		}
		return nil, errors.New("must be a string in quotes")
	case int:
		return toInt(given)
	case bool:
		if value, err := strconv.ParseBool(plain(given)); err == nil {
			return value, nil
		}
		return nil, errors.New("must be true or false")
	case time.Duration:
		if value, err := time.ParseDuration(strings.ReplaceAll(plain(given), " ", "")); err == nil {
			return value, nil
		}
		return nil, errors.New(`must be a duration with a unit, such as "500ms", "5s" or "2h"`)
	case []string:
		return toList(given)
	}
	panic(fmt.Sprintf("setting %s has the unsupported type %s", f.key, f.value.Type()))
}

func plain(given any) string { return strings.TrimSpace(fmt.Sprint(given)) }

func toInt(given any) (int, error) {
	// The cap leaves room for the sums and products that are made of settings.
	value, err := strconv.ParseInt(strings.ReplaceAll(plain(given), "_", ""), 10, 32)
	if errors.Is(err, strconv.ErrRange) {
		return 0, fmt.Errorf("must be a whole number no further from 0 than %d", math.MaxInt32)
	}
	if err != nil {
		return 0, errors.New("must be a whole number")
	}
	return int(value), nil
}

var errNotList = errors.New("must be a list of strings")

// toList takes a TOML array, or text with commas between the items.
func toList(given any) (list []string, err error) {
	switch given := given.(type) {
	case string:
		for item := range strings.SplitSeq(strings.TrimSpace(given), ",") {
			item = strings.TrimSpace(item)
			if item != "" {
				list = append(list, item)
			}
		}
	case []any:
		for _, item := range given {
			text, ok := item.(string)
			if !ok {
				return nil, errNotList
			}
			list = append(list, text)
		}
	default:
		return nil, errNotList
	}
	return list, nil
}

func (f field) check(value any) error {
	switch value := value.(type) {
	case int:
		return checkRange(value, f.tag, strconv.Atoi)
	case time.Duration:
		return checkRange(value, f.tag, time.ParseDuration)
	case string:
		return checkText(value, f.tag)
	case []string:
		for _, item := range value {
			if err := checkForm(item, f.tag.Get("is")); err != nil {
				return err
			}
		}
	}
	return nil
}

func checkRange[T int | time.Duration](value T, tag reflect.StructTag, parse func(string) (T, error)) error {
	if least, err := parse(tag.Get("min")); err == nil && value < least {
		return fmt.Errorf("must be at least %s", tag.Get("min"))
	}
	if most, err := parse(tag.Get("max")); err == nil && value > most {
		return fmt.Errorf("must be at most %s", tag.Get("max"))
	}
	return nil
}

var validID = regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)

func checkText(text string, tag reflect.StructTag) error {
	if text == tag.Get("default") || text == "" && tag.Get("is") == "listener" {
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
	case "public":
		_, err = address.Parse(text)
	case "origins":
		_, err = address.ParseOrigins([]string{text})
	case "prefixes":
		_, err = parsePrefix(text)
	}
	return err
}
