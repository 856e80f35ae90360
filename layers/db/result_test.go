package db

import (
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
)

// A damaged receipt must give an error, not a panic or rows without end.
func FuzzResult(f *testing.F) {
	f.Add([]byte("R\x02\x17\x01\x19\x00\x05\x00\x00\x00\x07\x03hi"))
	f.Add([]byte("R\x01\x19\x00\x09cut"))
	f.Add([]byte("R\x00rest"))
	f.Add([]byte(errorResult(&pgconn.PgError{Code: "P0001", Message: "NO"})))
	types := pgtype.NewMap()
	f.Fuzz(func(t *testing.T, stored []byte) {
		rows := result(stored).rows(types)
		for n := 0; rows.Next(); n++ {
			if n > len(stored) {
				t.Fatal("more rows than bytes")
			}
			if err := rows.Scan(make([]any, len(rows.fields))...); err != nil {
				t.Fatalf("a row does not match its columns: %v", err)
			}
		}
		if rows.Err() == nil && len(rows.rest) > 0 {
			t.Fatal("bytes were passed over without an error")
		}
	})
}
