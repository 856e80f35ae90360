package gamedata

import (
	"math"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"
	"time"
)

func FuzzCSV(f *testing.F) {
	type item struct {
		Name  string `data:"key"`
		Price *int16
		Odds  []float32     `data:"optional"`
		Next  string        `ref:"items" data:"optional"`
		Wait  time.Duration `default:"1s"`
		From  time.Time     `data:"optional"`
	}
	f.Add("Name,Price,Odds,Next\na,\"1,000\",0.5|5%,B\n\n# c\nb,,\"1,2\" ,\n9\" nail,1,5,\nTotal,1\n")
	f.Add("sep=;\nTitle\nname;price;wait;from\r\n\"a\nb\";1.000;1:30:00;13/02/2024 1:00 PM\n\"open")
	f.Fuzz(func(t *testing.T, text string) {
		tables, err := Read[struct{ Items Table[string, item] }](fstest.MapFS{"items.csv": {Data: []byte(text)}})
		if err != nil {
			if !strings.HasPrefix(err.Error(), "items.csv") || strings.Count(err.Error(), "\n") > maxShownProblems {
				t.Fatalf("the error does not name the file, or is too long: %v", err)
			}
			return
		}
		for _, row := range tables.Items.Rows() {
			_, hasSelf := tables.Items.Get(row.Name)
			_, hasNext := tables.Items.Get(row.Next)
			if row.Name == "" || !hasSelf || row.Next != "" && !hasNext {
				t.Fatalf("the row %+v was accepted", row)
			}
		}
	})
}

// Where strconv also reads the text, the two must agree.
func FuzzNumber(f *testing.F) {
	for _, text := range []string{"1.234", "-1 234,5", "12.0", "1E+05", "5%", "9223372036854775807", "1,23,456"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var fraction float64
		var whole int64
		fractionErr := setNumber(reflect.ValueOf(&fraction).Elem(), cell{text: text}, tagNotation)
		wholeErr := setNumber(reflect.ValueOf(&whole).Elem(), cell{text: text}, tagNotation)
		if want, err := strconv.ParseFloat(text, 64); err == nil && fractionErr == nil && fraction != want || math.IsNaN(fraction) || math.IsInf(fraction, 0) {
			t.Fatalf("%q is the float %v", text, fraction)
		}
		if want, err := strconv.ParseInt(text, 10, 64); err == nil && (wholeErr != nil || whole != want) {
			t.Fatalf("%q is the integer %v, %v", text, whole, wholeErr)
		}
		if wholeErr == nil && (fractionErr != nil || float64(whole) != fraction) {
			t.Fatalf("%q is the integer %v, but the float %v, %v", text, whole, fraction, fractionErr)
		}
		_ = setNumber(reflect.ValueOf(&whole).Elem(), cell{text: text}, notation{}) // It must not panic without evidence either.
	})
}
