package cutproxy_test

import (
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/lamina-mmo/lamina/internal/harness/cutproxy"
	"github.com/lamina-mmo/lamina/internal/testkit/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func TestCutsOnlyTheChosenCommit(t *testing.T) {
	for cut, want := range map[cutproxy.Cut]string{cutproxy.AfterCommit: "a,chosen", cutproxy.BeforeCommit: "a"} {
		proxy, err := cutproxy.Start(pgtest.URL(t))
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(proxy.Close)
		conn := connect(t, proxy)
		if _, err := conn.Exec(t.Context(), "CREATE TABLE words (word text)"); err != nil {
			t.Fatal(err)
		}
		insert := func(word string) error {
			return pgx.BeginFunc(t.Context(), conn, func(tx pgx.Tx) error {
				_, err := tx.Exec(t.Context(), "INSERT INTO words VALUES ($1)", word)
				return err
			})
		}

		sprung := proxy.CutOnce(cut, "chosen")
		if err := insert("a"); err != nil {
			t.Fatalf("another commit failed: %v", err)
		}
		if insert("chosen") == nil {
			t.Fatal("the chosen commit was answered")
		}
		<-sprung
		var got string
		err = connect(t, proxy).QueryRow(t.Context(), "SELECT string_agg(word, ',' ORDER BY word) FROM words").Scan(&got)
		if err != nil || got != want {
			t.Errorf("cut %d left %q, %v; want %q", cut, got, err, want)
		}
	}
}

func connect(t *testing.T, proxy *cutproxy.Proxy) *pgx.Conn {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), proxy.URL())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close(t.Context()) })
	return conn
}
