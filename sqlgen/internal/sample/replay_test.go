package sample_test

import (
	"testing"
	"time"

	"github.com/rs/zerolog"

	"github.com/lamina-mmo/lamina/layers/db"
	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/migrations"
	"github.com/lamina-mmo/lamina/sqlgen/internal/sample/procs"
)

// patience bounds every wait. Only a failing test waits so long.
const patience = time.Minute

// startLayer runs a database layer on the sample schema, with player 1 logged in.
func startLayer(t *testing.T) *queue.Queue[*queue.Call] {
	t.Helper()
	conn := open(t)
	url := conn.Config().ConnString()
	if _, err := migrations.Up(t.Context(), url, migrations.Framework()); err != nil {
		t.Fatal(err)
	}
	exec(t, conn, `INSERT INTO lamina.players (name, name_key) VALUES ('Ann', 'ann');
		INSERT INTO lamina.logins (player_id, epoch, login) SELECT id, 1, 1 FROM lamina.players`)
	calls := queue.New[*queue.Call](1)
	layer, err := db.Start(t.Context(), db.Config{
		URL: url, Name: "sample", Workers: 2, KeepReceipts: time.Hour, Log: zerolog.Nop(),
		StatementTimeout: patience, LockTimeout: patience, IdleTransactionTimeout: patience,
	}, calls)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(layer.Stop)
	return calls
}

// write sends s as request seq of player 1, and waits for the answer.
func write[R any](t *testing.T, calls *queue.Queue[*queue.Call], seq int64, s queue.Stub[R]) (result R, replayed bool) {
	t.Helper()
	call := &queue.Call{
		Statement: s,
		Key:       queue.WriteKey{Player: 1, Epoch: 1, Login: 1, Seq: seq},
		Scan:      func(rows queue.Rows) (err error) { result, err = s.Scan(rows); return err },
		Reply:     queue.New[*queue.Call](1),
	}
	answered := make(chan struct{})
	call.Reply.OnReady(func() { close(answered) })
	calls.PutReserved(call)
	select {
	case <-answered:
	case <-time.After(patience):
		t.Fatalf("no reply to %T", s)
	}
	if call.Err != nil {
		t.Fatalf("%T: %v", s, call.Err)
	}
	return result, call.Replayed
}

func TestEveryTypeSurvivesAReceipt(t *testing.T) {
	calls, want := startLayer(t), everything()
	for _, resend := range []bool{false, true} {
		row, rowReplayed := write(t, calls, 1, fill[procs.EchoInout](want))
		checkFields(t, row, want)
		nested, nestedReplayed := write(t, calls, 2, procs.EchoNested{Value: []procs.Everything{want}})
		if len(nested) != 1 {
			t.Fatalf("got %d elements, want 1", len(nested))
		}
		checkFields(t, nested[0], want)
		if rowReplayed != resend || nestedReplayed != resend {
			t.Errorf("Replayed is %v and %v, want %v", rowReplayed, nestedReplayed, resend)
		}
	}
}
