package db_test

import (
	"bytes"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/rs/zerolog"

	"github.com/lamina-mmo/lamina/internal/harness/cutproxy"
	"github.com/lamina-mmo/lamina/internal/harness/wire"
	"github.com/lamina-mmo/lamina/internal/testkit/pgtest"
	"github.com/lamina-mmo/lamina/layers/db"
	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/migrations"
	"github.com/lamina-mmo/lamina/packets"
)

// patience bounds every wait. Only a failing test waits so long.
const patience = 60 * time.Second

//go:embed testdata/game.sql
var gameSQL string

func TestMain(m *testing.M) { pgtest.Main(m) }

// A database has the framework's schema, the test game and some players, who
// all have epoch 1, login 1 and 1,000 gold.
type database struct {
	t   testing.TB
	url string
}

func newDatabase(t *testing.T) database {
	t.Parallel()
	return setUp(t, pgtest.URL(t), 200)
}

func setUp(t testing.TB, url string, players int) database {
	t.Helper()
	if _, err := migrations.Up(t.Context(), url, migrations.Framework()); err != nil {
		t.Fatal(err)
	}
	d := database{t, url}
	d.exec(gameSQL + fmt.Sprintf("SELECT add_players(%d); ANALYZE purses", players))
	return d
}

func (d database) connect() *pgx.Conn {
	d.t.Helper()
	conn, err := pgx.Connect(d.t.Context(), d.url)
	if err != nil {
		d.t.Fatal(err)
	}
	return conn
}

// hold runs sql in a transaction, which commits when the result is called.
func (d database) hold(sql string) (commit func()) {
	d.t.Helper()
	conn := d.connect()
	d.t.Cleanup(func() { _ = conn.Close(context.Background()) })
	run := func(sql string) {
		if _, err := conn.Exec(d.t.Context(), sql); err != nil {
			d.t.Fatal(err)
		}
	}
	run("BEGIN; " + sql)
	return func() {
		run("COMMIT")
		_ = conn.Close(context.Background())
	}
}

func (d database) exec(sql string) { d.hold(sql)() }

func (d database) closeGate() (open func()) { return d.hold("SELECT pg_advisory_xact_lock(7, 7)") }

func (d database) number(sql string) (n int64) {
	d.t.Helper()
	conn := d.connect()
	defer func() { _ = conn.Close(context.Background()) }()
	if err := conn.QueryRow(d.t.Context(), sql).Scan(&n); err != nil {
		d.t.Fatal(err)
	}
	return n
}

func (d database) want(sql string, want int64) {
	d.t.Helper()
	if got := d.number(sql); got != want {
		d.t.Errorf("%s gave %d, want %d", sql, got, want)
	}
}

func (d database) waitFor(sql string, want int64) {
	d.t.Helper()
	eventually(d.t, sql, func() bool { return d.number(sql) == want })
}

// waitForBlocked waits until n connections have been waiting for a lock for
// longer than a shared batch would.
func (d database) waitForBlocked(n int64) {
	d.t.Helper()
	d.waitFor(`SELECT count(*) FROM pg_locks l JOIN pg_stat_activity a USING (pid)
		WHERE datname = current_database() AND waitstart < now() - interval '150 ms'`, n)
}

func (d database) proxy() *cutproxy.Proxy {
	d.t.Helper()
	proxy, err := cutproxy.Start(d.url)
	if err != nil {
		d.t.Fatal(err)
	}
	d.t.Cleanup(proxy.Close)
	return proxy
}

// wire returns a network to the database, and the connection string that leads through it.
func (d database) wire() (*wire.Wire, string) {
	d.t.Helper()
	config, err := pgconn.ParseConfig(d.url)
	if err != nil {
		d.t.Fatal(err)
	}
	_, socket := pgconn.NetworkAddress(config.Host, config.Port)
	w, err := wire.Start("127.0.0.1:0", socket)
	if err != nil {
		d.t.Fatal(err)
	}
	d.t.Cleanup(w.Close)
	return w, fmt.Sprintf("postgres://%s@%s/%s?sslmode=disable", config.User, w.Addr, config.Database)
}

func through(proxy *cutproxy.Proxy) func(*db.Config) {
	return func(c *db.Config) { c.URL = proxy.URL() }
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain for: %s", what)
		}
	}
}

// A rig is a running layer, and stands in for the user layer.
type rig struct {
	*db.Layer
	t       testing.TB
	calls   *queue.Queue[*queue.Call]
	replies *queue.Queue[*queue.Call]
	log     logBuffer
}

func (d database) config() db.Config {
	return db.Config{
		URL: d.url, Name: "rig", Workers: 4, KeepReceipts: time.Hour,
		StatementTimeout: patience, LockTimeout: patience, IdleTransactionTimeout: patience,
	}
}

func (d database) start(changes ...func(*db.Config)) *rig {
	d.t.Helper()
	return d.startWith(nil, changes...)
}

