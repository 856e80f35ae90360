package placement

import (
	"fmt"
	"time"

	"github.com/lamina-mmo/lamina/internal/engine"
	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets/pb"
)

const listPause = 500 * time.Millisecond

// A list keeps clients told which servers there are, so that they have somewhere
// to go when theirs dies.
type list struct {
	shard    *engine.Shard
	watchers *user.SessionState[watcher]
	told     string // the servers' states and addresses, as clients were last told them
}

// A watcher's field is not exported, so that it does not follow the player: a client asks each server anew.
type watcher struct{ asked bool }

func registerList(shard *engine.Shard) {
	r := builtin.Registry(shard)
	s := &list{shard: shard, watchers: user.NewSessionState[watcher](r, "lamina.servers")}
	user.HandleAnyone(r, s.asked)
	r.Every(listPause, s.tell)
}

func (s *list) asked(t *user.Turn, _ *pb.CLGS_SERVERS_REQ) (*pb.GSCL_SERVERS_ACK, error) {
	if t.Player() != 0 {
		s.watchers.Of(t).asked = true
	}
	transport := builtin.Turn(t).Connection().Transport
	return &pb.GSCL_SERVERS_ACK{Servers: servers(user.Plan(t), transport)}, nil
}

func (s *list) tell(t *user.Turn) error {
	nodes := user.Plan(t)
	var outline string
	for _, m := range nodes {
		if !m.Center {
			outline += fmt.Sprintln(m.ID, m.State, m.Addresses)
		}
	}
	// With the link down the other servers only seem dead, and that is when clients need them most.
	if outline == s.told || !s.shard.Stats().LinkUp {
		return nil
	}
	s.told = outline
	notices := map[queue.Transport]*pb.GSCL_SERVERS_NOT{}
	for session := range s.shard.Players.All {
		if w := s.watchers.Peek(session.Player); w == nil || !w.asked {
			continue
		}
		if notices[session.Transport] == nil {
			notices[session.Transport] = &pb.GSCL_SERVERS_NOT{Servers: servers(nodes, session.Transport)}
		}
		s.shard.Players.Tell(session.Player, notices[session.Transport])
	}
	return nil
}

func servers(nodes []user.Member, transport queue.Transport) (list []*pb.Server) {
	for _, m := range nodes {
		if addr := m.Addresses[transport]; addr != "" && m.State != user.Dead {
			list = append(list, &pb.Server{Id: m.ID, Addr: addr, Active: m.State == user.Active, Players: uint32(m.Players), Capacity: uint32(m.Capacity)})
		}
	}
	return list
}
