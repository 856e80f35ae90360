package support

import (
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
)

// A Field ties a column of a row, or of a composite, to a Go variable.
type Field struct {
	name   string
	oid    uint32
	target func() (dest any, store func() (null bool, err error))
	encode func() (any, error)
}

// Bind returns the Field that keeps the named column in variable.
func Bind[T any](name string, variable *T, c Codec[T]) Field {
	return Field{
		name: name,
		oid:  c.oid,
		target: func() (any, func() (bool, error)) {
			dest, read := c.target()
			return dest, func() (null bool, err error) {
				*variable, null, err = read()
				return null, c.check(null, err)
			}
		},
		encode: func() (any, error) { return c.encode(*variable) },
	}
}

// ScanNothing reads a result that has no values.
func ScanNothing[P any](rows Rows, declared []*Error[P]) (struct{}, error) {
	for rows.Next() {
	}
	return struct{}{}, asDeclared(rows.Err(), declared)
}

// ScanOne reads a result of exactly one row.
func ScanOne[T, P any](s Stub, rows Rows, declared []*Error[P], read func(Rows) (T, error)) (T, error) {
	all, err := ScanAll(s, rows, declared, read)
	if err == nil && len(all) != 1 {
		err = failed(s, fmt.Errorf("got %d rows instead of one", len(all)))
	}
	if err != nil {
		var zero T
		return zero, err
	}
	return all[0], nil
}

// ScanAll reads a result of any number of rows.
func ScanAll[T, P any](s Stub, rows Rows, declared []*Error[P], read func(Rows) (T, error)) ([]T, error) {
	var all []T
	for rows.Next() {
		one, err := read(rows)
		if err != nil {
			return nil, failed(s, err)
		}
		all = append(all, one)
	}
	if err := rows.Err(); err != nil {
		return nil, asDeclared(err, declared)
	}
	return all, nil
}

func failed(s Stub, err error) error {
	name, _ := s.Routine()
	return fmt.Errorf("%s: %w", name, err)
}

// ReadValue returns the reader of a row that has one column.
func ReadValue[T any](c Codec[T]) func(Rows) (T, error) {
	return func(rows Rows) (value T, err error) {
		_, err = readFields(rows, []Field{Bind("result", &value, c)})
		return value, err
	}
}

// ReadRow returns the reader of a row whose columns go into a struct.
func ReadRow[T any](fields func(*T) []Field) func(Rows) (T, error) {
	return func(rows Rows) (row T, err error) {
		_, err = readFields(rows, fields(&row))
		return row, err
	}
}

// ReadRowOrNil is like ReadRow, but reads a row of nothing but NULLs as nil, because that is how SQL says "no row".
func ReadRowOrNil[T any](fields func(*T) []Field) func(Rows) (*T, error) {
	return func(rows Rows) (*T, error) {
		var row T
		allNull, err := readFields(rows, fields(&row))
		if allNull {
			return nil, nil
		}
		return &row, err
	}
}

func readFields(rows Rows, fields []Field) (allNull bool, err error) {
	dests := make([]any, len(fields))
	stores := make([]func() (bool, error), len(fields))
	for i, f := range fields {
		dests[i], stores[i] = f.target()
	}
	if err := rows.Scan(dests...); err != nil {
		if bad, ok := errors.AsType[pgx.ScanArgError](err); ok {
			err = fmt.Errorf("column %s: %w", fields[bad.ColumnIndex].name, bad.Err)
		}
		return false, err
	}
	allNull = true
	for i, store := range stores {
		null, storeErr := store()
		allNull = allNull && null
		if storeErr != nil && err == nil {
			err = fmt.Errorf("column %s: %w", fields[i].name, storeErr)
		}
	}
	return allNull, err
}
