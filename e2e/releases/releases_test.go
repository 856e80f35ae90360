// Package releases tests what a studio needs in order to ship versions of a game: its own
// settings and hooks, its data, and the versions of its clients and servers.
package releases

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"testing/fstest"
	"time"

	"github.com/lamina-mmo/lamina/game/pb"
	"github.com/lamina-mmo/lamina/gamedata"
	"github.com/lamina-mmo/lamina/internal/database/procs"
	ct "github.com/lamina-mmo/lamina/internal/testkit/clustertest"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/server"
)

func TestMain(m *testing.M) {
	ct.Main(m, server.Game{
		Name: "releases", Version: "v2-test", Settings: rules{Greeting: "hello"}, Data: gamedata.From[tables](prices(10)),
		Register: register, OnStart: onStart, OnStop: onStop,
	})
}

type rules struct {
	Greeting string
	Hooks    string `oneof:"fail to start,fail to stop,hang at the stop,wait for a flag"`
}

type tables struct {
	Items gamedata.Table[string, item]
}

type item struct {
	Name  string `data:"key"`
	Price int    `min:"1"`
}

func prices(sword any) fstest.MapFS {
	return fstest.MapFS{"data/items.csv": {Data: fmt.Appendf(nil, "name;price\nsword;%v\n", sword)}}
}

func price(t *user.Turn) int {
	sword, _ := user.Data[tables](t).Items.Get("sword")
	return sword.Price
}

// register adds a game whose ECHO takes a command.
func register(r *user.Registry) {
	greeting := user.Settings[rules](r).Greeting
	r.Every(50*time.Millisecond, func(t *user.Turn) error {
		if user.Settings[rules](t).Hooks == "wait for a flag" && !started.Load() {
			panic("a periodic task has run before OnStart returned")
		}
		return nil
	})
	user.HandleFunc(r, func(t *user.Turn, req *pb.CLGS_ECHO_REQ) (*pb.GSCL_ECHO_ACK, error) {
		var answer any
		switch string(req.Payload) {
		case "greeting":
			answer = greeting
		case "price":
			answer = price(t)
		case "price twice":
			before := price(t)
			user.Sleep(t, 8*time.Second)
			answer = fmt.Sprint(before, price(t))
		case "version":
			t.Log().Info().Msg("asked for its version")
			answer = fmt.Sprint(t.ClientVersion(), " ", t.ClientAtLeast("1.10"))
		}
		return &pb.GSCL_ECHO_ACK{Payload: fmt.Append(nil, answer)}, nil
	})
	user.NewFeature[struct{}](r, nil).OnLeave(func(_ *struct{}, t *user.Turn) error { return note(t, "left") })
}

// started is read only in a node that has a process of its own.
var started atomic.Bool

// note stores the time of an event as a flag.
func note(t *user.Turn, event string) error {
	_, err := user.Await(t, procs.SetFlag{Name: event, Value: fmt.Sprint(time.Now().UnixNano())})
	return err
}

func hooksOf(ctx context.Context, s *server.Running) (mode string, err error) {
	err = s.Do(ctx, func(t *user.Turn) error {
		mode = user.Settings[rules](t).Hooks
		return nil
	})
	return mode, err
}

func onStart(ctx context.Context, s *server.Running) error {
	mode, err := hooksOf(ctx, s)
	if mode == "fail to start" {
		return errors.New("the shop is out of reach")
	}
	return errors.Join(err, s.Do(ctx, func(t *user.Turn) error {
		err := note(t, "starting")
		for flags := ""; err == nil && mode == "wait for a flag" && !strings.Contains(flags, "go on"); user.Sleep(t, 100*time.Millisecond) {
			flags, err = user.Await(t, procs.AllFlags{})
		}
		started.Store(true)
		return err
	}))
}

func onStop(ctx context.Context, s *server.Running) error {
	switch mode, err := hooksOf(ctx, s); {
	case err != nil:
		return err
	case mode == "fail to stop":
		panic("on purpose")
	case mode == "hang at the stop":
		select {}
	}
	return s.Do(ctx, func(t *user.Turn) error { return note(t, "stopped") })
}

func ask(p *ct.Player, command string) string {
	return string(ct.Call(p, &pb.CLGS_ECHO_REQ{Payload: []byte(command)}).Payload)
}

func want(t *testing.T, what, got, wanted string) {
	t.Helper()
	if got != wanted {
		t.Errorf("%s: got %q, want %q", what, got, wanted)
	}
}

func contains(t *testing.T, what string, got any, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(fmt.Sprint(got), part) {
			t.Errorf("%s lacks %q: %.2000v", what, part, got)
		}
	}
}
