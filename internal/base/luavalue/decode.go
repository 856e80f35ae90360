package luavalue

import (
	"encoding"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/lamina-mmo/lamina/internal/base/duration"
)

// Decode stores a Lua value in into, which must hold its type's zero value.
func Decode(from Value, into reflect.Value) error {
	switch t := into.Type(); {
	case from.Kind == Nil && (t.Kind() == reflect.Pointer || t.Kind() == reflect.Interface):
		return nil
	case t == callbackType && from.Kind != Function:
		return mismatch("a function", from)
	case t == callbackType:
		into.SetInt(int64(from.Number))
		return nil
	case t.Kind() == reflect.Pointer:
		into.Set(reflect.New(t.Elem()))
		return Decode(from, into.Elem())
	case t.Kind() == reflect.Interface:
		return decodeAny(from, into)
	case t == durationType:
		return decodeDuration(from, into)
	case t.Kind() == reflect.String, isBytes(t), reflect.PointerTo(t).Implements(textUnmarshaler):
		return decodeText(from, into)
	case t.Kind() == reflect.Bool:
		return decodeBool(from, into)
	case isInteger(t):
		return decodeInteger(from, into)
	case into.CanFloat():
		return decodeFloat(from, into)
	}
	return decodeTable(from, into)
}

func mismatch(want string, got Value) error {
	return fmt.Errorf("want %s, got %.60s", want, got)
}

// decodeAny picks the Go type that encoding/json would.
func decodeAny(from Value, into reflect.Value) error {
	var t reflect.Type
	switch from.Kind {
	case Bool:
		t = reflect.TypeFor[bool]()
	case Number:
		t = reflect.TypeFor[float64]()
	case String:
		t = reflect.TypeFor[string]()
	case Table:
		t = reflect.TypeFor[map[string]any]()
		if len(from.Items) > 0 && from.Key(0).Number == 1 {
			t = reflect.TypeFor[[]any]()
		}
	default:
		return mismatch("nil, a boolean, a number, a string or a table", from)
	}
	value := reflect.New(t).Elem()
	err := Decode(from, value)
	into.Set(value)
	return err
}

func decodeDuration(from Value, into reflect.Value) error {
	length, err := duration.Parse(from.plain())
	if err != nil {
		return mismatch(`a duration such as "30s", "90m" or "7d"`, from)
	}
	into.SetInt(int64(length))
	return nil
}

func decodeText(from Value, into reflect.Value) error {
	text := from.Text
	if from.Kind != String {
		return mismatch("a string", from)
	}
	switch parser, parses := into.Addr().Interface().(encoding.TextUnmarshaler); {
	case parses:
		return parser.UnmarshalText([]byte(text))
	case isBytes(into.Type()):
		into.SetBytes([]byte(text))
	case !utf8.ValidString(text):
		return mismatch("valid UTF-8", from)
	default:
		into.SetString(text)
	}
	return nil
}

func decodeBool(from Value, into reflect.Value) error {
	if from.Kind != Bool {
		return mismatch("true or false", from)
	}
	into.SetBool(from.Truth)
	return nil
}

func decodeFloat(from Value, into reflect.Value) error {
	if n := from.Number; from.Kind != Number || math.IsNaN(n) || math.IsInf(n, 0) || into.OverflowFloat(n) {
		return mismatch("a finite number that fits "+into.Kind().String(), from)
	}
	into.SetFloat(from.Number)
	return nil
}

// decodeInteger also takes a string of digits, the only exact form of a 64-bit id.
func decodeInteger(from Value, into reflect.Value) error {
	text, bits := from.plain(), into.Type().Bits()
	if bits == 64 && math.Abs(from.Number) > maxExact {
		return errors.New("a Lua number this large is not exact; write it as a string")
	}
	if into.CanUint() {
		n, err := strconv.ParseUint(text, 10, bits)
		if err != nil {
			return mismatch(fmt.Sprintf("a whole number from 0 to %d", uint64(math.MaxUint64)>>(64-bits)), from)
		}
		into.SetUint(n)
		return nil
	}
	n, err := strconv.ParseInt(text, 10, bits)
	if err != nil {
		most := int64(math.MaxInt64) >> (64 - bits)
		return mismatch(fmt.Sprintf("a whole number from %d to %d", -most-1, most), from)
	}
	into.SetInt(n)
	return nil
}

func decodeTable(from Value, into reflect.Value) error {
	if from.Kind != Table {
		return mismatch("a table", from)
	}
	decodeEntry := decodeField
	switch into.Kind() {
	case reflect.Slice:
		if len(from.Keys) > 0 {
			return mismatch("a list with no gaps and no other keys", from)
		}
		into.Set(reflect.MakeSlice(into.Type(), 0, 0))
		decodeEntry = decodeItem
	case reflect.Map:
		into.Set(reflect.MakeMap(into.Type()))
		decodeEntry = decodePair
	}
	for i, item := range from.Items {
		key := from.Key(i)
		if err := decodeEntry(key, item, into); err != nil {
			return fmt.Errorf("at [%.40s]: %w", key, err)
		}
	}
	return nil
}

func decodeItem(_, value Value, slice reflect.Value) error {
	slice.Set(reflect.Append(slice, reflect.Zero(slice.Type().Elem())))
	return Decode(value, slice.Index(slice.Len()-1))
}

func decodePair(key, value Value, into reflect.Value) error {
	goKey, goValue := reflect.New(into.Type().Key()).Elem(), reflect.New(into.Type().Elem()).Elem()
	if err := Decode(key, goKey); err != nil {
		return fmt.Errorf("the key: %w", err)
	}
	err := Decode(value, goValue)
	into.SetMapIndex(goKey, goValue)
	return err
}

func decodeField(key, value Value, record reflect.Value) error {
	fields := fieldsOf(record.Type())
	if i := slices.IndexFunc(fields, func(f field) bool { return key.Text == f.key }); i >= 0 {
		return Decode(value, record.FieldByIndex(fields[i].Index))
	}
	known := make([]string, len(fields))
	for i, f := range fields {
		known[i] = f.key
	}
	return fmt.Errorf("no such field; there are %v", known)
}
