package sample_test

import (
	"encoding/json"
	"math"
	"math/big"
	"net"
	"net/netip"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgtype"
	"pgregory.net/rapid"

	"github.com/lamina-mmo/lamina/sqlgen/internal/sample/procs"
)

const awkward = ` a "b" \c, (d) {e} 'f' NULL é 世 `

var (
	day     = time.Date(2024, 2, 29, 0, 0, 0, 0, time.UTC)
	instant = time.Date(1969, 7, 20, 20, 17, 40, 123456000, time.UTC)
	sword   = procs.ItemType{ID: 7, Label: awkward, Mood: procs.MoodSoSo, Icon: []byte{0, '"', '\\', 255}}
	blank   = procs.ItemType{Mood: procs.MoodValue, Icon: []byte{}}
)

func number(text string) (n pgtype.Numeric) {
	if err := n.Scan(text); err != nil {
		panic(err)
	}
	return n
}

func between[T any](lower, upper T) pgtype.Range[T] {
	return pgtype.Range[T]{Lower: lower, Upper: upper, LowerType: pgtype.Inclusive, UpperType: pgtype.Exclusive, Valid: true}
}

func everything() procs.Everything {
	id := pgtype.UUID{Bytes: [16]byte{1, 2, 3, 15: 255}, Valid: true}
	span := pgtype.Interval{Months: 14, Days: -3, Microseconds: 3_600_000_001, Valid: true}
	bits := pgtype.Bits{Bytes: []byte{0b1010_0000}, Len: 3, Valid: true}
	exact := number("-123456789012345678901234567890.000000000000000000001")
	network := netip.MustParsePrefix("2001:db8::/32")
	return procs.Everything{
		ABool: true, AInt2: math.MinInt16, AInt4: math.MaxInt32, AInt8: math.MinInt64, AOID: math.MaxUint32,
		AFloat4: 0.1, AFloat8: math.Inf(1), ANumeric: exact,
		AText: awkward, AVarchar: "", AChar: "ab", AName: "name", ABytea: sword.Icon,
		AJSON: json.RawMessage(`{ "b":1,"a":"\"" }`), AJSONB: json.RawMessage(`null`), AUUID: id,
		ADate: day, ATime: pgtype.Time{Microseconds: 86_399_999_999, Valid: true}, ATimestamp: instant, ATimestamptz: instant, AInterval: span,
		AInet: netip.MustParsePrefix("192.0.2.7/32"), ACidr: network, AMacaddr: net.HardwareAddr{1, 2, 3, 4, 5, 6},
		ABit: bits, AVarbit: bits, APoint: pgtype.Point{P: pgtype.Vec2{X: 1.5, Y: -2}, Valid: true},
		ATimetz: "01:02:03+04", AXML: "<a>b</a>", ATsvector: "'cat' 'dog'", ABox: "(2,2),(1,1)", ACitext: "MiXed",
		AMood: procs.MoodNull, AGold: 5, ABirthday: day, AVector: []int32{1, 2},
		AInt4range: between[int32](1, 5), ANumrange: between(exact, number("1.5")),
		ATstzrange: between(instant, day), ADaterange: pgtype.Range[time.Time]{Lower: day, LowerType: pgtype.Inclusive, UpperType: pgtype.Unbounded, Valid: true},
		AFloatRange: between(0.1, 2.5), ATextRange: between("", awkward),
		AMultirange: []pgtype.Range[int64]{between[int64](1, 3), between[int64](7, 9)},
		ABag:        procs.Bag{Best: sword, Items: []procs.ItemType{blank, sword}, At: instant, Weight: exact},
		ADocument:   procs.Document{Body: json.RawMessage(`null`), Pages: [][]int32{{1}, {}}},
		Ints:        []int64{math.MaxInt64, 0}, Texts: []string{"", "NULL", awkward}, Blobs: [][]byte{{}, sword.Icon},
		JSONs: []json.RawMessage{[]byte(`null`), []byte(`{"a": [1]}`)}, Numerics: []pgtype.Numeric{exact, number("NaN")}, UUIDs: []pgtype.UUID{id},
		Times: []time.Time{instant}, Intervals: []pgtype.Interval{span}, Cidrs: []netip.Prefix{network},
		Moods: []procs.Mood{procs.MoodNull, procs.MoodValue, procs.MoodHappy}, Golds: []int64{},
		Items: []procs.ItemType{sword}, Vectors: [][]int32{{1, 2}, {3}},
		FloatMultirange: []pgtype.Range[float64]{between(0.5, 1)},
		Multiranges:     []pgtype.Multirange[pgtype.Range[int64]]{{}, {between[int64](1, 2)}},
		Ranges:          []pgtype.Range[int32]{{LowerType: pgtype.Empty, UpperType: pgtype.Empty, Valid: true}, between[int32](1, 2)},
	}
}

// fill returns a T with the fields of the same name in from.
func fill[T any](from any) (to T) {
	for field, value := range reflect.ValueOf(&to).Elem().Fields() {
		value.Set(reflect.ValueOf(from).FieldByName(field.Name))
	}
	return to
}

