package bodycheck

import (
	"context"
	"errors"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
)

// analyse goes in front of each probe. PostgreSQL resolves the statement's names first, and then
// refuses the unknown option. So the statement is neither planned nor run, and its transaction is rolled back.
const analyse = "EXPLAIN (names_only) "

// savepoint is what each trial starts from in an open transaction, which the error of the trial before has aborted.
const savepoint = "bodycheck"

// tryAll returns the trials that fail in every setting. It takes one round trip if none fails in its first.
func tryAll(ctx context.Context, conn *pgconn.PgConn, trials []*trial) (failed []*trial, _ error) {
	for len(trials) > 0 {
		refusals, err := tryOnce(ctx, conn, trials)
		if err != nil {
			return nil, err
		}
		var again []*trial
		for i, t := range trials {
			if refusals[i] == nil || !t.isMistake(refusals[i]) {
				continue
			}
			if t.failure == nil {
				t.failure = refusals[i]
			}
			t.settings = t.settings[1:]
			if len(t.settings) > 0 {
				again = append(again, t)
			} else {
				failed = append(failed, t)
			}
		}
		trials = again
	}
	return failed, nil
}

// tryOnce returns PostgreSQL's answer to each trial in its next setting.
func tryOnce(ctx context.Context, conn *pgconn.PgConn, trials []*trial) ([]*pgconn.PgError, error) {
	inTransaction := conn.TxStatus() != 'I'
	pipeline := conn.StartPipeline(ctx)
	defer pipeline.Close()
	for _, t := range trials {
		if inTransaction {
			pipeline.SendQueryParams("ROLLBACK TO "+savepoint, nil, nil, nil, nil)
		}
		pipeline.SendQueryParams("SELECT pg_catalog.set_config('search_path', $1, true)", [][]byte{[]byte(t.settings[0].searchPath)}, nil, nil, nil)
		pipeline.SendQueryParams("DO "+literal(t.block()), nil, nil, nil, nil)
		pipeline.SendPipelineSync()
	}
	if err := pipeline.Flush(); err != nil {
		return nil, err
	}
	refusals := make([]*pgconn.PgError, len(trials))
	for i := 0; i < len(trials); {
		result, err := pipeline.GetResults()
		switch result := result.(type) {
		case *pgconn.ResultReader:
			_, err = result.Close()
		case *pgconn.PipelineSync:
			i++
		case nil:
			if err == nil {
				err = errors.New("the server's answers ended early")
			}
		}
		if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && !conn.IsClosed() {
			refusals[i] = refusal
		} else if err != nil {
			return nil, err
		}
	}
	return refusals, nil
}

// block returns the probe within the blocks that declare its variables.
func (t *trial) block() string {
	text, depth := analyse+t.prefix+t.text+";", 1
	for s := t.scope; s != nil; s = s.outer {
		text, depth = s.opening()+text, depth+1
	}
	return t.settings[0].opening + text + strings.Repeat(" END;", depth)
}
