package e2e

import (
	"errors"

	ct "github.com/lamina-mmo/lamina/internal/testkit/clustertest"
	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

// The test game's position is the least that is saved behind: no zone has to be
// running, and any step is allowed.
const positionSQL = `
ALTER TABLE game.profiles ADD x int NOT NULL DEFAULT 0, ADD y int NOT NULL DEFAULT 0;
CREATE FUNCTION game.save_position(p_player_id bigint, p_x int, p_y int) RETURNS void LANGUAGE sql AS
'UPDATE game.profiles SET x = p_x, y = p_y WHERE player_id = p_player_id';`

type spot struct{ x, y int32 }

func registerPosition(r *user.Registry) {
	f := user.NewFeature(r, func(t *user.Turn) (*spot, error) {
		at, err := user.Await(t, loadPosition{t.Player()})
		return &at, err
	})
	f.OnInspect(func(at *spot) any { return map[string]int32{"x": at.x, "y": at.y} })
	user.Handle(f, func(at *spot, _ *user.Turn, _ *positionReq) (*positionAck, error) {
		ack := new(positionAck)
		ack.X, ack.Y = uint32(at.x), uint32(at.y)
		return ack, nil
	})
	user.ReceiveNow(f, func(at *spot, t *user.Turn, to *stepNot) error {
		*at = spot{int32(to.X), int32(to.Y)}
		user.SaveLatest(t, t.Player(), savePosition{t.Player(), *at})
		return nil
	})
}

type loadPosition struct{ player int64 }

func (loadPosition) Routine() (string, bool) { return "game.load_position", true }

func (c loadPosition) SQL() (string, []any) {
	return "SELECT x, y FROM game.profiles WHERE player_id = $1::bigint", []any{c.player}
}

func (loadPosition) Scan(rows queue.Rows) (at spot, err error) {
	for rows.Next() {
		err = rows.Scan(&at.x, &at.y)
	}
	return at, errors.Join(err, rows.Err())
}

type savePosition struct {
	player int64
	spot
}

func (savePosition) Routine() (string, bool) { return "game.save_position", false }

func (c savePosition) SQL() (string, []any) {
	return "SELECT game.save_position($1::bigint, $2::integer, $3::integer)", []any{c.player, c.x, c.y}
}

func (savePosition) Scan(rows queue.Rows) (struct{}, error) {
	rows.Next()
	return struct{}{}, rows.Err()
}

// The packets borrow bodies that have an x and a y.
type (
	stepNot     struct{ pb.GSCL_ZONE_NOT }
	positionReq struct{ pb.CLGS_WORLD_ENTER_REQ }
	positionAck struct{ pb.GSCL_ZONE_NOT }
)

func stepTo(x, y int32) *stepNot {
	step := new(stepNot)
	step.X, step.Y = uint32(x), uint32(y)
	return step
}

func (*positionReq) NewAck() *positionAck { return new(positionAck) }

func (*stepNot) PacketInfo() packets.Info     { return ct.Info(9010, "CLGS_STEP_NOT") }
func (*positionReq) PacketInfo() packets.Info { return ct.Info(9011, "CLGS_POSITION_REQ") }
func (*positionAck) PacketInfo() packets.Info { return ct.Info(9012, "GSCL_POSITION_ACK") }
