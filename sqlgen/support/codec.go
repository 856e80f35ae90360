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

// A Codec carries one SQL type to and from a T, and never confuses NULL with a value.
type Codec[T any] struct {
	// The pgx types that read the text of a T, and of an array of T.
	oid, arrayOID uint32
	// target returns a destination for pgx to scan into, and a function that reads the T from it afterwards.
	target func() (dest any, read func() (value T, null bool, err error))
	// encode returns nil for NULL, a string, a list or a record.
	encode    func(T) (any, error)
	takesNull bool
}

// The codecs of PostgreSQL's built-in types.
var (
	Bool     = builtin[bool](pgtype.BoolOID, pgtype.BoolArrayOID)
	Int2     = builtin[int16](pgtype.Int2OID, pgtype.Int2ArrayOID)
	Int4     = builtin[int32](pgtype.Int4OID, pgtype.Int4ArrayOID)
	Int8     = builtin[int64](pgtype.Int8OID, pgtype.Int8ArrayOID)
	OID      = builtin[uint32](pgtype.OIDOID, pgtype.OIDArrayOID)
	Float4   = builtin[float32](pgtype.Float4OID, pgtype.Float4ArrayOID)
	Float8   = builtin[float64](pgtype.Float8OID, pgtype.Float8ArrayOID)
	Numeric  = builtin[pgtype.Numeric](pgtype.NumericOID, pgtype.NumericArrayOID)
	Bytea    = builtin[[]byte](pgtype.ByteaOID, pgtype.ByteaArrayOID)
	UUID     = builtin[pgtype.UUID](pgtype.UUIDOID, pgtype.UUIDArrayOID)
	Time     = builtin[pgtype.Time](pgtype.TimeOID, pgtype.TimeArrayOID)
	Interval = builtin[pgtype.Interval](pgtype.IntervalOID, pgtype.IntervalArrayOID)
	Inet     = builtin[netip.Prefix](pgtype.InetOID, pgtype.InetArrayOID)
	Macaddr  = builtin[net.HardwareAddr](pgtype.MacaddrOID, pgtype.MacaddrArrayOID)
	Bits     = builtin[pgtype.Bits](pgtype.VarbitOID, pgtype.VarbitArrayOID)
	Point    = builtin[pgtype.Point](pgtype.PointOID, pgtype.PointArrayOID)
	Text     = TextOf[string]()
	JSON     = TextOf[json.RawMessage]()
)

// A pgtype.Map caches its plans, and so serves one goroutine at a time.
var typeMaps = sync.Pool{New: func() any { return pgtype.NewMap() }}

// builtin returns the codec of a type that pgx knows.
func builtin[T any](oid, arrayOID uint32) Codec[T] {
	return Codec[T]{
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

// TextOf returns the codec of a type that Go holds as its text.
func TextOf[T ~string | ~[]byte]() Codec[T] {
	parse := func(text string) (T, error) { return T(text), nil }
	return textual(parse, func(value T) (any, error) {
		if !utf8.ValidString(string(value)) {
			return nil, errors.New("the text is not UTF-8")
		}
		return string(value), nil
	})
}

// textual returns the codec of a type that arrives as text.
func textual[T any](parse func(string) (T, error), encode func(T) (any, error)) Codec[T] {
	return Codec[T]{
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

// ViaText adapts c to a value that the query casts to text, because pgx does not know its type.
func ViaText[T any](c Codec[T]) Codec[T] { return textual(c.parse, c.encode) }

// Nullable returns c with nil for NULL.
func Nullable[T any](c Codec[T]) Codec[*T] {
	return Codec[*T]{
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

// check returns the error of a read, which is ErrNull if it found a NULL that T cannot hold.
func (c Codec[T]) check(null bool, err error) error {
	if null && !c.takesNull {
		return ErrNull
	}
	return err
}

func (c Codec[T]) parse(text string) (value T, err error) {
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
