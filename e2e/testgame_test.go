package e2e

import (
	"github.com/lamina-mmo/lamina/game"
	gamepb "github.com/lamina-mmo/lamina/game/pb"
	"github.com/lamina-mmo/lamina/game/procs"
	ct "github.com/lamina-mmo/lamina/internal/testkit/clustertest"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/server"
)

// testGame is the reference game, and features that keep a copy of stored state.
func testGame() server.Game {
	g := game.New()
	g.Migrations = ct.WithMigration(g.Migrations, positionSQL)
	reference := g.Register
	g.Register = func(r *user.Registry) {
		reference(r)
		registerPosition(r)
		f := user.NewFeature(r, loadVitals)
		user.Handle(f, (*vitals).heal)
		user.Handle(f, (*vitals).crash)
		user.Handle(f, (*vitals).block)
	}
	return g
}

type vitals struct{ hp int32 }

func loadVitals(t *user.Turn) (*vitals, error) {
	row, err := user.Await(t, procs.Profile{PlayerID: t.Player()})
	return &vitals{hp: row.HP}, err
}

// heal changes hit points. With no delta, it answers from memory.
func (v *vitals) heal(t *user.Turn, req *healReq) (*healAck, error) {
	if req.Delta != 0 {
		hp, err := user.Await(t, procs.UpdateHP{PlayerID: t.Player(), Delta: req.Delta})
		if err != nil {
			return nil, err
		}
		v.hp = hp
	}
	ack := new(healAck)
	ack.Hp = v.hp
	return ack, nil
}

func (v *vitals) crash(*user.Turn, *crashReq) (*crashAck, error) {
	v.hp = -1
	panic("half way through")
}

// The feature's packets borrow the bodies of the reference game's.
type (
	healReq  struct{ gamepb.CLGS_UPDATE_HP_REQ }
	healAck  struct{ gamepb.GSCL_UPDATE_HP_ACK }
	crashReq struct{ gamepb.CLGS_PROFILE_REQ }
	crashAck struct{ gamepb.GSCL_PROFILE_ACK }
)

func heal(delta int32) *healReq {
	req := new(healReq)
	req.Delta = delta
	return req
}

func (*healReq) NewAck() *healAck   { return new(healAck) }
func (*crashReq) NewAck() *crashAck { return new(crashAck) }

func (*healReq) PacketInfo() packets.Info  { return ct.Info(9000, "CLGS_HEAL_REQ") }
func (*healAck) PacketInfo() packets.Info  { return ct.Info(9001, "GSCL_HEAL_ACK") }
func (*crashReq) PacketInfo() packets.Info { return ct.Info(9002, "CLGS_CRASH_REQ") }
func (*crashAck) PacketInfo() packets.Info { return ct.Info(9003, "GSCL_CRASH_ACK") }
