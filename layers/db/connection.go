package db

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/lamina-mmo/lamina/internal/database/procs"
	"github.com/lamina-mmo/lamina/layers/queue"
)

const (
	// maxStatements bounds a connection's prepared statements. Past it, the
	// connection is replaced.
	maxStatements = 1024
	// roundTripGrace is how much longer than the statement timeout a round trip
	// may take before its connection counts as broken.
	roundTripGrace = 5 * time.Second
)

// A connection sends pipelines of prepared statements for one worker.
type connection struct {
	conn     *pgx.Conn
	uptime   *uptime // the uptime in which it was opened; it cannot be used in another
	settings procs.ConfigureConnection
	patience time.Duration // for one round trip
	prepared map[string]*pgconn.StatementDescription
	// outdated says that the schema has changed under the prepared statements,
	// and perhaps under the loaded types.
	outdated bool
	trips    window // how long its round trips took; the shortest is roughly the network's delay
}

// A step is one statement of a pipeline.
type step struct {
	sql       string                       // transaction control that is too rare to prepare
	statement *pgconn.StatementDescription // or else this
	args      pgx.ExtendedQueryBuilder
	result    result // of the last run, if it returns rows

	// A step with resumes set runs even if an earlier step has failed. A shielded step is followed by a
	// resuming step that undoes it if it fails. So its error does not end the pipeline, and is kept in
	// failure.
	resumes, shielded bool
	failure           error
}

// errMoved says that a new connection led to a server that the watcher has yet to check.
var errMoved = errors.New("the database has restarted or moved")

// connect opens a connection to the server of the given uptime.
func connect(up *uptime, config Config) (*connection, error) {
	ctx, cancel := context.WithTimeout(up, setUpTimeout)
	defer cancel()
	conn, err := pgx.ConnectConfig(ctx, up.host)
	if err != nil {
		return nil, err
	}
	settings := connectionSettings(config.StatementTimeout, config.LockTimeout, config.IdleTransactionTimeout)
	found, err := settings.Call(ctx, conn)
	if err == nil && found.Server != up.server {
		err = errMoved
	}
	if err != nil {
		hangUp(conn)
		return nil, err
	}
	return &connection{
		conn: conn, uptime: up, settings: settings,
		patience: config.StatementTimeout + roundTripGrace,
		prepared: make(map[string]*pgconn.StatementDescription),
	}, nil
}

func connectionSettings(statement, lock, idle time.Duration) procs.ConfigureConnection {
	return procs.ConfigureConnection{StatementMs: statement.Milliseconds(), LockMs: lock.Milliseconds(), IdleMs: idle.Milliseconds()}
}

func (c *connection) broken() bool { return c.conn.IsClosed() }

// reusable reports whether the connection is fit for another transaction.
func (c *connection) reusable() bool {
	return !c.broken() && !c.outdated && !c.inTransaction() && len(c.prepared) <= maxStatements
}

func (c *connection) inTransaction() bool { return c.conn.PgConn().TxStatus() != 'I' }

// prepare returns the prepared form of sql. It costs a round trip the first
// time, and an error then aborts the open transaction.
func (c *connection) prepare(ctx context.Context, sql string) (*pgconn.StatementDescription, error) {
	if statement, ok := c.prepared[sql]; ok {
		return statement, nil
	}
	ctx, cancel := context.WithTimeout(ctx, c.patience)
	defer cancel()
	statement, err := c.conn.PgConn().Prepare(ctx, "lamina_"+strconv.Itoa(len(c.prepared)), sql, nil)
	if err != nil {
		if failure, ok := errors.AsType[*pgconn.PrepareError](err); ok && failure.ParseComplete {
			c.outdated = true // The name is taken.
		}
		return nil, err
	}
	c.prepared[sql] = statement
	return statement, nil
}

// prepareAll prepares statements that are new to the connection, in one round trip.
func (c *connection) prepareAll(ctx context.Context, sqls []string) error {
	ctx, cancel := context.WithTimeout(ctx, c.patience)
	defer cancel()
	pipeline := c.conn.PgConn().StartPipeline(ctx)
	name := func(i int) string { return "lamina_" + strconv.Itoa(i) }
	for i, sql := range sqls {
		pipeline.SendPrepare(name(len(c.prepared)+i), sql, nil)
	}
	err := pipeline.Sync()
	for i := 0; err == nil && i < len(sqls); i++ {
		var next any
		next, err = pipeline.GetResults()
		if statement, ok := next.(*pgconn.StatementDescription); ok {
			statement.Name, statement.SQL = name(len(c.prepared)), sqls[i]
			c.prepared[sqls[i]] = statement
		}
	}
	return errors.Join(err, pipeline.Close())
}

