package support

import (
	"errors"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"
)

// The codecs of the built-in ranges of numbers.
var (
	Int4Range = knownRange(Int4, pgtype.Int4rangeOID, pgtype.Int4rangeArrayOID)
	Int8Range = knownRange(Int8, pgtype.Int8rangeOID, pgtype.Int8rangeArrayOID)
	NumRange  = knownRange(Numeric, pgtype.NumrangeOID, pgtype.NumrangeArrayOID)

	Int4Multirange = knownMultirange(Int4Range, pgtype.Int4multirangeOID)
	Int8Multirange = knownMultirange(Int8Range, pgtype.Int8multirangeOID)
	NumMultirange  = knownMultirange(NumRange, pgtype.NummultirangeOID)
)

// knownRange returns the codec of a range that pgx can read. It writes the range
// itself, because pgx would accept one that is only half filled in.
func knownRange[T any](bound Codec[T], oid, arrayOID uint32) Codec[pgtype.Range[T]] {
	c := builtin[pgtype.Range[T]](oid, arrayOID)
	c.encode = RangeOf(bound).encode
	return c
}

// knownMultirange cannot use builtin: pgx panics on a pointer to a nil *Multirange.
func knownMultirange[T any](element Codec[pgtype.Range[T]], oid uint32) Codec[pgtype.Multirange[pgtype.Range[T]]] {
	type multirange = pgtype.Multirange[pgtype.Range[T]]
	c := MultirangeOf(element)
	c.oid, c.arrayOID = oid, 0
	c.target = func() (any, func() (multirange, bool, error)) {
		scanned := multirange{}
		return &scanned, func() (multirange, bool, error) { return scanned, scanned == nil, nil }
	}
	return c
}

// RangeOf returns the codec of a range.
func RangeOf[T any](bound Codec[T]) Codec[pgtype.Range[T]] {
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

func rangeText[T any](r pgtype.Range[T], bound Codec[T]) (any, error) {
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

// MultirangeOf returns the codec of a multirange.
func MultirangeOf[T any](element Codec[pgtype.Range[T]]) Codec[pgtype.Multirange[pgtype.Range[T]]] {
	parse := func(text string) (pgtype.Multirange[pgtype.Range[T]], error) {
		var bounds pgtype.Multirange[pgtype.Range[string]]
		if err := scanText(pgtype.NummultirangeOID, []byte(text), &bounds); err != nil {
			return nil, err
		}
		ranges := make(pgtype.Multirange[pgtype.Range[T]], len(bounds))
		for i, r := range bounds {
			one, err := rangeText(r, Text)
			if err == nil {
				ranges[i], err = element.parse(literal(one))
			}
			if err != nil {
				return nil, err
			}
		}
		return ranges, nil
	}
	return textual(parse, func(ranges pgtype.Multirange[pgtype.Range[T]]) (any, error) {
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
