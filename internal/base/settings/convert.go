package settings

import (
	"encoding"
	"errors"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/lamina-mmo/lamina/internal/base/duration"
)

var errUnsupported = errors.New("has a type that no setting can have")

func readsText(t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]())
}

// convert returns a value of type t. Text is parsed; any other value is one that TOML has typed.
func convert(given any, t reflect.Type) (value reflect.Value, err error) {
	value = reflect.New(t).Elem()
	digits := strings.ReplaceAll(plain(given), "_", "")
	switch {
	case readsText(t):
		// The type's own error is left out, as it may repeat a secret.
		if value.Addr().Interface().(encoding.TextUnmarshaler).UnmarshalText([]byte(plain(given))) != nil {
			return value, fmt.Errorf("must be a valid %s", t)
		}
	case t == reflect.TypeFor[time.Duration]():
		length, err := duration.Parse(plain(given))
		if err != nil {
			return value, errors.New(`must be a duration with a unit, such as "500ms", "5s", "2h" or "7d"`)
		}
		value.SetInt(int64(length))
	case t.Kind() == reflect.String:
		text, ok := given.(string)
		if !ok {
			return value, errors.New("must be a string in quotes")
		}
		value.SetString(text)
	case t.Kind() == reflect.Bool:
		truth, err := strconv.ParseBool(plain(given))
		if err != nil {
			return value, errors.New("must be true or false")
		}
		value.SetBool(truth)
	case value.CanInt():
		n, err := strconv.ParseInt(digits, 10, t.Bits())
		value.SetInt(n)
		return value, notWhole(err, fmt.Sprint("no further from 0 than ", uint64(1)<<(t.Bits()-1)-1))
	case value.CanUint():
		n, err := strconv.ParseUint(digits, 10, t.Bits())
		value.SetUint(n)
		if err != nil {
			return value, fmt.Errorf("must be a whole number from 0 to %d", uint64(math.MaxUint64)>>(64-t.Bits()))
		}
	case value.CanFloat():
		x, err := strconv.ParseFloat(digits, t.Bits())
		if err != nil || math.IsNaN(x) || math.IsInf(x, 0) {
			return value, errors.New("must be a number, such as 1.5")
		}
		value.SetFloat(x)
	case t.Kind() == reflect.Slice && t.Elem().Kind() != reflect.Slice:
		return toList(given, t)
	default:
		return value, errUnsupported
	}
	return value, nil
}

func plain(given any) string {
	if at, ok := given.(time.Time); ok {
		return at.Format(time.RFC3339Nano)
	}
	return strings.TrimSpace(fmt.Sprint(given))
}

func notWhole(err error, limit string) error {
	switch {
	case errors.Is(err, strconv.ErrRange):
		return errors.New("must be a whole number " + limit)
	case err != nil:
		return errors.New("must be a whole number")
	}
	return nil
}

// toList takes a TOML array, or text with commas between the items.
func toList(given any, t reflect.Type) (reflect.Value, error) {
	list := reflect.Zero(t)
	notList := errors.New("must be a list")
	if t.Elem().Kind() == reflect.String {
		notList = errors.New("must be a list of strings")
	}
	items, isList := given.([]any)
	if text, ok := given.(string); ok {
		for item := range strings.SplitSeq(text, ",") {
			if strings.TrimSpace(item) != "" {
				items = append(items, strings.TrimSpace(item))
			}
		}
	} else if !isList {
		return list, notList
	}
	for _, item := range items {
		value, err := convert(item, t.Elem())
		switch {
		case err != nil && t.Elem().Kind() == reflect.String:
			return list, notList
		case err != nil:
			return list, fmt.Errorf("must be a list, and each item %w", err)
		}
		list = reflect.Append(list, value)
	}
	return list, nil
}