// bind makes s the call of a stub.
func (c *connection) bind(ctx context.Context, s *step, call queue.Statement) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("encoding the arguments panicked with a %T", cause)
		}
	}()
	sql, args := call.SQL()
	if s.statement, err = c.prepare(ctx, sql); err != nil {
		return err
	}
	if len(args) != len(s.statement.ParamOIDs) {
		return fmt.Errorf("the stub has %d arguments, and its query takes %d", len(args), len(s.statement.ParamOIDs))
	}
	if s.args.Build(c.conn.TypeMap(), s.statement, args) != nil {
		return c.unencodable(s.statement, args)
	}
	return nil
}

// unencodable names the argument that cannot be sent. The error that pgx gives
// quotes the value, which may be a secret.
func (c *connection) unencodable(statement *pgconn.StatementDescription, args []any) error {
	var builder pgx.ExtendedQueryBuilder
	for i, arg := range args {
		one := &pgconn.StatementDescription{ParamOIDs: statement.ParamOIDs[i : i+1]}
		if builder.Build(c.conn.TypeMap(), one, args[i:i+1]) == nil {
			continue
		}
		if valuer, ok := arg.(driver.Valuer); ok { // A stub gives its own reason in this way.
			if _, err := valuer.Value(); err != nil {
				return err
			}
		}
		return fmt.Errorf("argument %d, a %T, does not fit its SQL type (OID %d)", i+1, arg, statement.ParamOIDs[i])
	}
	return errors.New("the arguments cannot be encoded")
}

// send runs steps in one round trip, and returns how many succeeded. PostgreSQL
// skips those after the first that fails, unless that is shielded.
func (c *connection) send(ctx context.Context, steps ...*step) (done int, err error) {
	ctx, cancel := context.WithTimeout(ctx, c.patience)
	defer cancel()
	defer func(sent time.Time) { c.trips.add(time.Since(sent)) }(time.Now())
	pipeline := c.conn.PgConn().StartPipeline(ctx)
	resumes := slices.ContainsFunc(steps, func(s *step) bool { return s.resumes })
	for _, s := range steps {
		if s.failure = nil; s.resumes {
			pipeline.SendPipelineSync()
		}
		switch {
		case s.statement == nil:
			pipeline.SendQueryParams(s.sql, nil, nil, nil, nil)
		case resumes: // Once PostgreSQL has skipped a SendQueryStatement, pgx pairs later results with the wrong statements.
			pipeline.SendQueryPrepared(s.statement.Name, s.args.ParamValues, s.args.ParamFormats, s.args.ResultFormats)
		default:
			pipeline.SendQueryStatement(s.statement, s.args.ParamValues, s.args.ParamFormats, s.args.ResultFormats)
		}
	}
	err = pipeline.Sync()
	for skipped := false; err == nil && done < len(steps); {
		s := steps[done]
		if s.resumes {
			_, err = pipeline.GetResults() // the answer to the sync
			skipped = false
		}
		if err == nil && !skipped {
			if err = receive(pipeline, s); s.shielded && serverError(err) != nil && !c.broken() {
				s.failure, skipped, err = err, true, nil
			}
		}
		if err == nil {
			done++
		}
	}
	err = errors.Join(err, pipeline.Close())
	if unreplicated(c.conn) { // The commit is always the last step, and an unreplicated one has not succeeded.
		hangUp(c.conn)
		return min(done, len(steps)-1), errUnreplicated
	}
	if err != nil && (serverError(err) == nil || c.broken()) {
		hangUp(c.conn)
	}
	return done, err
}

func receive(pipeline *pgconn.Pipeline, s *step) error {
	next, err := pipeline.GetResults()
	if err != nil {
		return err
	}
	reader, ok := next.(*pgconn.ResultReader)
	if !ok {
		return fmt.Errorf("the pipeline gave a %T in place of a result", next)
	}
	s.result, err = readResult(reader)
	return err
}
