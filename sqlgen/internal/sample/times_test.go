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

func TestATimestampIsAnInstantAndADateIsADay(t *testing.T) {
	morning := time.Date(2024, 2, 29, 1, 0, 0, 0, time.FixedZone("Tokyo", 9*3600)) // It is the 28th in UTC.
	span, conn := between(morning, morning.Add(time.Hour)), open(t)
	got, err := procs.EchoTimes{
		Day: morning, Local: morning, At: morning, Span: span, Spans: []pgtype.Range[time.Time]{span}, Era: procs.Era{Day: morning, At: morning},
	}.Call(t.Context(), conn)
	if err != nil {
		t.Fatal(err)
	}
	if !got.Local.Equal(morning) || !got.Spans[0].Lower.Equal(morning) || !got.Day.Equal(day) || !got.Era.Day.Equal(day) {
		t.Errorf("got %+v", got)
	}
	shifts, err := procs.EchoShifts{Value: []procs.Shift{{Start: morning, Breaks: []time.Time{morning}}}}.Call(t.Context(), conn)
	if err != nil || !shifts[0].Start.Equal(morning) || !shifts[0].Breaks[0].Equal(morning) {
		t.Errorf("got %+v, %v", shifts, err)
	}
}
