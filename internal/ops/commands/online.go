package commands

import (
	"cmp"
	"context"
	"slices"

	"github.com/lamina-mmo/lamina/internal/engine"
	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/internal/engine/session"
	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/layers/user"
)

// playersPerPage keeps an answer well within the size of a message.
const playersPerPage = 2000

// An onlinePlayer is a line of players.list.
type onlinePlayer struct {
	ID            int64 `lua:"id,string"`
	Name          string
	Server        string
	Connected     bool
	Address       string
	Transport     string
	ClientVersion string
}

// listPlayers does not run as a turn, so that a long list is sorted and converted to Lua off the loop.
func (c *Commands) listPlayers(ctx context.Context, named *string) ([]onlinePlayer, error) {
	rows, err := builtin.Do(ctx, c.shard, func(t *user.Turn) (rows []onlinePlayer, _ error) {
		servers := builtin.LiveServers(t)
		if named != nil || !c.shard.Cluster.Self().Center {
			server, err := serverOr(t, named)
			if err != nil {
				return nil, err
			}
			servers = []user.Member{server}
		}
		for _, server := range servers {
			sessions, err := SessionsOn(t, server.ID)
			if err != nil {
				return nil, err
			}
			for _, s := range sessions {
				rows = append(rows, onlinePlayer{s.Player, s.Name, server.ID, s.Connected, s.Address, s.Transport, s.ClientVersion})
			}
		}
		return rows, nil
	})
	slices.SortFunc(rows, func(a, b onlinePlayer) int { return cmp.Compare(a.Name, b.Name) })
	return rows, err
}

// SessionsOn returns a server's players: all, or those of the given ones that it has.
func SessionsOn(t *user.Turn, server string, only ...int64) (sessions []*clusterpb.Session, err error) {
	for req := (&clusterpb.GSGS_PLAYERS_REQ{Only: only}); ; req.After = sessions[len(sessions)-1].Player {
		ack, err := ask(t, server, 0, req)
		if err != nil {
			return nil, err
		}
		sessions = append(sessions, ack.Sessions...)
		if !ack.More {
			return sessions, nil
		}
	}
}

func playersAsked(t *user.Turn, req *clusterpb.GSGS_PLAYERS_REQ) (*clusterpb.GSGS_PLAYERS_ACK, error) {
	sessions := slices.Concat(engine.Gather(builtin.Turn(t), func(shard *engine.Shard) (sessions []session.Info) {
		if len(req.Only) == 0 {
			return shard.Players.List()
		}
		for _, id := range req.Only {
			if info, here := shard.Players.Get(id); here {
				sessions = append(sessions, info)
			}
		}
		return sessions
	})...)
	sessions = slices.DeleteFunc(sessions, func(s session.Info) bool { return s.Player <= req.After })
	slices.SortFunc(sessions, func(a, b session.Info) int { return cmp.Compare(a.Player, b.Player) })
	ack := &clusterpb.GSGS_PLAYERS_ACK{More: len(sessions) > playersPerPage}
	for _, info := range sessions[:min(len(sessions), playersPerPage)] {
		ack.Sessions = append(ack.Sessions, packSession(info))
	}
	return ack, nil
}

var transportNames = map[queue.Transport]string{
	queue.TCP: "tcp", queue.TLS: "tls", queue.WebSocket: "ws", queue.SecureWebSocket: "wss", queue.QUIC: "quic",
}

func packSession(s session.Info) *clusterpb.Session {
	packed := &clusterpb.Session{Player: s.Player, Name: s.Name, Connected: s.Connected, ClientVersion: s.Version.String()}
	if s.Connected {
		packed.Address, packed.Transport = s.Addr.String(), transportNames[s.Transport]
	}
	return packed
}
