package support

import (
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"
)

// arrayOf returns the codec of a one-dimensional array.
func arrayOf[T any](element codec[T]) codec[[]T] {
	return codec[[]T]{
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
	element codec[T]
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

// compositeOf returns the codec of a composite type, or of a table's row type.
func compositeOf[T any, P structure[T]]() codec[T] {
	parse := func(text string) (value T, err error) {
		err = parseFields(text, P(&value).fields())
		return value, err
	}
	return textual(parse, func(value T) (any, error) {
		var r record
		for _, f := range P(&value).fields() {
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
func parseFields(text string, fields []field) error {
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

// rangeOf returns the codec of a range.
func rangeOf[T any](bound codec[T]) codec[pgtype.Range[T]] {
	parse := func(text string) (r pgtype.Range[T], err error) {
		var bounds pgtype.Range[string]
		// A range of any type has the syntax of a numrange.
		if err := scanText(pgtype.NumrangeOID, []byte(text), &bounds); err != nil {
			return r, err
		}
		r.LowerType, r.UpperType, r.Valid = bounds.LowerType, bounds.UpperType, true
		if bounded(r.LowerType) {
			r.Lower, err = bound.parse(bounds.Lower)
		}
		if bounded(r.UpperType) && err == nil {
			r.Upper, err = bound.parse(bounds.Upper)
		}
		return r, err
	}
	return textual(parse, func(r pgtype.Range[T]) (any, error) { return rangeText(r, bound) })
}

func rangeText[T any](r pgtype.Range[T], bound codec[T]) (any, error) {
	if !r.Valid {
		return nil, errors.New("the value is not Valid")
	}
	if r.LowerType == pgtype.Empty || r.UpperType == pgtype.Empty {
		return "empty", nil
	}
	bounds, brackets := [2]string{}, [2]string{"(", ")"}
	for i, kind := range []pgtype.BoundType{r.LowerType, r.UpperType} {
		if kind == pgtype.Unbounded {
			continue
		}
		if !bounded(kind) {
			return nil, errors.New("the range needs a LowerType and an UpperType")
		}
		encoded, err := bound.encode([]T{r.Lower, r.Upper}[i])
		if err != nil {
			return nil, err
		}
		bounds[i] = quote(encoded, "")
		if kind == pgtype.Inclusive {
			brackets[i] = "[]"[i : i+1]
		}
	}
	return brackets[0] + bounds[0] + "," + bounds[1] + brackets[1], nil
}

func bounded(kind pgtype.BoundType) bool { return kind == pgtype.Inclusive || kind == pgtype.Exclusive }

// multirangeOf returns the codec of a multirange.
func multirangeOf[T any](element codec[pgtype.Range[T]]) codec[[]pgtype.Range[T]] {
	parse := func(text string) ([]pgtype.Range[T], error) {
		var bounds pgtype.Multirange[pgtype.Range[string]]
		if err := scanText(pgtype.NummultirangeOID, []byte(text), &bounds); err != nil {
			return nil, err
		}
		ranges := make([]pgtype.Range[T], len(bounds))
		for i, r := range bounds {
			one, err := rangeText(r, textCodec)
			if err == nil {
				ranges[i], err = element.parse(literal(one))
			}
			if err != nil {
				return nil, err
			}
		}
		return ranges, nil
	}
	return textual(parse, func(ranges []pgtype.Range[T]) (any, error) {
		parts := make([]string, len(ranges))
		for i, r := range ranges {
			encoded, err := element.encode(r)
			if err != nil {
				return nil, err
			}
			parts[i] = literal(encoded)
		}
		return "{" + strings.Join(parts, ",") + "}", nil
	})
}
