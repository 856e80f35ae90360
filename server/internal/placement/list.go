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

const (
	listPause = 500 * time.Millisecond
	// prunePause is how long a player that has gone may stay among the watchers.
	prunePause = 30 * time.Second
)

// A list keeps clients told which servers there are, so that they have somewhere
// to go when theirs dies.
type list struct {
	shard    *engine.Shard
	watchers map[int64]int64 // the epoch under which each player asked
	told     string          // the plan as they know it, but for the load
	prunedAt time.Time
}

func registerList(shard *engine.Shard) {
	s := &list{shard: shard, watchers: map[int64]int64{}}
	user.HandleAnyone(builtin.Registry(shard), s.asked)
	builtin.Registry(shard).Every(listPause, s.tell)
}

func (s *list) asked(t *user.Turn, _ *pb.CLGS_SERVERS_REQ) (*pb.GSCL_SERVERS_ACK, error) {
	if session, here := s.shard.Players.Get(t.Player()); here {
		s.watchers[session.Player] = session.Epoch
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
	// With the link down the others only seem dead, and clients need them most.
	news := outline != s.told && s.shard.Stats().LinkUp
	if news {
		s.told = outline
	} else if t.Now().Sub(s.prunedAt) < prunePause {
		return nil
	}
	s.prunedAt = t.Now()
	notices := map[queue.Transport]*pb.GSCL_SERVERS_NOT{}
	for id, epoch := range s.watchers {
		switch session, here := s.shard.Players.Get(id); {
		case !here || session.Epoch != epoch:
			delete(s.watchers, id)
		case news:
			if notices[session.Transport] == nil {
				notices[session.Transport] = &pb.GSCL_SERVERS_NOT{Servers: servers(nodes, session.Transport)}
			}
			s.shard.Players.Tell(id, notices[session.Transport])
		}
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
