package sample_test

import (
	"encoding/json"
	"errors"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	framework "github.com/lamina-mmo/lamina/internal/database/procs"
	"github.com/lamina-mmo/lamina/sqlgen/internal/sample/procs"
)

var ann = procs.Players{ID: 1, Name: "Ann", Gold: 100}

func callEveryShape(t *testing.T, conn *pgx.Conn) {
	t.Helper()
	returns(t, conn, procs.Nothing{}, struct{}{})
	returns(t, conn, procs.Checkpoint{}, struct{}{})
	returns(t, conn, procs.GuildHallNothing{}, 7)
	returns(t, conn, procs.X2faCheck{}, true)
	returns(t, conn, procs.X경험치{Type: 1, Func: 2, CallArg: 3, Größe: 4, ID: 5, PID: 6}, 21)
	returns(t, conn, procs.AddTextText{Arg1: "a", Arg2: "b"}, "ab")
	returns(t, conn, procs.PickByAC{A: 1, C: "c"}, "1c")
	returns(t, conn, procs.Total{Amounts: []int64{1, 2}}, 3)
	returns(t, conn, procs.Total{}, 0)
	returns(t, conn, procs.CountTo{N: 2}, []int32{1, 2})
	returns(t, conn, procs.CountTo{}, nil)
	returns(t, conn, procs.Split{Arg1: 42}, procs.SplitRow{Column1: 4, Column2: 2})
	returns(t, conn, procs.Ranking{}, []procs.RankingRow{{PlayerID: 1, AvatarURL: "Ann"}})
	returns(t, conn, procs.PlayerIDs{}, []procs.PlayerIDsRow{{ID: 1}})
	returns(t, conn, procs.AllPlayers{}, []procs.Players{ann})
	returns(t, conn, procs.Party{}, []procs.Players{ann})
	returns(t, conn, procs.NamesOf{Leader: ann, Others: []procs.Players{{Name: "Bo"}, {Name: "Cy"}}}, "Ann,Bo,Cy")
	returns(t, conn, procs.Rename{ID: 1, NewName: "A", Suffix: new("2")}, procs.RenameRow{OldName: "Ann"})
	returns(t, conn, procs.Rename{ID: 1, NewName: "Ann"}, procs.RenameRow{OldName: "A2"})
}

func TestEveryShapeOfCall(t *testing.T) { callEveryShape(t, open(t)) }

func TestEveryShapeWithoutPreparedStatements(t *testing.T) {
	for _, mode := range []pgx.QueryExecMode{pgx.QueryExecModeExec, pgx.QueryExecModeSimpleProtocol} {
		config := open(t).Config()
		config.DefaultQueryExecMode = mode
		conn, err := pgx.ConnectConfig(t.Context(), config)
		if err != nil {
			t.Fatal(err)
		}
		callEveryShape(t, conn)
		if err := errors.Join(procs.Verify(t.Context(), conn), conn.Close(t.Context())); err != nil {
			t.Errorf("%v: %v", mode, err)
		}
	}
}

func TestDefaults(t *testing.T) {
	conn := open(t)
	returns(t, conn, procs.Greet{Name: "Ann"}, "Hello, Ann!")
	returns(t, conn, procs.Greet{Name: "Ann", Greeting: new("")}, ", Ann!")
	returns(t, conn, procs.Greet{Name: "Ann", End: new(new("."))}, "Hello, Ann.")
	returns(t, conn, procs.Greet{Name: "Ann", End: new(*string)}, "Hello, Ann?")
	returns(t, conn, procs.AddIntegerIntegerInteger{Arg1: 1, Arg2: new(int32(2))}, 103)
	returns(t, conn, procs.Joined{Separator: new("+"), Parts: &[]string{"a", "b"}}, "a+b")
	fails(t, conn, procs.Joined{Parts: &[]string{}}, "a variadic argument cannot follow")
	fails(t, conn, procs.AddIntegerIntegerInteger{Arg3: new(int32(2))}, "an unnamed argument cannot follow")
}

