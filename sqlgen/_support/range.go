package support

import (
	"errors"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"
)

var (
	int4rangeCodec = knownRange(int4Codec, pgtype.Int4rangeOID, pgtype.Int4rangeArrayOID)
	int8rangeCodec = knownRange(int8Codec, pgtype.Int8rangeOID, pgtype.Int8rangeArrayOID)
	numrangeCodec  = knownRange(numericCodec, pgtype.NumrangeOID, pgtype.NumrangeArrayOID)

	int4multirangeCodec = knownMultirange(int4rangeCodec, pgtype.Int4multirangeOID)
	int8multirangeCodec = knownMultirange(int8rangeCodec, pgtype.Int8multirangeOID)
	nummultirangeCodec  = knownMultirange(numrangeCodec, pgtype.NummultirangeOID)
)

// knownRange lets pgx read the range. It does not let pgx write it, so as to
// refuse one that is only half filled in.
func knownRange[T any](bound codec[T], oid, arrayOID uint32) codec[pgtype.Range[T]] {
	c := builtin[pgtype.Range[T]](oid, arrayOID)
	c.encode = rangeOf(bound).encode
	return c
}

// knownMultirange cannot use builtin: pgx panics on a pointer to a nil *Multirange.
func knownMultirange[T any](element codec[pgtype.Range[T]], oid uint32) codec[pgtype.Multirange[pgtype.Range[T]]] {
	type multirange = pgtype.Multirange[pgtype.Range[T]]
	c := multirangeOf(element)
	c.oid, c.arrayOID = oid, 0
	c.target = func() (any, func() (multirange, bool, error)) {
		scanned := multirange{}
		return &scanned, func() (multirange, bool, error) { return scanned, scanned == nil, nil }
	}
	return c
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
func multirangeOf[T any](element codec[pgtype.Range[T]]) codec[pgtype.Multirange[pgtype.Range[T]]] {
	parse := func(text string) (pgtype.Multirange[pgtype.Range[T]], error) {
		var bounds pgtype.Multirange[pgtype.Range[string]]
		if err := scanText(pgtype.NummultirangeOID, []byte(text), &bounds); err != nil {
			return nil, err
		}
		ranges := make(pgtype.Multirange[pgtype.Range[T]], len(bounds))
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
