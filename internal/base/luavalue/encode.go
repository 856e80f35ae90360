package luavalue

import (
	"cmp"
	"encoding"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"time"
)

// Of copies a Go value.
func Of(v any) (Value, error) { return encode(reflect.ValueOf(v), 0) }

func encode(v reflect.Value, depth int) (Value, error) {
	switch kind := v.Kind(); {
	case depth > MaxDepth:
		return Value{}, ErrTooDeep
	case kind == reflect.Invalid:
		return Value{}, nil
	case kind == reflect.Pointer, kind == reflect.Interface:
		return encode(v.Elem(), depth+1)
	case v.Type() == valueType:
		return v.Interface().(Value), nil
	case v.Type() == durationType:
		return Text(time.Duration(v.Int()).String()), nil
	case reflect.PointerTo(v.Type()).Implements(textMarshaler):
		addressed := reflect.New(v.Type())
		addressed.Elem().Set(v)
		text, err := addressed.Interface().(encoding.TextMarshaler).MarshalText()
		return Text(string(text)), err
	case isBytes(v.Type()):
		return Text(string(v.Bytes())), nil
	case kind == reflect.Slice:
		return encodeSlice(v, depth+1)
	case kind == reflect.Map:
		return encodeMap(v, depth+1)
	case kind == reflect.Struct:
		return encodeStruct(v, depth+1)
	}
	return encodeScalar(v)
}

func encodeScalar(v reflect.Value) (Value, error) {
	switch {
	case v.Kind() == reflect.Bool:
		return Value{Kind: Bool, Truth: v.Bool()}, nil
	case v.Kind() == reflect.String:
		return Text(v.String()), nil
	case v.CanFloat():
		return number(v.Float()), nil
	case v.CanInt() && v.Int() >= -maxExact && v.Int() <= maxExact:
		return number(float64(v.Int())), nil
	case v.CanUint() && v.Uint() <= maxExact:
		return number(float64(v.Uint())), nil
	case isInteger(v.Type()):
		return digits(v), nil // a number would be rounded
	}
	return Value{}, fmt.Errorf("the type %v has no form in Lua", v.Type())
}

func digits(integer reflect.Value) Value {
	if integer.CanInt() {
		return Text(strconv.FormatInt(integer.Int(), 10))
	}
	return Text(strconv.FormatUint(integer.Uint(), 10))
}

func encodeSlice(v reflect.Value, depth int) (list Value, err error) {
	list = Value{Kind: Table, Items: make([]Value, v.Len())}
	for i := range list.Items {
		if list.Items[i], err = encode(v.Index(i), depth); err != nil {
			return Value{}, err
		}
	}
	return list, nil
}

func newRecord(size int) Value {
	return Value{Kind: Table, Keys: make([]Value, 0, size), Items: make([]Value, 0, size)}
}

// encodeMap sorts the keys, so that Lua's pairs and print go through them in a fixed order.
func encodeMap(v reflect.Value, depth int) (Value, error) {
	keys := v.MapKeys()
	slices.SortFunc(keys, func(a, b reflect.Value) int {
		switch {
		case a.CanInt():
			return cmp.Compare(a.Int(), b.Int())
		case a.CanUint():
			return cmp.Compare(a.Uint(), b.Uint())
		}
		return cmp.Compare(a.String(), b.String())
	})
	table := newRecord(len(keys))
	for _, goKey := range keys {
		key, err := encodeScalar(goKey)
		if err != nil {
			return Value{}, err
		}
		item, err := encode(v.MapIndex(goKey), depth)
		if err != nil {
			return Value{}, err
		}
		table.Set(key, item)
	}
	return table, nil
}

func encodeStruct(v reflect.Value, depth int) (Value, error) {
	fields := fieldsOf(v.Type())
	record := newRecord(len(fields))
	for _, f := range fields {
		member := v.FieldByIndex(f.Index)
		if f.option == "string" && isInteger(f.Type) {
			record.Set(Text(f.key), digits(member))
			continue
		}
		item, err := encode(member, depth)
		if err != nil {
			return Value{}, err
		}
		record.Set(Text(f.key), item)
	}
	return record, nil
}
