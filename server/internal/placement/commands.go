package placement

import (
	"github.com/lamina-mmo/lamina/internal/database/procs"
	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/internal/ops/commands"
	"github.com/lamina-mmo/lamina/internal/ops/operator"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

// Export gives a console the commands about placement. They work on any node.
func Export(export operator.Export) {
	export("players.move", "name, server_id, hard", "Sends a player to another server. If hard is true, it logs in afresh there.", orderMove)
	export("cluster.drain", "server_id", "Has a server move its players away, and stay passive. Returns at once.", orderState(false))
	export("cluster.activate", "server_id", "Has a server take players, and leaves it to the center again.", orderState(true))
}

// orderState returns the command that has a server turn active or drain. It does not wait.
func orderState(active bool) func(t *user.Turn, server string) (bool, error) {
	return func(t *user.Turn, server string) (bool, error) {
		_, err := commands.LiveServer(t, server)
		if err == nil {
			user.Notify(t, user.Server(server), &clusterpb.GSGS_STATE_NOT{Active: active})
		}
		return true, err
	}
}

func (p *Placement) operatorOrders(t *user.Turn, order *clusterpb.GSGS_STATE_NOT) error {
	if !p.shard.Stats().Stopping {
		p.become(t, order.Active, !order.Active)
	}
	return nil
}

func orderMove(t *user.Turn, name, server string, hard *bool) (bool, error) {
	if _, err := commands.LiveServer(t, server); err != nil {
		return false, err
	}
	where, err := user.Locate(t, user.Named(name))
	switch {
	case err == nil:
		_, err = user.Ask(t, user.Server(where.Shard), &clusterpb.GSGS_MOVE_REQ{Player: where.Player, Server: server, Hard: hard != nil && *hard})
	case packets.CodeOf(err) == packets.NotFound: // the name may be mistyped, or the player may be offline
		_, err = commands.AwaitPlayer(t, name, procs.PlayerNamed{NameKey: user.NameKey(name)})
		if packets.CodeOf(err) != packets.NotFound {
			err = packets.Errorf(packets.NotFound, "%.40s is not online", name)
		}
	}
	return true, err
}

// move redirects a player to the server that an operator has named.
func (p *Placement) move(t *user.Turn, req *clusterpb.GSGS_MOVE_REQ) (*clusterpb.GSGS_MOVE_ACK, error) {
	session, _ := p.shard.Players.Get(req.Player)
	server, err := commands.LiveServer(t, req.Server)
	addr := server.Addresses[session.Transport]
	switch {
	case err != nil:
		return nil, err
	case !session.Connected:
		return nil, packets.Errorf(packets.NotFound, "the player is not connected")
	case server.ID == p.shard.NodeID():
		return nil, packets.Errorf(packets.BadRequest, "the player is on %s already", server.ID)
	case addr == "":
		return nil, packets.Errorf(packets.BadRequest, "%s does not speak the player's transport", server.ID)
	case askToHold(t, server.ID, &clusterpb.GSGS_HOLD_REQ{Players: []int64{req.Player}}) == 0:
		return nil, packets.Errorf(packets.ServerFull, "%s is full, or not active", server.ID)
	}
	p.shard.Players.Tell(req.Player, &pb.GSCL_REDIRECT_NOT{Addrs: []string{addr}, Fresh: req.Hard})
	return req.NewAck(), nil
}
