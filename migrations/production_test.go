package migrations_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/lamina-mmo/lamina/internal/testkit/pgtest"
	"github.com/lamina-mmo/lamina/migrations"
)

// session runs sql on a connection that stays open until the test ends.
func session(t *testing.T, url, sql string) *pgx.Conn {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), url)
	if err == nil {
		t.Cleanup(func() { _ = conn.Close(context.Background()) })
		_, err = conn.Exec(t.Context(), sql)
	}
	if err != nil {
		t.Fatal(err)
	}
	return conn
}

func TestAMigrationGivesWayWhileABackupHoldsItsTable(t *testing.T) {
	for name, sql := range map[string]string{
		"plain":            "CREATE TABLE b (); ALTER TABLE a ADD n int",
		"from pg_dump":     "SET lock_timeout = 0; CREATE TABLE b (); ALTER TABLE a ADD n int",
		"two transactions": "BEGIN; CREATE TABLE b (); COMMIT; BEGIN; ALTER TABLE a ADD n int; COMMIT",
		"no transaction":   "-- lamina:no-transaction\nCREATE TABLE b (); ALTER TABLE a ADD n int",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			url := pgtest.URL(t)
			applies(t, url, game("1_a.sql", "CREATE TABLE a ()"), "1_a.sql")
			backup := session(t, url+"&application_name=pg_dump", "BEGIN; LOCK a IN ACCESS SHARE MODE")
			told, ended := make(chan string, 100), make(chan error, 1)
			go func() {
				_, err := migrations.UpNotifying(t.Context(), url, func(message string) { told <- message },
					game("1_a.sql", "CREATE TABLE a ()", "2_b.sql", sql))
				ended <- err
			}()
			for message := ""; !strings.Contains(message, `a lock on a, which process`) || !strings.Contains(message, "pg_dump"); {
				select {
				case message = <-told:
				case err := <-ended:
					t.Fatalf("it ended with %v", err)
				case <-time.After(time.Minute):
					t.Fatalf("the last that the operator was told is %q", message)
				}
			}
			session(t, url, "SET lock_timeout = '30s'; INSERT INTO a DEFAULT VALUES")
			_ = backup.Close(t.Context())
			if err := <-ended; err != nil || tables(t, url) != "a b" {
				t.Errorf("it ended with %v, and the tables %s", err, tables(t, url))
			}
		})
	}
}

func TestABackfillThatCommitsInBatchesIsNotRunAgain(t *testing.T) {
	url := pgtest.URL(t)
	first := "CREATE TABLE a AS SELECT generate_series(1, 2) AS id, 1 AS gold"
	applies(t, url, game("1_a.sql", first), "1_a.sql")
	holder := session(t, url, "BEGIN; SELECT FROM a WHERE id = 2 FOR UPDATE")
	released := make(chan error, 1)
	go func() { // It holds the second row for longer than a migration usually waits.
		_, err := holder.Exec(t.Context(), `DO $$ BEGIN
			WHILE (SELECT gold FROM a WHERE id = 1) = 1 LOOP PERFORM pg_sleep(0.01); END LOOP;
			PERFORM pg_sleep(0.5);
		END $$; COMMIT`)
		released <- err
	}()
	applies(t, url, game("1_a.sql", first, "2_b.sql", `-- lamina:no-transaction
		DO $$ BEGIN FOR i IN 1..2 LOOP UPDATE a SET gold = gold * 100 WHERE id = i; COMMIT; END LOOP; END $$`), "2_b.sql")
	var gold int
	if err := errors.Join(<-released, holder.QueryRow(t.Context(), "SELECT sum(gold) FROM a").Scan(&gold)); err != nil || gold != 200 {
		t.Errorf("the gold is %d, want 200: %v", gold, err)
	}
}

func TestAnotherEncodingIsRefusedByName(t *testing.T) {
	url := pgtest.URL(t)
	session(t, url, "CREATE DATABASE latin ENCODING 'LATIN1' TEMPLATE template0")
	refuses(t, url+"&dbname=latin", game(), "the database's encoding is LATIN1")
}

