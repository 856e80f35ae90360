package placement

import (
	"fmt"
	"time"

	"github.com/lamina-mmo/lamina/internal/engine"
	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/layers/user"
)

// Rooms is the rooms that live on one shard. They cannot move, so a drain waits for them.
type Rooms interface {
	Count() int
	// AwaitNone parks the turn until no room is left, for at most timeout.
	AwaitNone(t *user.Turn, timeout time.Duration)
	// EndAll ends all the rooms. If the server is stopping, no room opens afterwards.
	EndAll(t *user.Turn, stopping bool)
}

// hostedRooms tracks one shard's rooms during a drain.
type hostedRooms struct {
	Rooms    // nil if the game has none
	patience time.Duration
	deadline time.Time // zero unless the server drains
	cutShort int       // since the server was last active
}

// WaitFor makes a drain wait up to patience for this shard's rooms to finish.
func (p *Placement) WaitFor(rooms Rooms, patience time.Duration) {
	p.rooms = hostedRooms{Rooms: rooms, patience: patience}
}

// countRoomsAndActors returns, on the first shard, how many of both the whole server has.
func (p *Placement) countRoomsAndActors(t *user.Turn) (n int) {
	for _, other := range p.all {
		n += engine.On(builtin.Turn(t), other.shard, func() int {
			if other.rooms.Rooms == nil {
				return other.shard.Actors.Count()
			}
			return other.shard.Actors.Count() + other.rooms.Count()
		})
	}
	return n
}

// limitRooms ends the shard's rooms when their time is up, and nothing else holds up the drain.
func (p *Placement) limitRooms(t *user.Turn) {
	switch r, self := &p.rooms, p.shard.Cluster.Self(); {
	case r.Rooms == nil:
	case self.State == user.Active:
		r.deadline, r.cutShort = time.Time{}, 0
	case self.State == user.Passive:
		r.deadline = time.Time{}
	case r.deadline.IsZero():
		r.deadline = t.Now().Add(r.patience)
	case self.Players == 0 && !t.Now().Before(r.deadline):
		r.end(t, false)
	}
}

// awaitRooms lets the shard's rooms finish within the time of a stop, and ends the rest.
func (p *Placement) awaitRooms(t *user.Turn, start time.Time) {
	r := &p.rooms
	if r.Rooms == nil {
		return
	}
	end := start.Add(min(r.patience, p.cfg.DrainTimeout))
	if n := r.Count(); n > 0 && t.Now().Before(end) {
		t.Log().Info().Int("rooms", n).Stringer("at_most", end.Sub(t.Now()).Round(time.Second)).Msg("waiting for rooms to finish")
		r.AwaitNone(t, end.Sub(t.Now()))
	}
	r.end(t, true)
}

func (r *hostedRooms) end(t *user.Turn, stopping bool) {
	if r.patience > 0 { // with no patience, the operator has asked to end rooms at once
		r.cutShort += r.Count()
	}
	r.EndAll(t, stopping)
}

// CutShort fails if the server's last drain or stop had to end rooms. Call it on the
// first shard's feature, once the user layer has stopped.
func (p *Placement) CutShort() error {
	var n int
	for _, other := range p.all {
		n += other.rooms.cutShort
	}
	if n == 0 {
		return nil
	}
	return fmt.Errorf("rooms cut short: %d had not finished within rooms.drain_timeout or server.drain_timeout", n)
}