func TestNullIsNeverAZero(t *testing.T) {
	conn := open(t)
	if row, err := (procs.NullIn{}).Call(t.Context(), conn); err != nil || string(row.Doc) != "null" {
		t.Errorf("without a NULL: %+v, %v", row, err)
	}
	for which, where := range map[string]string{
		"n": "n", "data": "data", "doc": "doc", "price": "price", "list": "list", "thing": "thing", "span": "span", "mood": "mood",
		"blobs": "blobs: element 1", "icon": "thing: field icon",
	} {
		fails(t, conn, procs.NullIn{Which: which}, "public.null_in: column "+where+": unexpected NULL")
		if _, err := (procs.NullIn{Which: which}).Call(t.Context(), conn); !errors.Is(err, procs.ErrNull) {
			t.Errorf("%v is not ErrNull", err)
		}
	}
	fails(t, conn, procs.NullIn{Which: "matrix"}, "column list: the array has 2 dimensions")
	fails(t, conn, procs.Nickname{ID: 1}, "public.nickname: column result: unexpected NULL")
	fails(t, conn, procs.FindPlayerByName{Name: "nobody"}, "public.find_player: column id: unexpected NULL")
}

func TestNullableIsAPointer(t *testing.T) {
	conn := open(t)
	returns(t, conn, procs.Maybe{}, procs.MaybeRow{Moods: []*procs.Mood{}})
	full := procs.Maybe{
		N: new(int32(0)), Data: &[]byte{}, Doc: new(json.RawMessage("null")), List: &[]*string{nil, new("")},
		Thing: &sword, Moods: []*procs.Mood{new(procs.MoodNull), nil},
	}
	returns(t, conn, full, procs.MaybeRow(full))
	returns(t, conn, procs.FindPlayerByID{ID: 1}, &ann)
	returns(t, conn, procs.FindPlayerByID{ID: 2}, nil)
	returns(t, conn, procs.Lengths{}, 0)
}

type refusal interface {
	error
	Refusal() (code, message string)
}

func TestDeclaredErrors(t *testing.T) {
	conn := open(t)
	for _, test := range []struct {
		call    procs.Buy
		want    *procs.Error
		message string
	}{
		{procs.Buy{PlayerID: 2, Amount: 1}, procs.ErrNotFound, "not found"},
		{procs.Buy{PlayerID: 1, Amount: 101}, procs.ErrNotEnoughGold, "you have 100 gold"},
		{procs.Buy{PlayerID: 1, Amount: 100}, procs.ErrLastCoin, "last coin"},
		{procs.Buy{Amount: 0}, procs.ErrFree, "Nothing is free."},
		{procs.Buy{Amount: -1}, procs.ErrNegative, "-1"},
		{procs.Buy{Amount: -2}, procs.ErrShopClosed, "Come back tomorrow."},
	} {
		_, err := test.call.Call(t.Context(), conn)
		refused, ok := errors.AsType[refusal](err)
		if !ok || !errors.Is(err, test.want) || errors.Is(err, &procs.Error{Code: "OTHER"}) || errors.Is(err, &framework.Error{Code: test.want.Code}) {
			t.Fatalf("%+v failed with %v; want %v", test.call, err, test.want)
		}
		if code, message := refused.Refusal(); code != test.want.Code || message != test.message {
			t.Errorf("%+v was refused with %s, %q; want %q", test.call, code, message, test.message)
		}
	}
	for amount, text := range map[int64]string{-3: "the till is broken", -4: "division by zero"} {
		fails(t, conn, procs.Buy{Amount: amount}, text)
		_, err := procs.Buy{Amount: amount}.Call(t.Context(), conn)
		_, isRefusal := errors.AsType[refusal](err)
		if _, isDatabase := errors.AsType[*pgconn.PgError](err); isRefusal || !isDatabase {
			t.Errorf("%v did not pass through as it was", err)
		}
	}
}
