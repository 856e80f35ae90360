package db_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/lamina-mmo/lamina/internal/testkit/pgtest"
	"github.com/lamina-mmo/lamina/layers/db"
	"github.com/lamina-mmo/lamina/layers/queue"
)

func TestStartNamesTheCauseInOneLine(t *testing.T) {
	d := newDatabase(t)
	down := d.proxy()
	down.SetDown(true)
	mismatch := func(context.Context, *pgx.Conn) error {
		return errors.Join(errors.New("no earn"), errors.New("no gold"))
	}
	for cause, change := range map[string]func(*db.Config){
		"no connection string": func(c *db.Config) { c.URL = "" },
		"is not valid":         func(c *db.Config) { c.URL = "postgres://me:hunter2/@%zz" },
		"failed to connect":    func(c *db.Config) { c.URL = down.URL() + "&password=hunter2" },
		"guard_writes":         func(c *db.Config) { c.URL = pgtest.URL(t) },
		"no earn; no gold":     func(c *db.Config) { c.Stubs = []db.Stubs{{Verify: mismatch}} },
		"workers is 0":         func(c *db.Config) { c.Workers = 0 },
		"one is 0s":            func(c *db.Config) { c.LockTimeout = 0 },
		"keep receipts":        func(c *db.Config) { c.KeepReceipts = 0 },
	} {
		config := d.config()
		change(&config)
		layer, err := db.Start(t.Context(), config, queue.New[*queue.Call](1))
		if err == nil {
			layer.Stop()
			t.Fatalf("it started, want %q", cause)
		}
		if text := err.Error(); !strings.Contains(text, cause) || strings.Contains(text, "\n") || strings.Contains(text, "hunter2") {
			t.Errorf("got %q, want one line with %q and no password", text, cause)
		}
	}
}

func TestCommitsAreDurableWhateverTheDefault(t *testing.T) {
	d := newDatabase(t)
	d.exec(`DO $$ BEGIN EXECUTE format('ALTER DATABASE %I SET synchronous_commit = off', current_database()); END $$`)
	d.want("SELECT commits_are_durable()", 0)
	d.start().do(newCall(noKey, "commits_are_durable")).want(1)
}

func TestMetricsNameCallsAsPackets(t *testing.T) {
	registry := prometheus.NewPedanticRegistry()
	r := newDatabase(t).start(func(c *db.Config) { c.Metrics = registry })
	r.do(earn(1, 1, 1)).want(1001)
	r.do(earn(1, 2, 1)).want(1002)
	r.do(earn(1, 3, -5000)).wantCode("NOT_ENOUGH_GOLD")

	families, err := registry.Gather()
	if err != nil {
		t.Fatal(err)
	}
	got := map[string]float64{}
	for _, family := range families {
		for _, metric := range family.GetMetric() {
			name := family.GetName()
			for _, label := range metric.GetLabel() {
				name += " " + label.GetValue()
			}
			got[name] = metric.GetCounter().GetValue() + metric.GetGauge().GetValue() + float64(metric.GetHistogram().GetSampleCount())
		}
	}
	for name, want := range map[string]float64{
		"lamina_db_calls_total ok DB_EARN_ACK":              2,
		"lamina_db_calls_total NOT_ENOUGH_GOLD DB_EARN_ACK": 1,
		"lamina_db_call_seconds DB_EARN_REQ":                3,
		"lamina_db_up":                                      1,
	} {
		if got[name] != want {
			t.Errorf("%s is %v, want %v", name, got[name], want)
		}
	}
}

func TestAPoolerWorksInSessionModeAndIsOtherwiseRefused(t *testing.T) {
	d := newDatabase(t)
	d.start(func(c *db.Config) { c.URL = pgtest.Pooler(t, d.url, "session") }).do(earn(1, 1, 5)).want(1005)
	config := d.config()
	config.URL = pgtest.Pooler(t, d.url, "transaction")
	if _, err := db.Start(t.Context(), config, queue.New[*queue.Call](1)); err == nil || !strings.Contains(err.Error(), "PgBouncer") {
		t.Errorf("got %v", err)
	}
}
