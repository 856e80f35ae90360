package interp

import (
	"encoding"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"time"
	"unicode/utf8"

	lua "github.com/yuin/gopher-lua"
)

// maxValues bounds the arguments of one call. A few tables that refer to one
// another many times would otherwise unfold into millions.
const maxValues = 100_000

// A decoder copies one call's arguments out of Lua.
type decoder struct{ depth, values int }

// decode sets into, which holds its type's zero value.
func (d *decoder) decode(from lua.LValue, into reflect.Value) error {
	d.depth++
	defer func() { d.depth-- }()
	d.values++
	switch t := into.Type(); {
	case d.depth > maxDepth:
		return errTooDeep
	case d.values > maxValues:
		return fmt.Errorf("holds more than %d values", maxValues)
	case from == lua.LNil && (t.Kind() == reflect.Pointer || t.Kind() == reflect.Interface):
		return nil
	case t.Kind() == reflect.Pointer:
		into.Set(reflect.New(t.Elem()))
		return d.decode(from, into.Elem())
	case t.Kind() == reflect.Interface:
		return d.decodeAny(from, into)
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
	return d.decodeTable(from, into)
}

func mismatch(want string, got lua.LValue) error {
	return fmt.Errorf("want %s, got %.60s", want, inline(got))
}

// decodeAny picks the Go type that encoding/json would.
func (d *decoder) decodeAny(from lua.LValue, into reflect.Value) error {
	var t reflect.Type
	switch from := from.(type) {
	case lua.LBool:
		t = reflect.TypeFor[bool]()
	case lua.LNumber:
		t = reflect.TypeFor[float64]()
	case lua.LString:
		t = reflect.TypeFor[string]()
	case *lua.LTable:
		if t = reflect.TypeFor[map[string]any](); from.Len() > 0 {
			t = reflect.TypeFor[[]any]()
		}
	default:
		return mismatch("nil, a boolean, a number, a string or a table", from)
	}
	value := reflect.New(t).Elem()
	err := d.decode(from, value)
	into.Set(value)
	return err
}

func decodeDuration(from lua.LValue, into reflect.Value) error {
	duration, err := time.ParseDuration(lua.LVAsString(from))
	if err != nil {
		return mismatch(`a duration such as "30s", "90m" or "48h"`, from)
	}
	into.SetInt(int64(duration))
	return nil
}

func decodeText(from lua.LValue, into reflect.Value) error {
	text, ok := from.(lua.LString)
	if !ok {
		return mismatch("a string", from)
	}
	switch parser, parses := into.Addr().Interface().(encoding.TextUnmarshaler); {
	case parses:
		return parser.UnmarshalText([]byte(text))
	case isBytes(into.Type()):
		into.SetBytes([]byte(text))
	case !utf8.ValidString(string(text)):
		return mismatch("valid UTF-8", from)
	default:
		into.SetString(string(text))
	}
	return nil
}

func decodeBool(from lua.LValue, into reflect.Value) error {
	truth, ok := from.(lua.LBool)
	if !ok {
		return mismatch("true or false", from)
	}
	into.SetBool(bool(truth))
	return nil
}

func decodeFloat(from lua.LValue, into reflect.Value) error {
	number, ok := from.(lua.LNumber)
	if n := float64(number); !ok || math.IsNaN(n) || math.IsInf(n, 0) || into.OverflowFloat(n) {
		return mismatch("a finite number that fits "+into.Kind().String(), from)
	}
	into.SetFloat(float64(number))
	return nil
}

// decodeInteger also takes a string of digits, the only exact form of a 64-bit id.
func decodeInteger(from lua.LValue, into reflect.Value) error {
	text, bits := lua.LVAsString(from), into.Type().Bits()
	if number, ok := from.(lua.LNumber); ok && bits == 64 && math.Abs(float64(number)) > maxExact {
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

func (d *decoder) decodeTable(from lua.LValue, into reflect.Value) error {
	table, ok := from.(*lua.LTable)
	if !ok {
		return mismatch("a table", from)
	}
	decodeEntry := d.decodeField
	switch into.Kind() {
	case reflect.Slice:
		if !isList(table) {
			return mismatch("a list with no gaps and no other keys", from)
		}
		into.Set(reflect.MakeSlice(into.Type(), 0, 0))
		decodeEntry = d.decodeItem
	case reflect.Map:
		into.Set(reflect.MakeMap(into.Type()))
		decodeEntry = d.decodePair
	}
	for key, value := range entries(table) {
		if err := decodeEntry(key, value, into); errors.Is(err, errTooDeep) {
			return err
		} else if err != nil {
			return fmt.Errorf("at [%.40s]: %w", inline(key), err)
		}
	}
	return nil
}

func (d *decoder) decodeItem(_, value lua.LValue, slice reflect.Value) error {
	slice.Set(reflect.Append(slice, reflect.Zero(slice.Type().Elem())))
	return d.decode(value, slice.Index(slice.Len()-1))
}

func (d *decoder) decodePair(key, value lua.LValue, into reflect.Value) error {
	goKey, goValue := reflect.New(into.Type().Key()).Elem(), reflect.New(into.Type().Elem()).Elem()
	if err := d.decode(key, goKey); err != nil {
		return fmt.Errorf("the key: %w", err)
	}
	err := d.decode(value, goValue)
	into.SetMapIndex(goKey, goValue)
	return err
}

func (d *decoder) decodeField(key, value lua.LValue, record reflect.Value) error {
	fields := fieldsOf(record.Type())
	if i := slices.IndexFunc(fields, func(f field) bool { return key == lua.LString(f.key) }); i >= 0 {
		return d.decode(value, record.FieldByIndex(fields[i].Index))
	}
	known := make([]string, len(fields))
	for i, f := range fields {
		known[i] = f.key
	}
	return fmt.Errorf("no such field; there are %v", known)
}
