package support

import (
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
)

// A field ties a column of a row, or of a composite, to a Go variable.
type field struct {
	name   string
	oid    uint32
	target func() (dest any, store func() (null bool, err error))
	encode func() (any, error)
}

func bind[T any](name string, variable *T, c codec[T]) field {
	return field{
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

// A structure is a pointer to the struct of a row or a composite.
type structure[T any] interface {
	*T
	fields() []field
}

func scanNothing(rows Rows) (struct{}, error) {
	for rows.Next() {
	}
	return struct{}{}, asDeclared(rows.Err())
}

func scanOne[T any](s statement, rows Rows, read func(Rows) (T, error)) (T, error) {
	all, err := scanAll(s, rows, read)
	if err == nil && len(all) != 1 {
		err = failed(s, fmt.Errorf("got %d rows instead of one", len(all)))
	}
	if err != nil {
		var zero T
		return zero, err
	}
	return all[0], nil
}

func scanAll[T any](s statement, rows Rows, read func(Rows) (T, error)) ([]T, error) {
	var all []T
	for rows.Next() {
		one, err := read(rows)
		if err != nil {
			return nil, failed(s, err)
		}
		all = append(all, one)
	}
	if err := rows.Err(); err != nil {
		return nil, asDeclared(err)
	}
	return all, nil
}

func failed(s statement, err error) error {
	name, _ := s.Routine()
	return fmt.Errorf("%s: %w", name, err)
}

func readValue[T any](c codec[T]) func(Rows) (T, error) {
	return func(rows Rows) (value T, err error) {
		_, err = readFields(rows, []field{bind("result", &value, c)})
		return value, err
	}
}

func readRow[T any, P structure[T]](rows Rows) (row T, err error) {
	_, err = readFields(rows, P(&row).fields())
	return row, err
}

// readRowOrNil takes a row of nothing but NULLs for no row, as SQL does.
func readRowOrNil[T any, P structure[T]](rows Rows) (*T, error) {
	var row T
	allNull, err := readFields(rows, P(&row).fields())
	if allNull {
		return nil, nil
	}
	return &row, err
}

func readFields(rows Rows, fields []field) (allNull bool, err error) {
	dests := make([]any, len(fields))
	stores := make([]func() (bool, error), len(fields))
	for i, f := range fields {
		dests[i], stores[i] = f.target()
	}
	if err := rows.Scan(dests...); err != nil {
		var bad pgx.ScanArgError
		if errors.As(err, &bad) {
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
