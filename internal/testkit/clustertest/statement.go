package clustertest

import "github.com/lamina-mmo/lamina/layers/queue"

// A Statement is SQL that a test's handler passes to user.Await, in place of a generated stub.
// It counts as a write, and returns the number in its first row, or 0.
type Statement struct {
	Text string
	Args []any
}

// SQL returns a statement.
func SQL(text string, args ...any) Statement { return Statement{text, args} }

// Routine names the statement for logs and metrics.
func (Statement) Routine() (name string, readOnly bool) { return "test.statement", false }

// SQL returns the text and the arguments.
func (s Statement) SQL() (string, []any) { return s.Text, s.Args }

// Scan reads the result.
func (Statement) Scan(rows queue.Rows) (n int64, err error) {
	if rows.Next() {
		err = rows.Scan(&n)
	}
	if err != nil {
		return 0, err
	}
	return n, rows.Err()
}
