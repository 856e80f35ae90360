package gamedata

import (
	"encoding/json"
	"reflect"
)

// Table holds rows of type R and finds them by the field tagged `data:"key"`, whose type is K.
// The zero Table is empty.
type Table[K comparable, R any] struct {
	rows  []R
	index map[K]int
}

// Get returns the row that has the key, spelled exactly as the table spells it.
func (t *Table[K, R]) Get(key K) (R, bool) {
	i, found := t.index[key]
	if !found {
		var none R
		return none, false
	}
	return t.rows[i], true
}

// Rows returns the rows in the order of the file. The slice is the table's own, and not a copy.
func (t *Table[K, R]) Rows() []R { return t.rows }

// Len returns the number of rows.
func (t *Table[K, R]) Len() int { return len(t.rows) }

// MarshalJSON writes the table as an array of its rows.
func (t Table[K, R]) MarshalJSON() ([]byte, error) {
	if t.rows == nil {
		return []byte("[]"), nil
	}
	return json.Marshal(t.rows)
}

// keyedTable lets reflection work with a Table of any key and row types.
type keyedTable interface {
	types() (key, row reflect.Type)
	fill(rows reflect.Value, keyField []int)
}

func (t *Table[K, R]) types() (key, row reflect.Type) {
	return reflect.TypeFor[K](), reflect.TypeFor[R]()
}

func (t *Table[K, R]) fill(rows reflect.Value, keyField []int) {
	t.rows = rows.Interface().([]R)
	t.index = make(map[K]int, len(t.rows))
	for i := range t.rows {
		t.index[*rows.Index(i).FieldByIndex(keyField).Addr().Interface().(*K)] = i
	}
}
