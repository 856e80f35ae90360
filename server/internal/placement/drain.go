package placement

import (
	"maps"
	"slices"
	"time"

	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

const (
	// movesPerTick makes a drain move up to a thousand players a second from each shard.
	movesPerTick = 100
	// A drain slows down while maxMoving players have been on their way for less than
	// slowMove. Moving more would make handovers time out, which loses pushes.
	maxMoving = 100
	slowMove  = 2 * time.Second
	// stayAfterMoves is how long a stopping server runs on once its players have moved. In that time it
	// tells the senders of messages for them to try again.
	stayAfterMoves = 500 * time.Millisecond
)

var closeDrained = packets.Errorf(packets.ShuttingDown, "this server is closing; resume on another")

// drain redirects the next few players of a draining server. Those that no other
// server has room for stay, and play on.
func (p *Placement) drain(t *user.Turn) error {
	defer p.drained.Raise()
	if p == p.first {
		p.settleState(t)
	}
	p.limitRooms(t)
	if p.shard.Cluster.Self().State != user.Draining {
		clear(p.sent)
		return nil
	}
	p.dismissStragglers(t)
	next, quota := map[queue.Transport][]int64{}, min(movesPerTick, maxMoving-p.moving(t))
	for _, session := range p.shard.Players.List() {
		if _, sent := p.sent[session.Player]; session.Connected && !sent && len(next[session.Transport]) < quota {
			next[session.Transport] = append(next[session.Transport], session.Player)
		}
	}
	for _, transport := range slices.Sorted(maps.Keys(next)) {
		for id, addrs := range p.findPlaces(t, next[transport], transport) {
			if !p.active() && p.shard.Players.Tell(id, &pb.GSCL_REDIRECT_NOT{Addrs: addrs}) {
				p.sent[id] = t.Now()
			}
		}
	}
	return nil
}

// settleState updates the server's state so that a passive server never has players, rooms or actors.
func (p *Placement) settleState(t *user.Turn) {
	if p.active() {
		return
	}
	others := p.countRoomsAndActors(t)
	switch self := p.shard.Cluster.Self(); {
	case self.State == user.Passive && self.Players+others > 0: // someone with a reserved place arrived late
		p.setState(t, user.Draining, self.Pinned)
	case self.State == user.Draining && self.Players+others == 0 && !p.shard.Stats().Stopping:
		p.setState(t, user.Passive, self.Pinned)
	}
}

func (p *Placement) moving(t *user.Turn) (n int) {
	for _, at := range p.sent {
		if t.Now().Sub(at) < slowMove {
			n++
		}
	}
	return n
}

// dismissStragglers closes the clients that have not followed their redirect.
func (p *Placement) dismissStragglers(t *user.Turn) {
	for id, at := range p.sent {
		switch _, here := p.shard.Players.Get(id); {
		case !here:
			delete(p.sent, id)
			p.movedAt = t.Now()
		case t.Now().Sub(at) >= p.cfg.MoveTimeout:
			delete(p.sent, id)
			p.shard.Players.Dismiss(id, closeDrained)
		}
	}
}

// evacuate begins a stop with a drain, of at most server.drain_timeout.
func (p *Placement) evacuate(t *user.Turn) error {
	if p == p.first {
		p.become(t, false, true)
	}
	start := t.Now()
	p.awaitMoves(t, start)
	p.drained.Wait(t, p.cfg.DrainTimeout-t.Now().Sub(start), func() bool { return !p.shard.Actors.Moving() && p.movingZones() == 0 })
	p.awaitRooms(t, start)
	return nil
}

// awaitMoves returns when no player who can move is left, when no player has moved for a while, or when time is up.
func (p *Placement) awaitMoves(t *user.Turn, start time.Time) {
	p.movedAt = start
	p.drained.Wait(t, p.cfg.DrainTimeout, func() bool { return !p.canMove(t) || t.Now().Sub(p.movedAt) >= p.cfg.MoveTimeout })
	if !p.canMove(t) && t.Now().After(start) {
		user.Sleep(t, stayAfterMoves)
	}
}

func (p *Placement) canMove(t *user.Turn) bool {
	places := map[queue.Transport]bool{}
	for _, session := range p.shard.Players.List() {
		if _, known := places[session.Transport]; !known {
			places[session.Transport] = len(p.candidates(t, session.Transport)) > 0
		}
		if _, sent := p.sent[session.Player]; sent || session.Connected && places[session.Transport] {
			return true
		}
	}
	return false
}
