package gamedata_test

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/lamina-mmo/lamina/gamedata"
)

type valueRow[V any] struct{ V V }

// cells reads a column of cells from a file with the delimiter. Want is the values as fmt prints them,
// or an exclamation mark and a part of the error.
func cells[V any](t *testing.T, delimiter, want string, texts ...string) {
	t.Helper()
	text := "V" + delimiter + "Other\n"
	for _, cell := range texts {
		text += `"` + strings.ReplaceAll(cell, `"`, `""`) + `"` + delimiter + "\n"
	}
	wantValues[V](t, "rows.csv", text, want)
}

func wantValues[V any](t *testing.T, name, content, want string) {
	t.Helper()
	if cause, refused := strings.CutPrefix(want, "!"); refused {
		wantRefusal[rowsOf[valueRow[V]]](t, folder(name, content), cause)
		return
	}
	tables, err := gamedata.Read[rowsOf[valueRow[V]]](folder(name, content))
	if err != nil {
		t.Errorf("got %v, want %s", err, want)
		return
	}
	var got []string
	for _, r := range tables.Rows {
		got = append(got, fmt.Sprint(r.V))
	}
	wantEqual(t, strings.Join(got, " "), want)
}

func TestFloats(t *testing.T) {
	cells[float64](t, ";", "1.5 1234.5 1234.5 1234.5 -2 0.05 0.125 100000 0.5 0.007", "1,5", "1.234,5", "1 234,5", "1’234.5", "−2", "5%", "12,5 %", "1E+05", ",5", "0.7%")
	cells[float64](t, ",", "1.234", "1.234")
	cells[float64](t, ",", "1234 0.5", "1,234", "0.5")
	cells[float64](t, ",", "1234 0.5", "1.234", "0,5")
	cells[float64](t, ";", "1.234 0.125", "1,234", "0,125")
	cells[float64](t, ";", "!write 1234 or 1.2340", "1.234")
	cells[float64](t, ",", "!is ambiguous", "1,234")
	cells[float64](t, "\t", "!is ambiguous", "1,234", "0,5", "0.5")
	cells[float32](t, ",", "!outside the range", "1e39")
	cells[float64](t, ",", "!outside the range", "1e-999")
	for _, text := range []string{"NaN", "Inf", "-", ".", "1,2,3", "1.2.3", "12 34", "$5", "(-5)", "1-2", "0x10", "1_000", "--1", "1e", "e5", "1,23.5"} {
		cells[float64](t, ";", "!is not a number", text)
	}
	type pair struct{ A, B float64 }
	wantEqual(t, read[rowsOf[pair]](t, folder("rows.csv", "A;B\n1,234;0,5\n")).Rows, []pair{{1.234, 0.5}})
}

func TestIntegers(t *testing.T) {
	cells[int](t, ",", "12 100000 1000 123456 7 0", "12.0", "1E+05", "1,000", "1,23,456", "007", "-0")
	cells[int](t, ",", "-3 -3 12", "(3)", "3-", "１２")
	cells[int](t, ";", "1000 1234", "1.000", "1.234")
	cells[int](t, "\t", "1234", "1,234")
	cells[int](t, ",", "1 2", "1.000", "2.0")
	cells[int](t, "\t", "!is ambiguous", "1.000")
	cells[int](t, ",", "!is ambiguous", "1.234")
	type monster struct {
		Health int
		Speed  float64
	}
	for _, text := range []string{"Health;Speed\n1.000;2.5\n", "Health,Speed\n\"1,000\",\"2,5\"\n"} {
		wantRefusal[rowsOf[monster]](t, folder("rows.csv", text), "is ambiguous")
	}
	wantEqual(t, read[rowsOf[monster]](t, folder("rows.csv", "Health\tSpeed\n1.000\t2,5\n")).Rows, []monster{{1000, 2.5}})
	cells[int](t, ",", "!leave the cell empty", "-")
	cells[int](t, ",", "!not a whole number", "1.5")
	cells[int](t, ",", "!not a whole number", "5e-9")
	cells[int](t, ",", "!percentage", "100%")
	cells[int8](t, ",", "!-128 to 127", "128")
	cells[uint8](t, ",", "!0 to 255", "-1")
	cells[uint64](t, ",", "18446744073709551615 1234567890123450000", "18446744073709551615", "1234567890123450000")
	cells[int64](t, ",", "5000000000000000 1234567890123450000", "5000000000000000", `="1234567890123450000"`)
	for _, text := range []string{"1.23457E+11", "1E+12", "1234567890123450000"} {
		cells[int64](t, ",", "!a spreadsheet has dropped", text)
		cells[string](t, ",", "!a spreadsheet has dropped", text)
	}
}

