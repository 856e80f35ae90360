package support

import (
	"encoding/json"
	"errors"
	"net"
	"net/netip"
	"reflect"
	"sync"
	"unicode/utf8"

	"github.com/jackc/pgx/v5/pgtype"
)

// A codec carries one SQL type to and from a T, and never confuses NULL with a value.
type codec[T any] struct {
	// The pgx types that read the text of a T, and of an array of T.
	oid, arrayOID uint32
	// target returns something for pgx to scan into, and then the T in it.
	target func() (dest any, read func() (value T, null bool, err error))
	// encode returns nil for NULL, a string, a list or a record.
	encode    func(T) (any, error)
	takesNull bool
}

var (
	boolCodec     = builtin[bool](pgtype.BoolOID, pgtype.BoolArrayOID)
	int2Codec     = builtin[int16](pgtype.Int2OID, pgtype.Int2ArrayOID)
	int4Codec     = builtin[int32](pgtype.Int4OID, pgtype.Int4ArrayOID)
	int8Codec     = builtin[int64](pgtype.Int8OID, pgtype.Int8ArrayOID)
	oidCodec      = builtin[uint32](pgtype.OIDOID, pgtype.OIDArrayOID)
	float4Codec   = builtin[float32](pgtype.Float4OID, pgtype.Float4ArrayOID)
	float8Codec   = builtin[float64](pgtype.Float8OID, pgtype.Float8ArrayOID)
	numericCodec  = builtin[pgtype.Numeric](pgtype.NumericOID, pgtype.NumericArrayOID)
	byteaCodec    = builtin[[]byte](pgtype.ByteaOID, pgtype.ByteaArrayOID)
	uuidCodec     = builtin[pgtype.UUID](pgtype.UUIDOID, pgtype.UUIDArrayOID)
	timeCodec     = builtin[pgtype.Time](pgtype.TimeOID, pgtype.TimeArrayOID)
	intervalCodec = builtin[pgtype.Interval](pgtype.IntervalOID, pgtype.IntervalArrayOID)
	inetCodec     = builtin[netip.Prefix](pgtype.InetOID, pgtype.InetArrayOID)
	macaddrCodec  = builtin[net.HardwareAddr](pgtype.MacaddrOID, pgtype.MacaddrArrayOID)
	bitsCodec     = builtin[pgtype.Bits](pgtype.VarbitOID, pgtype.VarbitArrayOID)
	pointCodec    = builtin[pgtype.Point](pgtype.PointOID, pgtype.PointArrayOID)
	textCodec     = textOf[string]()
	jsonCodec     = textOf[json.RawMessage]()
)

// A pgtype.Map caches its plans, and so serves one goroutine at a time.
var typeMaps = sync.Pool{New: func() any { return pgtype.NewMap() }}

// builtin returns the codec of a type that pgx knows.
func builtin[T any](oid, arrayOID uint32) codec[T] {
	return codec[T]{
		oid:      oid,
		arrayOID: arrayOID,
		target: func() (any, func() (T, bool, error)) {
			var scanned *T
			return &scanned, func() (value T, null bool, err error) {
				if scanned == nil {
					return value, true, nil
				}
				return *scanned, false, nil
			}
		},
		encode: func(value T) (any, error) { return builtinText(oid, value) },
	}
}

func builtinText(oid uint32, value any) (any, error) {
	if v := reflect.ValueOf(value); v.Kind() == reflect.Slice && v.IsNil() {
		value = reflect.MakeSlice(v.Type(), 0, 0).Interface()
	}
	m := typeMaps.Get().(*pgtype.Map)
	defer typeMaps.Put(m)
	text, err := m.Encode(oid, pgtype.TextFormatCode, value, []byte{})
	if err == nil && text == nil {
		err = errors.New("the value is not Valid")
	}
	return string(text), err
}

// textOf returns the codec of a type that Go holds as its text.
func textOf[T ~string | ~[]byte]() codec[T] {
	parse := func(text string) (T, error) { return T(text), nil }
	return textual(parse, func(value T) (any, error) {
		if !utf8.ValidString(string(value)) {
			return nil, errors.New("the text is not UTF-8")
		}
		return string(value), nil
	})
}

// textual returns the codec of a type that arrives as text.
func textual[T any](parse func(string) (T, error), encode func(T) (any, error)) codec[T] {
	return codec[T]{
		oid:      pgtype.TextOID,
		arrayOID: pgtype.TextArrayOID,
		target: func() (any, func() (T, bool, error)) {
			var text pgtype.Text
			return &text, func() (value T, null bool, err error) {
				if text.Valid {
					value, err = parse(text.String)
				}
				return value, !text.Valid, err
			}
		},
		encode: encode,
	}
}

// viaText returns c for a value that arrives as text, as pgx does not know its type.
func viaText[T any](c codec[T]) codec[T] { return textual(c.parse, c.encode) }

// nullable returns c with nil for NULL.
func nullable[T any](c codec[T]) codec[*T] {
	return codec[*T]{
		oid:      c.oid,
		arrayOID: c.arrayOID,
		target: func() (any, func() (*T, bool, error)) {
			dest, read := c.target()
			return dest, func() (*T, bool, error) {
				value, null, err := read()
				if null || err != nil {
					return nil, null, err
				}
				return &value, false, nil
			}
		},
		encode: func(value *T) (any, error) {
			if value == nil {
				return nil, nil
			}
			return c.encode(*value)
		},
		takesNull: true,
	}
}

// check applies the rule for NULL to the outcome of a read.
func (c codec[T]) check(null bool, err error) error {
	if null && !c.takesNull {
		return ErrNull
	}
	return err
}

func (c codec[T]) parse(text string) (value T, err error) {
	dest, read := c.target()
	if err := scanText(c.oid, []byte(text), dest); err != nil {
		return value, err
	}
	value, _, err = read()
	return value, err
}

func scanText(oid uint32, text []byte, dest any) error {
	m := typeMaps.Get().(*pgtype.Map)
	defer typeMaps.Put(m)
	return m.Scan(oid, pgtype.TextFormatCode, text, dest)
}
