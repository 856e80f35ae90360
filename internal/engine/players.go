package engine

import (
	"cmp"
	"slices"
	"time"

	"github.com/lamina-mmo/lamina/internal/base/names"
	"github.com/lamina-mmo/lamina/internal/engine/cluster"
	"github.com/lamina-mmo/lamina/internal/engine/meter"
	"github.com/lamina-mmo/lamina/internal/engine/session"
	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

// redirectTime is how long a client counts as moving after a redirect. The other server holds its seat for that long.
const redirectTime = 10 * time.Second

// A PlayerIndex finds a shard's players.
type PlayerIndex struct {
	shard     *Shard
	byID      map[int64]*player
	byName    map[string]*player
	all       map[*player]struct{}    // also those that were fenced, and still have a turn to finish
	lingering int                     // how many wait for a resume
	online    int                     // how many have a connection
	changes   uint64                  // in who is playing
	traces    map[string]*queue.Trace // by name key, also of players who are not here
	channels  map[string]map[int64]*player

	moved   cluster.Recent[cluster.Identity, time.Time] // when a player was last on its way to its next session
	evicted cluster.Recent[int64, int64]                // the epoch, by player, that must not enter after all
}

func (all *PlayerIndex) init(s *Shard) {
	*all = PlayerIndex{
		shard: s, byID: map[int64]*player{}, byName: map[string]*player{}, all: map[*player]struct{}{},
		channels: map[string]map[int64]*player{}, traces: map[string]*queue.Trace{},
	}
	s.clock.Repeat(cluster.RecentAge, func() {
		all.evicted.Age()
		all.moved.Age()
	})
	s.clock.Repeat(s.cfg.KeepFrames, func() {
		for _, p := range all.byID {
			p.memory.Age()
		}
	})
}

func (all *PlayerIndex) add(p *player) {
	p.nameKey = names.Key(p.Name)
	p.badge, p.trace = &meter.Player{ID: p.Player, Name: p.Name}, cmp.Or(p.trace, all.traces[p.nameKey])
	all.byID[p.Player], all.byName[p.nameKey], all.all[p] = p, p, struct{}{}
	all.moved.Delete(cluster.Identity{ID: p.Player}) // it has arrived
	all.moved.Delete(cluster.Identity{NameKey: p.nameKey})
}

// unlist makes p impossible to find. A newer session of the same account is left alone.
func (all *PlayerIndex) unlist(p *player) {
	if all.byID[p.Player] == p {
		delete(all.byID, p.Player)
	}
	if all.byName[p.nameKey] == p {
		delete(all.byName, p.nameKey)
	}
}

// find returns a player, unless it is leaving.
func (all *PlayerIndex) find(who cluster.Identity) *player {
	p := all.byID[who.ID]
	if who.ID == 0 {
		p = all.byName[who.NameKey]
	}
	if p == nil || p.phase > playing {
		return nil
	}
	return p
}

// All yields the players that are here and not leaving, in no order. The turn must not wait meanwhile.
func (all *PlayerIndex) All(yield func(session.Info) bool) {
	for _, p := range all.byID {
		if p.phase == playing && !yield(p.info()) {
			return
		}
	}
}

// List returns what All yields.
func (all *PlayerIndex) List() []session.Info { return slices.Collect(all.All) }

// Get returns one of the players that All yields.
func (all *PlayerIndex) Get(id int64) (_ session.Info, here bool) {
	if p := all.byID[id]; p != nil && p.phase == playing {
		return p.info(), true
	}
	return session.Info{}, false
}

// Changes counts the times that a player has joined or left those that All yields, or has gained or lost its connection.
func (all *PlayerIndex) Changes() uint64 { return all.changes }

// Tell sends a player's client a push that has no number and is not kept. It reports whether the player is connected.
func (all *PlayerIndex) Tell(id int64, p packets.Packet) bool {
	to := all.find(cluster.Identity{ID: id})
	if to == nil || to.conn == nil {
		return false
	}
	if _, redirect := p.(*pb.GSCL_REDIRECT_NOT); redirect {
		to.conn.movingUntil = all.shard.clock.Uptime() + redirectTime
		to.conn.write(p, 0) // a bulk frame could be dropped
		return true
	}
	// It may be one of thousands, so answers go before it.
	all.shard.out.depart(queue.Departure{Conn: to.conn.id, Frames: packets.AppendFrame(nil, p, 0), Bulk: true})
	return true
}

// Stream sends a player's client a push that may be lost or overtaken: a datagram,
// if its transport has them. It reports whether the player is connected.
func (all *PlayerIndex) Stream(id int64, p packets.Packet) bool {
	return all.StreamFrame(id, all.shard.out.draft(p, 0))
}

// StreamFrame is Stream for a packet that is encoded already.
func (all *PlayerIndex) StreamFrame(id int64, frame []byte) bool {
	to := all.byID[id]
	if to == nil || to.conn == nil {
		return false
	}
	all.shard.out.of(to.conn.id).addDatagram(to.conn.id, frame)
	return true
}

// Dismiss has a player leave, if it is here, and does not wait. Its login lives on.
func (all *PlayerIndex) Dismiss(id int64, why *packets.Error) {
	if p := all.find(cluster.Identity{ID: id}); p != nil {
		p.leave(why)
	}
}

// An Inspection is what an operator may see of a player.
type Inspection struct {
	session.Info
	Mailbox  int            // turns that have not started
	Parked   string         // the handler of the turn in progress, if there is one
	Features map[string]any // what each OnInspect function returns, by the type of its state
}

// Inspect describes one of the players that All yields.
func (all *PlayerIndex) Inspect(id int64) (_ Inspection, here bool) {
	info, here := all.Get(id)
	if !here {
		return Inspection{}, false
	}
	p := all.byID[id]
	seen := Inspection{Info: info, Mailbox: len(p.mailbox.items), Parked: p.mailbox.running(), Features: map[string]any{}}
	for _, f := range all.shard.registry.features {
		if f.OnInspect != nil && p.hasLoaded(f) {
			seen.Features[f.Name] = f.OnInspect(p.state(f))
		}
	}
	return seen, true
}