// startWith starts a layer whose first batch is the given calls.
func (d database) startWith(first []*call, changes ...func(*db.Config)) *rig {
	d.t.Helper()
	r := &rig{t: d.t, calls: queue.New[*queue.Call](1024), replies: queue.New[*queue.Call](1)}
	r.send(first...)
	// Only the layer's dispatcher puts replies, so this is the one reader.
	r.replies.OnReady(func() {
		for _, reply := range r.replies.Take() {
			close(reply.Waiter.(*call).answered) // A second reply panics.
		}
	})
	config := d.config()
	config.Log = zerolog.New(&r.log)
	for _, change := range changes {
		change(&config)
	}
	var err error
	if r.Layer, err = db.Start(d.t.Context(), config, r.calls); err != nil {
		d.t.Fatal(err)
	}
	d.t.Cleanup(r.Stop)
	return r
}

func (r *rig) send(calls ...*call) {
	for _, c := range calls {
		c.t, c.Reply = r.t, r.replies
		r.calls.PutReserved(&c.Call)
	}
}

func (r *rig) do(c *call) *call {
	r.t.Helper()
	r.send(c)
	return c.wait()
}

type logBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *logBuffer) has(text string) bool { return b.count(text) > 0 }

func (b *logBuffer) count(text string) int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return strings.Count(b.text.String(), text)
}

// A stub calls a function of the test game.
type stub struct {
	name, query string
	readOnly    bool
	args        []any
}

func newStub(name string, args ...any) stub {
	marks := make([]string, len(args))
	for i := range args {
		marks[i] = fmt.Sprint("$", i+1)
	}
	return stub{
		name: "public." + name, args: args, readOnly: name == "gold" || name == "sly_gold" || name == "commits_are_durable",
		query: fmt.Sprintf("SELECT * FROM %s(%s)", name, strings.Join(marks, ", ")),
	}
}

func (s stub) Routine() (string, bool) { return s.name, s.readOnly }
func (s stub) SQL() (string, []any)    { return s.query, s.args }

// A call is a queue.Call whose result is one number.
type call struct {
	queue.Call
	t        testing.TB
	value    int64
	answered chan struct{}
}

func key(player, seq int64) queue.WriteKey {
	return queue.WriteKey{Player: player, Epoch: 1, Login: 1, Seq: seq}
}

var noKey queue.WriteKey

func newCall(key queue.WriteKey, name string, args ...any) *call {
	c := &call{answered: make(chan struct{})}
	c.Call = queue.Call{Statement: newStub(name, args...), Key: key, Scan: c.scan, Waiter: c}
	return c
}

func earn(player, seq, amount int64) *call { return newCall(key(player, seq), "earn", player, amount) }

func barrier(player int64) *call {
	c := newCall(key(player, queue.NoSeq), "")
	c.Statement, c.Scan = nil, nil
	return c
}

func (c *call) scan(rows queue.Rows) error {
	for rows.Next() {
		if err := rows.Scan(&c.value); err != nil {
			return err
		}
	}
	if failure, ok := errors.AsType[*pgconn.PgError](rows.Err()); ok && failure.Message == "NOT_ENOUGH_GOLD" {
		return &packets.Error{Code: failure.Message, Message: failure.Detail}
	}
	return rows.Err()
}

func (c *call) wait() *call {
	c.t.Helper()
	select {
	case <-c.answered:
	case <-time.After(patience):
		c.t.Fatalf("no reply to %v", c.Statement)
	}
	return c
}

func (c *call) wantPending() {
	c.t.Helper()
	select {
	case <-c.answered:
		c.t.Fatalf("%v was answered too early, with %d, %v", c.Statement, c.value, c.Err)
	default:
	}
}

func (c *call) want(value int64) *call {
	c.t.Helper()
	if c.wait(); c.Err != nil || c.value != value {
		c.t.Errorf("%v gave %d, %v; want %d", c.Statement, c.value, c.Err, value)
	}
	return c
}

func (c *call) wantCode(code string) *call {
	c.t.Helper()
	if c.wait(); packets.CodeOf(c.Err) != code {
		c.t.Errorf("%v gave %d, %v; want %s", c.Statement, c.value, c.Err, code)
	}
	return c
}

// wantFailure expects an undeclared error that holds text.
func (c *call) wantFailure(text string) {
	c.t.Helper()
	if c.wait(); c.Err == nil || packets.CodeOf(c.Err) != "" || !strings.Contains(c.Err.Error(), text) {
		c.t.Errorf("%v gave %d, %v; want a failure with %q", c.Statement, c.value, c.Err, text)
	}
}

func (c *call) wantReplayed(want bool) *call {
	c.t.Helper()
	if c.wait(); c.Replayed != want {
		c.t.Errorf("%v has Replayed = %v", c.Statement, c.Replayed)
	}
	return c
}
