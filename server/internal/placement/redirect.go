package placement

import (
	"cmp"
	"slices"
	"time"

	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets/pb"
)

const (
	holdTime = 10 * time.Second
	// holdPatience keeps a server that has just died from holding up a login.
	holdPatience = time.Second
	// maxChoices is how many servers a client may be offered.
	maxChoices = 3
)

func vacancies(m user.Member) int {
	if m.Center || m.State != user.Active {
		return 0
	}
	return max(0, m.Capacity-m.Players)
}

func vacanciesElsewhere(t *user.Turn, self string) (n int) {
	for _, m := range user.Plan(t) {
		if m.ID != self {
			n += vacancies(m)
		}
	}
	return n
}

// candidates returns the other servers with room that speak a transport. Their order is random,
// weighted by free places. The figures are up to half a second old, so if every server picked the
// emptiest one, they would all overload it.
func (p *Placement) candidates(t *user.Turn, transport queue.Transport) []user.Member {
	servers := slices.DeleteFunc(user.Plan(t), func(m user.Member) bool {
		return m.ID == p.shard.NodeID() || vacancies(m) == 0 || m.Addresses[transport] == ""
	})
	lots := map[string]float64{}
	for _, m := range servers {
		lots[m.ID] = t.Rand().ExpFloat64() / float64(vacancies(m))
	}
	slices.SortFunc(servers, func(a, b user.Member) int { return cmp.Compare(lots[a.ID], lots[b.ID]) })
	return servers
}

// findPlaces has other servers hold places for the players, and returns the
// addresses at which each has one.
func (p *Placement) findPlaces(t *user.Turn, players []int64, transport queue.Transport) map[int64][]string {
	places := map[int64][]string{}
	unplaced, spares := players, 1
	for _, server := range p.candidates(t, transport) {
		req := &clusterpb.GSGS_HOLD_REQ{Players: unplaced}
		if len(unplaced) == 0 {
			spares++
			if spares > maxChoices {
				break
			}
			req = &clusterpb.GSGS_HOLD_REQ{Players: players, Spare: true}
		}
		held := askToHold(t, server.ID, req)
		for _, id := range req.Players[:held] {
			places[id] = append(places[id], server.Addresses[transport])
		}
		if !req.Spare {
			unplaced = unplaced[held:]
		}
	}
	return places
}

func askToHold(t *user.Turn, server string, req *clusterpb.GSGS_HOLD_REQ) int {
	ack, _ := user.Ask(t, user.Server(server).Within(holdPatience), req) // no answer holds none
	return min(int(ack.GetHeld()), len(req.Players))
}

// hold keeps places here. Only the server itself counts them, so no rush can overfill it.
func (p *Placement) hold(_ *user.Turn, req *clusterpb.GSGS_HOLD_REQ) (*clusterpb.GSGS_HOLD_ACK, error) {
	ack := &clusterpb.GSGS_HOLD_ACK{}
	for _, id := range req.Players {
		// A spare place may go unused, so it must not cost another player one.
		tight := req.Spare && p.shard.Cluster.Self().Players >= p.shard.Cluster.Self().Capacity/2
		if !p.active() || p.Waiting() > 0 || tight || !p.shard.Seats.Hold(id, holdTime) {
			break
		}
		ack.Held++
	}
	return ack, nil
}

func (p *Placement) redirectLogin(t *user.Turn, player int64) bool {
	conn := builtin.Turn(t).Connection()
	if !conn.Open {
		return false
	}
	addrs := p.findPlaces(t, []int64{player}, conn.Transport)[player]
	if len(addrs) > 0 {
		builtin.Turn(t).Tell(&pb.GSCL_REDIRECT_NOT{Addrs: addrs})
	}
	return len(addrs) > 0
}