func TestOtherTypes(t *testing.T) {
	type level uint8
	cells[level](t, ",", "3", "3")
	cells[bool](t, ",", "true true true true false false false", "TRUE", "WAHR", "yes", "1", "Falsch", "no", "0")
	cells[bool](t, ",", "!neither true nor false", "2")
	cells[string](t, ",", "!spreadsheet error #N/A", "#N/A")
	cells[netip.Prefix](t, ",", "192.0.2.0/24", "192.0.2.0/24")
	cells[netip.Prefix](t, ",", "!is not a valid Prefix", "x")
	cells[time.Duration](t, ",", "1m30s 1h30m0s 36h0m1.5s 1.5s -5s 0s", "90s", "1 h 30 m", "36:00:01,5", "1,5s", "-0:00:05", "0")
	cells[time.Duration](t, ",", "!is not a duration", "1s,2s")
	cells[time.Duration](t, ",", "1m30s 13h0m0s", "12:01:30 AM", "01:00:00 PM")
	cells[time.Duration](t, ",", "!hours or minutes", "1:30")
	cells[time.Duration](t, ",", "!is ambiguous", "1,500ms")
	cells[time.Duration](t, ",", "!write it with units", "90")
}

func TestDates(t *testing.T) {
	const february1, february13, january2 = "2024-02-01 00:00:00 +0000 UTC", "2024-02-13 00:00:00 +0000 UTC", "2024-01-02 00:00:00 +0000 UTC"
	for _, text := range []string{"2024-02-01", "2024/2/1", "01.02.2024", "1 Feb 2024", "February 1, 2024", "20240201",
		"2024-02-01T00:00:00Z", "2024-02-01T02:00:00+02:00", "2024-02-01 0:00", "2024-02-01 12:00:00 am"} {
		cells[time.Time](t, ",", february1, text)
	}
	cells[time.Time](t, ",", february1+" "+february13, "01/02/2024", "13/02/2024")
	cells[time.Time](t, ",", january2+" "+february13, "01/02/2024", "2/13/2024")
	cells[time.Time](t, ",", "!the day or the month may come first", "01/02/2024")
	cells[time.Time](t, ",", "!the day or the month may come first", "01/02/2024", "13/02/2024", "02/13/2024")
	cells[time.Time](t, ",", "!only two digits", "13/02/24")
	cells[time.Time](t, ",", "!is not a date", "2024-02-30")
	cells[time.Time](t, ",", "!is not a date", "45323")
}

func TestLists(t *testing.T) {
	cells[[]string](t, ",", "[a b] [a b] [a b] [a,b c] [a]", "a, b", "a|b", "a;\nb", "a,b; c", "a;")
	cells[[]string](t, ",", "!value 2 of the list is empty", "a;;b")
	cells[[]int](t, ",", "[1 2] [100 200] [1000 2]", "1,2", "100,200", "1,000; 2")
	cells[[]int](t, ",", "!more than one way", "1,000")
	cells[[]int](t, ",", "!more than one way", "100 200")
	cells[[]float64](t, ";", "[1.5 2.5] [1.5] [0.5 2]", "1,5; 2,5", "1,5", "0,5, 2")
	cells[[]float64](t, ",", "[1.5 2.5] [1 2 3]", "1.5,2.5", "1,2,3")
	cells[[]float64](t, ";", "!more than one way", "1,5")
	cells[[]float64](t, ";", "!more than one way", "0,5,0,25")
	cells[[]time.Duration](t, ";", "[1s 2s] [1.5s] [500ms]", "1s,2s", "1,5s", "0,5s")
}
