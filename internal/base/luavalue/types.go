package luavalue

import (
	"cmp"
	"encoding"
	"fmt"
	"reflect"
	"regexp"
	"strings"
	"sync"
	"time"
)

const (
	// maxExact is the largest integer that a Lua number, which is a float64, holds without rounding.
	maxExact = 1<<53 - 1
	// MaxDepth stops the conversion of a value that contains itself.
	MaxDepth = 32
)

var (
	valueType       = reflect.TypeFor[Value]()
	callbackType    = reflect.TypeFor[Callback]()
	durationType    = reflect.TypeFor[time.Duration]()
	textMarshaler   = reflect.TypeFor[encoding.TextMarshaler]()
	textUnmarshaler = reflect.TypeFor[encoding.TextUnmarshaler]()

	// ErrTooDeep is the error at MaxDepth.
	ErrTooDeep = fmt.Errorf("nested more than %d deep, or contains itself", MaxDepth)
)

// CheckDecode says why Decode cannot fill a t, if it cannot.
func CheckDecode(t reflect.Type) error { return checkType(t, textUnmarshaler, map[reflect.Type]bool{}) }

// CheckEncode says why Of cannot copy a t, if it cannot.
func CheckEncode(t reflect.Type) error { return checkType(t, textMarshaler, map[reflect.Type]bool{}) }

// checkType says why values of type t cannot be converted, if they cannot. asText
// is the interface that makes a type a string in the direction concerned.
func checkType(t, asText reflect.Type, seen map[reflect.Type]bool) error {
	if seen[t] || reflect.PointerTo(t).Implements(asText) {
		return nil
	}
	seen[t] = true
	switch kind := t.Kind(); {
	case kind == reflect.Bool, kind == reflect.String, kind == reflect.Float32, kind == reflect.Float64, isInteger(t):
		return nil
	case kind == reflect.Interface && t.NumMethod() == 0:
		return nil
	case kind == reflect.Pointer, kind == reflect.Slice:
		return checkType(t.Elem(), asText, seen)
	case kind == reflect.Map && (t.Key().Kind() == reflect.String || isInteger(t.Key())):
		return checkType(t.Elem(), asText, seen)
	case kind == reflect.Struct:
		return checkFields(t, asText, seen)
	}
	return fmt.Errorf("the type %v has no form in Lua", t)
}

func checkFields(t, asText reflect.Type, seen map[reflect.Type]bool) error {
	taken := map[string]bool{}
	for _, f := range fieldsOf(t) {
		switch {
		case f.Anonymous && f.Type.Kind() == reflect.Pointer:
			return fmt.Errorf("%v embeds a pointer, %s", t, f.Name)
		case taken[f.key]:
			return fmt.Errorf("%v has two fields with the key %s", t, f.key)
		case f.option != "" && (f.option != "string" || !isInteger(f.Type)):
			return fmt.Errorf(`field %s of %v: the only option is "string", and only for an integer`, f.Name, t)
		}
		taken[f.key] = true
		if err := checkType(f.Type, asText, seen); err != nil {
			return fmt.Errorf("field %s: %w", f.Name, err)
		}
	}
	return nil
}

func isInteger(t reflect.Type) bool { return t.Kind() >= reflect.Int && t.Kind() <= reflect.Uint64 }

func isBytes(t reflect.Type) bool {
	return t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8
}

// A field is a struct field as its tag, `lua:"key,option"`, shows it to Lua.
type field struct {
	reflect.StructField
	key, option string
}

// knownFields saves working out a type's fields for each of thousands of rows.
var knownFields sync.Map

func fieldsOf(t reflect.Type) (fields []field) {
	if known, ok := knownFields.Load(t); ok {
		return known.([]field)
	}
	for _, f := range reflect.VisibleFields(t) {
		key, option, _ := strings.Cut(f.Tag.Get("lua"), ",")
		flattened := f.Anonymous && f.Type.Kind() == reflect.Struct
		if !f.IsExported() || flattened || key == "-" {
			continue
		}
		fields = append(fields, field{f, cmp.Or(key, snakeCase(f.Name)), option})
	}
	knownFields.Store(t, fields)
	return fields
}

var (
	afterWord    = regexp.MustCompile(`([a-z\d])([A-Z])`)
	afterAcronym = regexp.MustCompile(`([A-Z])([A-Z][a-z]{2})`) // two letters, to keep IDs whole
)

// snakeCase turns PlayerID into player_id, and RSSBytes into rss_bytes.
func snakeCase(name string) string {
	name = afterWord.ReplaceAllString(name, "${1}_$2")
	return strings.ToLower(afterAcronym.ReplaceAllString(name, "${1}_$2"))
}
