// Package deepcopy copies the arguments of a stub, so that a database worker can
// encode them while the game goes on changing its own. Any goroutine may call it.
//
// It follows exported fields, and leaves unexported ones as they are. That suits what
// stubs hold: time.Time and netip.Addr never change, and big.Int is copied by its own
// method. Libraries for deep copies either clear such fields or need package unsafe.
package deepcopy

import (
	"math/big"
	"reflect"
	"sync"
)

// maxDepth ends the walk through a value that holds itself.
const maxDepth = 1000

// Of returns a copy of v that shares no slice, map or pointer with it.
func Of[T any](v T) T {
	if !sharesMemory(reflect.TypeOf(v)) {
		return v
	}
	copied, _ := WithSize(v)
	return copied
}

// WithSize is [Of], and also returns about how many bytes the copy holds.
func WithSize[T any](v T) (T, int) {
	var c copier
	c.detach(reflect.ValueOf(&v).Elem(), 0)
	return v, c.bytes
}

var sharing sync.Map // of reflect.Type to bool

// sharesMemory reports whether a plain assignment of a t would share memory that can change.
func sharesMemory(t reflect.Type) bool {
	if known, ok := sharing.Load(t); ok {
		return known.(bool)
	}
	shares := false
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Map, reflect.Interface:
		shares = true
	case reflect.Array:
		shares = sharesMemory(t.Elem())
	case reflect.Struct:
		for field := range t.Fields() {
			shares = shares || field.IsExported() && sharesMemory(field.Type)
		}
	}
	sharing.Store(t, shares)
	return shares
}

type copier struct{ bytes int }

// detach replaces all that the settable v refers to with copies.
func (c *copier) detach(v reflect.Value, depth int) {
	depth++
	if depth > maxDepth {
		panic("user: an argument of a stub holds itself, or is nested too deeply")
	}
	switch v.Kind() {
	case reflect.String:
		c.bytes += v.Len()
	case reflect.Struct:
		for i := range v.NumField() {
			if field := v.Field(i); field.CanSet() {
				c.detach(field, depth)
			}
		}
	case reflect.Array:
		c.detachElements(v, depth)
	case reflect.Pointer, reflect.Slice, reflect.Map, reflect.Interface:
		if !v.IsNil() {
			v.Set(c.copyReferent(v, depth))
		}
	}
}

func (c *copier) detachElements(list reflect.Value, depth int) {
	if element := list.Type().Elem(); sharesMemory(element) || element.Kind() == reflect.String || element.Kind() == reflect.Struct {
		for i := range list.Len() {
			c.detach(list.Index(i), depth)
		}
	}
}

// copyReferent returns what can stand in for v, which is a pointer, slice, map or interface.
func (c *copier) copyReferent(v reflect.Value, depth int) reflect.Value {
	switch v.Kind() {
	case reflect.Slice:
		copied := reflect.MakeSlice(v.Type(), v.Len(), v.Len())
		c.bytes += reflect.Copy(copied, v) * int(v.Type().Elem().Size())
		c.detachElements(copied, depth)
		return copied
	case reflect.Map:
		copied := reflect.MakeMapWithSize(v.Type(), v.Len())
		for key, element := range v.Seq2() {
			copied.SetMapIndex(c.copyValue(key, depth), c.copyValue(element, depth))
		}
		return copied
	case reflect.Pointer:
		if number, ok := reflect.TypeAssert[*big.Int](v); ok {
			return reflect.ValueOf(new(big.Int).Set(number))
		}
		return c.copyValue(v.Elem(), depth).Addr()
	}
	return c.copyValue(v.Elem(), depth)
}

func (c *copier) copyValue(v reflect.Value, depth int) reflect.Value {
	copied := reflect.New(v.Type()).Elem()
	copied.Set(v)
	c.bytes += int(v.Type().Size())
	c.detach(copied, depth)
	return copied
}