// same compares by meaning where pgx has several forms of one value.
func same(a, b reflect.Value) bool {
	switch x := a.Interface().(type) {
	case time.Time:
		return x.Equal(b.Interface().(time.Time))
	case *big.Int, netip.Prefix:
		return reflect.DeepEqual(x, b.Interface())
	}
	var parts int
	part := reflect.Value.Field
	switch a.Kind() {
	case reflect.Struct:
		parts = a.NumField()
	case reflect.Slice:
		if parts, part = a.Len(), reflect.Value.Index; b.Len() != parts {
			return false
		}
	default:
		return reflect.DeepEqual(a.Interface(), b.Interface())
	}
	for i := range parts {
		if !same(part(a, i), part(b, i)) {
			return false
		}
	}
	return true
}

func checkFields(t *testing.T, got, want any) {
	t.Helper()
	for field, value := range reflect.ValueOf(got).Fields() {
		if wanted := reflect.ValueOf(want).FieldByName(field.Name); !same(value, wanted) {
			t.Errorf("%T.%s came back as %v; want %v", got, field.Name, value, wanted)
		}
	}
}

func TestEveryTypeComesBackUnchanged(t *testing.T) {
	conn, want := open(t), everything()
	exec(t, conn, `SET TimeZone = 'Asia/Kathmandu'`)

	fromFunction, err := fill[procs.Echo](want).Call(t.Context(), conn)
	if err != nil {
		t.Fatal(err)
	}
	checkFields(t, fromFunction, want)

	fromProcedure, err := fill[procs.EchoInout](want).Call(t.Context(), conn)
	if err != nil {
		t.Fatal(err)
	}
	checkFields(t, fromProcedure, want)

	nested, err := procs.EchoNested{Value: []procs.Everything{want}}.Call(t.Context(), conn)
	if err != nil {
		t.Fatal(err)
	}
	checkFields(t, nested[0], want)

	bags, err := procs.EchoBags{Value: []procs.Bag{want.ABag}}.Call(t.Context(), conn)
	if err != nil {
		t.Fatal(err)
	}
	checkFields(t, bags[0], want.ABag)
}

func TestPostgreSQLReadsArgumentsAsMeant(t *testing.T) {
	conn := open(t)
	lateEvening := time.Date(2024, 2, 29, 23, 0, 0, 0, time.FixedZone("west", -8*3600))
	returns(t, conn, procs.Spell{
		N: number("0.10"), I: pgtype.Interval{Months: 1, Days: 2, Microseconds: 3e6, Valid: true}, D: lateEvening,
		R: between(1.5, 2), B: []byte{1, 255}, A: []string{"a b", "NULL"}, V: procs.ItemType{ID: 1, Label: "x,y", Mood: procs.MoodHappy},
	}, `0.10 1 mon 2 days 00:00:03 2024-02-29 [1.5,2) \x01ff {"a b","NULL"} (1,"x,y",happy,"\\x")`)
}

func TestBadArgumentsAreRefusedAndNotAltered(t *testing.T) {
	conn := open(t)
	fails(t, conn, procs.EchoTag{Value: "long"}, "too long")
	fails(t, conn, procs.EchoNumeric{}, "argument value: the value is not Valid")
	fails(t, conn, procs.EchoBag{Value: procs.Bag{Best: procs.ItemType{Label: "\xff"}}}, "field best: field label: the text is not UTF-8")
	returns(t, conn, procs.EchoTag{Value: "ok"}, "ok")
}

func TestAnyTextSurvivesNesting(t *testing.T) {
	conn := open(t)
	text := rapid.OneOf(rapid.StringOf(rapid.RuneFrom([]rune(awkward+"\n\t[]"))), rapid.String()).
		Filter(func(s string) bool { return !strings.Contains(s, "\x00") })
	rapid.Check(t, func(r *rapid.T) {
		want := everything()
		want.Texts = rapid.SliceOfN(text, 0, 3).Draw(r, "texts")
		want.ATextRange = between("", "a"+text.Draw(r, "bound"))
		want.ABag.Note = rapid.Ptr(text, true).Draw(r, "note")
		want.ABag.Items[0] = procs.ItemType{Label: text.Draw(r, "label"), Icon: rapid.SliceOf(rapid.Byte()).Draw(r, "icon")}

		byPosition, err := procs.EchoNested{Value: []procs.Everything{want}}.Call(t.Context(), conn)
		if err != nil || !same(reflect.ValueOf(byPosition[0]), reflect.ValueOf(want)) {
			r.Fatalf("by position: %+v, %v", byPosition, err)
		}
		byName, err := procs.EchoBag{Value: want.ABag}.Call(t.Context(), conn)
		if err != nil || !same(reflect.ValueOf(byName), reflect.ValueOf(want.ABag)) {
			r.Fatalf("by name: %+v, %v", byName, err)
		}
	})
}
