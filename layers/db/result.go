package db

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
)

// A result is what a call returned, undecoded. A first run and a replay are
// both read from this form, and receipts store it, so servers of different
// versions must agree on it. Numbers are unsigned varints.
//
//	rows:   'R' | columns | (type OID, format) for each | values, row by row
//	value:  0 for NULL, or else its length + 1 | bytes
//	error:  'E' | a pgconn.PgError as JSON
//
// A result without columns is empty.
type result []byte

const (
	rowsTag  = 'R'
	errorTag = 'E'

	maxResultBytes = 16 << 20
)

var errDamagedResult = errors.New("the stored result is damaged")

// readResult consumes reader. It stops keeping rows once the result is oversized.
func readResult(reader *pgconn.ResultReader) (result, error) {
	var r result
	if fields := reader.FieldDescriptions(); len(fields) > 0 {
		r = binary.AppendUvarint(append(make(result, 0, 32), rowsTag), uint64(len(fields)))
		for _, field := range fields {
			r = binary.AppendUvarint(r, uint64(field.DataTypeOID))
			r = binary.AppendUvarint(r, uint64(field.Format))
		}
	}
	for !r.oversized() && reader.NextRow() {
		for _, value := range reader.Values() {
			if value == nil {
				r = append(r, 0)
			} else {
				r = append(binary.AppendUvarint(r, uint64(len(value))+1), value...)
			}
		}
	}
	_, err := reader.Close()
	return r, err
}

func errorResult(failure *pgconn.PgError) result {
	kept := *failure
	kept.Where, kept.InternalQuery = "", "" // Long, and of no use to a stub.
	text, _ := json.Marshal(kept)           // Strings and integers cannot fail.
	return append(result{errorTag}, text...)
}

func (r result) oversized() bool { return len(r) > maxResultBytes }

// instant reads a result that is one binary timestamp, as the time since PostgreSQL's epoch.
func (r result) instant() time.Duration {
	return time.Duration(binary.BigEndian.Uint64(r[len(r)-8:])) * time.Microsecond
}

// rows reads a result as a queue.Rows.
type rows struct {
	types  *pgtype.Map
	fields []pgconn.FieldDescription
	values [][]byte
	rest   []byte
	err    error
}

func (r result) rows(types *pgtype.Map) *rows {
	rs := &rows{types: types}
	switch {
	case len(r) == 0:
	case r[0] == rowsTag:
		rs.rest = r[1:]
		rs.readColumns()
	case r[0] == errorTag:
		failure := new(pgconn.PgError)
		if rs.err = failure; json.Unmarshal(r[1:], failure) != nil {
			rs.err = errDamagedResult
		}
	default:
		rs.err = errDamagedResult
	}
	return rs
}

func (r *rows) readColumns() {
	columns := r.number()
	if columns == 0 || columns > uint64(len(r.rest)) {
		r.err = errDamagedResult
		return
	}
	r.fields = make([]pgconn.FieldDescription, columns)
	for i := range r.fields {
		r.fields[i].DataTypeOID = uint32(r.number())
		r.fields[i].Format = int16(r.number())
	}
}

func (r *rows) number() uint64 {
	n, size := binary.Uvarint(r.rest)
	if size <= 0 {
		r.err = errDamagedResult
		return 0
	}
	r.rest = r.rest[size:]
	return n
}

func (r *rows) value() []byte {
	n := r.number()
	if n == 0 {
		return nil
	}
	if n--; n > uint64(len(r.rest)) {
		r.err = errDamagedResult
		return nil
	}
	value := r.rest[:n:n]
	r.rest = r.rest[n:]
	return value
}

func (r *rows) Next() bool {
	r.values = r.values[:0]
	if r.err != nil || len(r.rest) == 0 {
		return false
	}
	for range r.fields {
		r.values = append(r.values, r.value())
	}
	return r.err == nil
}

func (r *rows) Scan(dest ...any) error { return pgx.ScanRow(r.types, r.fields, r.values, dest...) }

func (r *rows) Err() error { return r.err }
