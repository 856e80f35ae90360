package center

import (
	"time"

	"github.com/lamina-mmo/lamina/internal/engine"
	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
)

// deadSweeps is how many seconds a server may fail to report before its players
// count as offline. Sweeps are counted, so that our own stall kills nobody.
const deadSweeps = 5

// presence is who is online, as the servers report it. None of it is stored: a
// center that starts learns it from them.
type presence struct {
	term    func() int64
	servers map[string]*report
	online  map[int64]int // on how many servers; two for a moment when a player moves
	changed func(t *user.Turn, player int64)
}

type report struct {
	players map[int64]struct{}
	term    int64 // under which it began; in between, the server reported to another center
	waiting int   // logins in its queue
	silence int
}

func newPresence(shard *engine.Shard, changed func(*user.Turn, int64)) *presence {
	r := builtin.Registry(shard)
	p := &presence{term: shard.Cluster.Term, servers: map[string]*report{}, online: map[int64]int{}, changed: changed}
	user.Serve(r, p.reported)
	r.Every(time.Second, p.sweep)
	return p
}

func (p *presence) isOnline(player int64) bool { return p.online[player] > 0 }

func (p *presence) waiting() (logins int) {
	for _, server := range p.servers {
		logins += server.waiting
	}
	return logins
}

func (p *presence) reported(t *user.Turn, req *clusterpb.GSCS_PRESENCE_REQ) (*clusterpb.CSGS_PRESENCE_ACK, error) {
	if req.Fresh {
		p.drop(t, req.Server)
		p.servers[req.Server] = &report{term: p.term(), players: map[int64]struct{}{}}
	}
	server := p.servers[req.Server]
	if server == nil || server.term != p.term() {
		return nil, packets.Errorf(packets.NotFound, "the center does not know this server's players")
	}
	server.silence, server.waiting = 0, int(req.Waiting)
	for _, id := range req.Came {
		if _, listed := server.players[id]; !listed {
			server.players[id] = struct{}{}
			p.online[id]++
			p.changed(t, id)
		}
	}
	for _, id := range req.Gone {
		p.remove(t, server, id)
	}
	return req.NewAck(), nil
}

func (p *presence) remove(t *user.Turn, server *report, id int64) {
	if _, listed := server.players[id]; !listed {
		return
	}
	delete(server.players, id)
	if p.online[id]--; p.online[id] == 0 {
		delete(p.online, id)
	}
	p.changed(t, id)
}

func (p *presence) drop(t *user.Turn, serverID string) {
	if server := p.servers[serverID]; server != nil {
		for id := range server.players {
			p.remove(t, server, id)
		}
		delete(p.servers, serverID)
	}
}

func (p *presence) sweep(t *user.Turn) error {
	for id, server := range p.servers {
		if server.silence++; server.silence > deadSweeps {
			p.drop(t, id)
		}
	}
	return nil
}