func TestTheRoleLaminaPutsAGamesObjectsInPublic(t *testing.T) {
	url := pgtest.URL(t)
	session(t, url, "CREATE ROLE lamina LOGIN")
	session(t, url, "CREATE DATABASE owned OWNER lamina")
	url += "&dbname=owned&user=lamina"
	set := game("1_a.sql", "CREATE TABLE players (gold int)", "2_b.sql", "CREATE TABLE b AS SELECT gold FROM players")
	if _, err := migrations.Up(t.Context(), url, migrations.Framework(), set); err != nil || tables(t, url) != "b players" {
		t.Fatalf("got %v, and in public the tables %q", err, tables(t, url))
	}
	const asAServer = "SELECT lamina.configure_connection(1000, 1000, 1000); "
	session(t, url, asAServer+"SELECT gold FROM players")

	// What an earlier release put in the schema lamina is still found.
	session(t, url, "CREATE TABLE lamina.stray (); UPDATE lamina.migrations SET applied_at = '2020-01-01' WHERE set_name = 'game'")
	session(t, url, asAServer+"SELECT gold FROM players, stray")
}

func TestAPoolerInTransactionModeIsRefusedByName(t *testing.T) {
	url := pgtest.URL(t)
	set := game("1_a.sql", "CREATE TABLE a ()")
	for _, mode := range []string{"transaction", "statement"} {
		refuses(t, pgtest.Pooler(t, url, mode), set, "PgBouncer, in transaction or statement mode")
	}
	applies(t, pgtest.Pooler(t, url, "session"), set, "1_a.sql")
}

func TestAStartDoesNotWaitForEverForADatabaseThatIsSilent(t *testing.T) {
	t.Parallel()
	url := pgtest.URL(t)
	if _, err := migrations.Up(t.Context(), url, migrations.Framework()); err != nil {
		t.Fatal(err)
	}
	session(t, url, "BEGIN; LOCK lamina.migrations") // A read that waits for a lock gets no answer either.
	if _, err := migrations.Up(t.Context(), url, migrations.Framework()); err == nil || !strings.Contains(err.Error(), "has not answered") {
		t.Errorf("the start has ended with %v", err)
	}
}

func TestAStartThatHoldsTheLockDoesNotWaitForEverEither(t *testing.T) {
	t.Parallel()
	url := pgtest.URL(t)
	applies(t, url, game("1_a.sql", "CREATE TABLE a ()"), "1_a.sql")
	other := session(t, url, "SELECT pg_advisory_lock(x'6c616d69'::int, x'6d696772'::int)")
	ended := make(chan error, 1)
	go func() {
		_, err := migrations.Up(t.Context(), url, game("1_a.sql", "CREATE TABLE a ()", "2_b.sql", "CREATE TABLE b ()"))
		ended <- err
	}()
	const polling = `SELECT EXISTS (SELECT FROM pg_stat_activity WHERE datname = current_database() AND query LIKE 'SELECT pg_try_advisory_lock%')`
	for waits := false; !waits && len(ended) == 0; time.Sleep(10 * time.Millisecond) {
		if err := other.QueryRow(t.Context(), polling).Scan(&waits); err != nil {
			t.Fatal(err)
		}
	}
	if _, err := other.Exec(t.Context(), "BEGIN; LOCK lamina.migrations; SELECT pg_advisory_unlock_all()"); err != nil {
		t.Fatal(err)
	}
	if err := <-ended; err == nil || !strings.Contains(err.Error(), "has not answered") {
		t.Errorf("the start has ended with %v", err)
	}
}

func TestPostgreSQLProbesAClientThatIsMigrating(t *testing.T) {
	url := pgtest.URL(t)
	const probed = "SELECT source FROM pg_settings WHERE name IN ('tcp_keepalives_idle', 'client_connection_check_interval')"
	applies(t, url, game("1_a.sql", "CREATE TABLE a AS "+probed, "2_b.sql", "RESET ALL; INSERT INTO a "+probed), "1_a.sql", "2_b.sql")
	gives(t, url, "SELECT string_agg(source, ' ') FROM a", "session session session session")
}

func TestAMigrationMaySetItsIsolationAfterItsLockTimeout(t *testing.T) {
	url := pgtest.URL(t)
	const sql = `BEGIN; SET LOCAL lock_timeout = '5s'; SET TRANSACTION ISOLATION LEVEL SERIALIZABLE;
		CREATE TABLE a AS SELECT current_setting('transaction_isolation') AS level; COMMIT`
	applies(t, url, game("1_a.sql", sql), "1_a.sql")
	gives(t, url, "SELECT level FROM a", "serializable")
}
