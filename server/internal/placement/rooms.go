package placement

import (
	"errors"
	"fmt"
	"time"

	"github.com/lamina-mmo/lamina/internal/engine"
	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/layers/user"
)

// Rooms is the rooms or the instances that live on one shard. They cannot move, so a drain waits for them.
type Rooms interface {
	Count() int
	// AwaitNone parks the turn until no room is left, for at most timeout.
	AwaitNone(t *user.Turn, timeout time.Duration)
	// EndAll ends all the rooms. If the server is stopping, no room opens afterwards.
	EndAll(t *user.Turn, stopping bool)
}

// hostedRooms tracks one shard's rooms of one sort during a drain.
type hostedRooms struct {
	Rooms
	sort     string // as messages name them
	patience time.Duration
	deadline time.Time // zero unless the server drains
	cutShort int       // since the server was last active
}

// WaitFor makes a drain wait up to patience for this shard's rooms to finish.
func (p *Placement) WaitFor(rooms Rooms, patience time.Duration) {
	p.rooms = append(p.rooms, &hostedRooms{Rooms: rooms, sort: "rooms", patience: patience})
}

// WaitForWorld is WaitFor for the instances of the world. A drain also waits while moving counts zones that are on their way to other servers.
func (p *Placement) WaitForWorld(instances Rooms, patience time.Duration, moving func() int) {
	p.rooms, p.movingZones = append(p.rooms, &hostedRooms{Rooms: instances, sort: "instances", patience: patience}), moving
}

// countRoomsAndActors returns, on the first shard, how many of both the whole server has. Zones that have yet to move count too.
func (p *Placement) countRoomsAndActors(t *user.Turn) (n int) {
	for _, other := range p.all {
		n += engine.On(builtin.Turn(t), other.shard, func() int {
			count := other.shard.Actors.Count() + other.movingZones()
			for _, r := range other.rooms {
				count += r.Count()
			}
			return count
		})
	}
	return n
}

// limitRooms ends the shard's rooms when their time is up, and nothing else holds up the drain.
func (p *Placement) limitRooms(t *user.Turn) {
	for _, r := range p.rooms {
		switch self := p.shard.Cluster.Self(); {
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
}

// awaitRooms lets the shard's rooms finish within the time of a stop, and ends the rest.
func (p *Placement) awaitRooms(t *user.Turn, start time.Time) {
	for _, r := range p.rooms {
		end := start.Add(min(r.patience, p.cfg.DrainTimeout))
		if n := r.Count(); n > 0 && t.Now().Before(end) {
			t.Log().Info().Int(r.sort, n).Stringer("at_most", end.Sub(t.Now()).Round(time.Second)).Msg("waiting for " + r.sort + " to finish")
			r.AwaitNone(t, end.Sub(t.Now()))
		}
		r.end(t, true)
	}
}

func (r *hostedRooms) end(t *user.Turn, stopping bool) {
	if r.patience > 0 { // with no patience, the operator has asked to end rooms at once
		r.cutShort += r.Count()
	}
	r.EndAll(t, stopping)
}

// CutShort fails if the server's last drain or stop had to end rooms. Call it on the
// first shard's feature, once the user layer has stopped.
func (p *Placement) CutShort() (err error) {
	for i, r := range p.rooms {
		var n int
		for _, other := range p.all {
			n += other.rooms[i].cutShort
		}
		if n > 0 {
			err = errors.Join(err, fmt.Errorf("%s cut short: %d had not finished within rooms.drain_timeout or server.drain_timeout", r.sort, n))
		}
	}
	return err
}
