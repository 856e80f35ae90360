package sample_test

import (
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/lamina-mmo/lamina/sqlgen/internal/sample/procs"
)

func TestInfiniteTimes(t *testing.T) {
	always := between(procs.NegativeInfinity, procs.Infinity)
	days := []pgtype.Range[time.Time]{between(day, procs.Infinity)}
	call := procs.EchoTimes{
		Day: procs.Infinity, Local: procs.NegativeInfinity, At: procs.Infinity.In(time.FixedZone("east", 3600)),
		List: []time.Time{procs.NegativeInfinity, instant, procs.Infinity},
		Span: always, Spans: []pgtype.Range[time.Time]{always, between(instant, day)}, Days: days,
		Era: procs.Era{Day: procs.NegativeInfinity, At: procs.Infinity, Days: days},
	}
	got, err := call.Call(t.Context(), open(t))
	if err != nil {
		t.Fatal(err)
	}
	if want := "infinity -infinity infinity [-infinity,infinity)"; got.Spelled != want {
		t.Errorf("PostgreSQL read %q, want %q", got.Spelled, want)
	}
	checkFields(t, fill[procs.EchoTimes](got), call)
}
