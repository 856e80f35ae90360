package gamedata

import (
	"cmp"
	"encoding"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"time"
)

// cellType says how the text of a cell becomes a value.
type cellType uint8

const (
	unsupportedType cellType = iota
	stringType
	boolType
	intType
	uintType
	floatType
	durationType
	timeType
	unmarshalerType
)

func typeOfCell(t reflect.Type) cellType {
	zero := reflect.Zero(t)
	switch {
	case t == reflect.TypeFor[time.Duration]():
		return durationType
	case t == reflect.TypeFor[time.Time]():
		return timeType
	case reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()):
		return unmarshalerType
	case t.Kind() == reflect.Struct && t.ConvertibleTo(reflect.TypeFor[time.Time]()):
		return timeType
	case t.Kind() == reflect.String:
		return stringType
	case t.Kind() == reflect.Bool:
		return boolType
	case zero.CanInt():
		return intType
	case zero.CanUint():
		return uintType
	case zero.CanFloat():
		return floatType
	}
	return unsupportedType
}

func (t cellType) isNumber() bool { return t == intType || t == uintType || t == floatType }

func (t cellType) isText() bool { return t == stringType || t == unmarshalerType }

// field describes one field of a row's struct, and so one column.
type field struct {
	name   string // The name for programmers, such as Item.Price.
	header string
	index  []int

	valueType reflect.Type // The field's type without its pointer or slice.
	cellType  cellType
	isPointer bool
	isList    bool

	isKey       bool
	optional    bool // The column may be missing, because of the tag or because there is a default.
	defaultText string
	least, most *tagValue
	choices     []tagValue
	ref         string
	target      *schema // The table that ref names.
}

// tagValue is a value that a tag gives, with the text that gave it.
type tagValue struct {
	text  string
	value reflect.Value
}

func (f *field) mayBeEmpty() bool { return f.optional || f.isPointer }

func describeField(name string, declared reflect.StructField) (*field, error) {
	f := &field{
		name:        name,
		header:      cmp.Or(declared.Tag.Get("column"), declared.Name),
		index:       declared.Index,
		valueType:   declared.Type,
		defaultText: declared.Tag.Get("default"),
		ref:         declared.Tag.Get("ref"),
	}
	if typeOfCell(f.valueType) == unsupportedType {
		f.isPointer, f.isList = f.valueType.Kind() == reflect.Pointer, f.valueType.Kind() == reflect.Slice
		if f.isPointer || f.isList {
			f.valueType = f.valueType.Elem()
		}
	}
	f.cellType = typeOfCell(f.valueType)
	if f.cellType == unsupportedType {
		return nil, fmt.Errorf(`a cell cannot hold the type %s: give the type an UnmarshalText method, or tag the field data:"-"`, declared.Type)
	}

	_, f.optional = declared.Tag.Lookup("default")
	for option := range strings.SplitSeq(declared.Tag.Get("data"), ",") {
		switch trim(option) {
		case "":
		case "key":
			f.isKey = true
		case "optional":
			f.optional = true
		default:
			return nil, fmt.Errorf(`the data tag has the unknown option %q: it takes "key", "optional" or "-"`, option)
		}
	}
	if f.isKey && (f.mayBeEmpty() || f.isList || !f.valueType.Comparable()) {
		return nil, errors.New("a key must be one comparable value that is never empty, so it cannot be optional, a pointer or a slice, or have a default")
	}
	if err := f.readRules(declared.Tag); err != nil {
		return nil, err
	}
	if f.defaultText != "" {
		if err := f.set(reflect.New(declared.Type).Elem(), cell{text: f.defaultText}, tagNotation); err != nil {
			return nil, fmt.Errorf("the default tag is wrong: %w", err)
		}
	}
	return f, nil
}
