package support

import (
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5/pgtype"
)

// ArrayOf returns the codec of a one-dimensional array.
func ArrayOf[T any](element Codec[T]) Codec[[]T] {
	return Codec[[]T]{
		oid: element.arrayOID,
		target: func() (any, func() ([]T, bool, error)) {
			scanner := &arrayScanner[T]{element: element}
			return scanner, scanner.read
		},
		encode: func(values []T) (_ any, err error) {
			elements := make(list, len(values))
			for i, value := range values {
				if elements[i], err = element.encode(value); err != nil {
					return nil, fmt.Errorf("element %d: %w", i+1, err)
				}
			}
			return elements, nil
		},
	}
}

// An arrayScanner is a pgtype.ArraySetter. A plain slice would let pgx flatten
// dimensions, and turn some NULL elements into zeros.
type arrayScanner[T any] struct {
	element Codec[T]
	null    bool
	reads   []func() (T, bool, error)
}

func (a *arrayScanner[T]) SetDimensions(dimensions []pgtype.ArrayDimension) error {
	if len(dimensions) > 1 {
		return fmt.Errorf("the array has %d dimensions, and a slice has one", len(dimensions))
	}
	a.null = dimensions == nil
	if len(dimensions) == 1 {
		a.reads = make([]func() (T, bool, error), dimensions[0].Length)
	}
	return nil
}

func (a *arrayScanner[T]) ScanIndex(i int) (dest any) {
	dest, a.reads[i] = a.element.target()
	return dest
}

func (a *arrayScanner[T]) ScanIndexType() any {
	dest, _ := a.element.target()
	return dest
}

func (a *arrayScanner[T]) read() ([]T, bool, error) {
	values := make([]T, len(a.reads))
	for i, read := range a.reads {
		value, null, err := read()
		if err := a.element.check(null, err); err != nil {
			return nil, false, fmt.Errorf("element %d: %w", i+1, err)
		}
		values[i] = value
	}
	return values, a.null, nil
}

// CompositeOf returns the codec of a composite type, or of a table's row type.
func CompositeOf[T any](fields func(*T) []Field) Codec[T] {
	parse := func(text string) (value T, err error) {
		err = parseFields(text, fields(&value))
		return value, err
	}
	return textual(parse, func(value T) (any, error) {
		var r record
		for _, f := range fields(&value) {
			encoded, err := f.encode()
			if err != nil {
				return nil, fmt.Errorf("field %s: %w", f.name, err)
			}
			r.names, r.values = append(r.names, f.name), append(r.values, encoded)
		}
		return r, nil
	})
}

// parseFields ignores any fields that a newer schema has added at the end.
func parseFields(text string, fields []Field) error {
	scanner := pgtype.NewCompositeTextScanner(nil, []byte(text))
	for _, f := range fields {
		if !scanner.Next() {
			return errors.Join(fmt.Errorf("field %s is missing", f.name), scanner.Err())
		}
		dest, store := f.target()
		err := scanText(f.oid, scanner.Bytes(), dest)
		if err == nil {
			_, err = store()
		}
		if err != nil {
			return fmt.Errorf("field %s: %w", f.name, err)
		}
	}
	return nil
}
