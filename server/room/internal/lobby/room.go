package lobby

import (
	"fmt"
	"maps"
	"runtime/debug"
	"slices"
	"time"

	"github.com/lamina-mmo/lamina/internal/engine"
	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

const (
	roomFull = "ROOM_FULL"
	// holdTime is how long a place waits for a member of a party.
	holdTime  = 15 * time.Second
	tendPause = 250 * time.Millisecond
)

// A Peer is a player, as a room reaches it.
type Peer = clusterpb.Peer

// A Member is a player or a spectator in a room.
type Member struct {
	*Peer
	Name      string
	Spectator bool
	Link      Link
	// Away says that its client has fallen silent.
	Away bool
}

// A Room is one match or one map, at its home.
type Room struct {
	ID   string
	Play Play

	actor   *engine.Actor
	lobby   *Lobby
	kind    *kind
	title   string
	hidden  bool
	members []*Member      // in the order of joining
	held    map[int64]hold // by player

	seated    []int64 // the players for whom game code has opened it, in order of id
	watchable bool    // it is seated, and takes spectators
	over      bool    // it has had its result, or must not have one

	version, shown uint32 // of its roster
}

// A hold is a seat, or a place for a member of a party. The latter ends when the one who asked for it leaves.
type hold struct {
	by    *Member // nil for a seat
	until time.Time
}

// Members returns those in the room, in the order of joining. Do not change the slice.
func (r *Room) Members() []*Member { return r.members }

// Member returns the member that a peer is, or nil. An earlier session of a member's is none.
func (r *Room) Member(p *Peer) *Member {
	if m := r.find(p.GetPlayer()); m != nil && m.Epoch <= p.Epoch {
		return m
	}
	return nil
}

func (r *Room) find(player int64) *Member {
	if i := slices.IndexFunc(r.members, func(m *Member) bool { return m.Player == player }); i >= 0 {
		return r.members[i]
	}
	return nil
}

// players returns who has a place to play.
func (r *Room) players() []int64 {
	ids := slices.Collect(maps.Keys(r.held))
	for _, m := range r.members {
		if !m.Spectator {
			ids = append(ids, m.Player)
		}
	}
	return ids
}

func (r *Room) describe() *pb.Room {
	k, players := r.kind, len(r.players())
	return &pb.Room{
		Id: r.ID, Kind: k.Name, Mode: k.Mode, Title: r.title, Capacity: uint32(k.Capacity), Seated: r.Seated(),
		Players: uint32(players), Spectators: uint32(len(r.members) + len(r.held) - players),
	}
}

func (l *Lobby) entered(t *user.Turn, req *clusterpb.GSGS_ROOM_ENTER_REQ) (*clusterpb.GSGS_ROOM_ENTER_ACK, error) {
	defer l.Flush(t)
	r := l.rooms[req.Room]
	var err error
	if r == nil {
		r, err = l.open(t, req.Room, req.Opening, req.Hidden)
	}
	if err == nil {
		err = r.admit(t, req)
	}
	if err != nil {
		return nil, err
	}
	return &clusterpb.GSGS_ROOM_ENTER_ACK{Room: r.describe(), Spectator: req.Spectate}, nil
}

func (l *Lobby) open(t *user.Turn, id string, opening *pb.Room, hidden bool) (*Room, error) {
	k := l.kinds[opening.GetKind()]
	switch {
	case k == nil:
		return nil, errNoRoom
	case l.closed:
		return nil, packets.Errorf(packets.Unavailable, "the server is stopping")
	case l.Count() >= l.cfg.MostRooms:
		return nil, packets.Errorf(packets.Busy, "the server has as many rooms as it may")
	}
	r := &Room{ID: id, lobby: l, kind: k, title: opening.Title, hidden: hidden, held: map[int64]hold{}}
	r.Play = k.Open(t, r)
	r.actor = l.actors.Add(r.ID, r)
	l.rooms[r.ID], k.rooms[r] = r, struct{}{}
	l.cfg.Metrics.rooms.WithLabelValues(k.Name).Inc()
	return r, nil
}

// admit takes a player and holds places for its party, or does neither.
func (r *Room) admit(t *user.Turn, req *clusterpb.GSGS_ROOM_ENTER_REQ) error {
	m := r.find(req.Peer.Player)
	if m != nil && m.Epoch > req.Peer.Epoch {
		// The asking server soon learns from the database whether that was a new login or a resume.
		return packets.Errorf(packets.Unavailable, "this player has gone on under a later session")
	}
	if req.Returning {
		if m == nil && !r.awaits(req.Peer.Player) {
			return errNoRoom
		}
		req.Spectate = m != nil && m.Spectator
	}
	if r.Seated() {
		req.Party = nil
	}
	again := m != nil && m.Spectator == req.Spectate
	if err := r.checkSeat(req, again); err != nil {
		return err
	}
	if err := r.checkSpace(req, again); err != nil {
		return err
	}
	if !again {
		if m != nil {
			r.remove(t, m)
		}
		m = &Member{Spectator: req.Spectate}
		r.members = append(r.members, m)
		r.lobby.cfg.Metrics.members.WithLabelValues(r.kind.Name).Inc()
	}
	m.Peer, m.Name, m.Away, m.Link.HeardAt = req.Peer, req.Name, false, t.Now()
	delete(r.held, m.Player)
	for _, id := range req.Party {
		if other := r.find(id); other == nil || other.Spectator {
			r.held[id] = hold{m, t.Now().Add(holdTime)}
		}
	}
	r.changed()
	r.guard(t, func() { r.Play.Joined(t, m, again, req.Handover) })
	return nil
}

func (r *Room) checkSpace(req *clusterpb.GSGS_ROOM_ENTER_REQ, again bool) error {
	if req.Spectate {
		if !again && int(r.describe().Spectators) >= r.kind.Spectators {
			return packets.Errorf(roomFull, "the room takes %d spectators", r.kind.Spectators)
		}
		return nil
	}
	wanted := slices.Concat(r.players(), req.Party, []int64{req.Peer.Player})
	slices.Sort(wanted)
	if len(slices.Compact(wanted)) > r.kind.Capacity {
		return packets.Errorf(roomFull, "%d of the room's %d places are taken", len(r.players()), r.kind.Capacity)
	}
	return nil
}

func left(t *user.Turn, r *Room, from *Peer, req *clusterpb.GSGS_ROOM_LEAVE_REQ) (*clusterpb.GSGS_ROOM_LEAVE_ACK, error) {
	if r.Member(from) == nil {
		return req.NewAck(), nil
	}
	before := r.players()
	r.remove(t, r.Member(from))
	r.closeIfEmpty(t)
	r.lobby.Flush(t)
	r.reportVacated(t, before)
	return req.NewAck(), nil
}

// Expel puts a member out, and tells it why.
func (r *Room) Expel(t *user.Turn, m *Member, why *packets.Error) {
	user.Notify(t, user.Player(m.Player), &pb.GSCL_ROOM_LEFT_NOT{Room: r.ID, Code: why.Code, Message: why.Message})
	r.remove(t, m)
}

func (r *Room) remove(t *user.Turn, m *Member) {
	if i := slices.Index(r.members, m); i >= 0 {
		r.members = slices.Concat(r.members[:i], r.members[i+1:]) // a copy, as the play may be going through them
		maps.DeleteFunc(r.held, func(_ int64, place hold) bool { return place.by == m })
		r.lobby.cfg.Metrics.members.WithLabelValues(r.kind.Name).Dec()
		r.changed()
		r.guard(t, func() { r.Play.Left(t, m) })
	}
}

func (r *Room) changed() {
	r.version++
	r.lobby.reports.Changed = true
}

func (r *Room) closeIfEmpty(t *user.Turn) {
	if l := r.lobby; len(r.members)+len(r.held) == 0 && l.rooms[r.ID] == r {
		delete(l.rooms, r.ID)
		delete(r.kind.rooms, r)
		r.actor.Close()
		l.roomClosed.Raise()
		l.cfg.Metrics.rooms.WithLabelValues(r.kind.Name).Dec()
		r.changed()
		r.guard(t, func() { r.Play.Closed(t) })
	}
}

// guard makes a panic in a play cost its own room, and no other.
func (r *Room) guard(t *user.Turn, step func()) {
	defer func() {
		if cause := recover(); cause != nil {
			t.Log().Error().Str("room", r.ID).Str("panic", fmt.Sprint(cause)).Bytes("stack", debug.Stack()).Msg("a room's handler panicked")
			r.over = true
			clear(r.held)
			for len(r.members) > 0 {
				r.Expel(t, r.members[0], packets.Errorf(packets.Internal, "the room has failed"))
			}
		}
	}()
	step()
}

// tend keeps up the rooms' rosters, and closes those that are empty.
func (l *Lobby) tend(t *user.Turn) error {
	defer l.Flush(t)
	maps.DeleteFunc(l.finished, func(_ string, at time.Time) bool { return t.Now().Sub(at) > finishedTime })
	for _, r := range l.rooms {
		for id, place := range r.held {
			if t.Now().After(place.until) {
				delete(r.held, id)
				r.changed()
			}
		}
		for _, m := range r.members {
			r.probe(t, m)
		}
		r.showRoster(t)
		r.closeIfEmpty(t)
	}
	return nil
}

func (r *Room) showRoster(t *user.Turn) {
	if r.shown == r.version {
		return
	}
	r.shown = r.version
	roster := &pb.GSCL_ROOM_NOT{Room: r.describe(), Version: r.version}
	for _, m := range r.members {
		roster.Members = append(roster.Members, &pb.RoomMember{Player: m.Player, Name: m.Name, Spectator: m.Spectator, Away: m.Away})
	}
	for _, m := range r.members {
		if !m.Away {
			user.Notify(t, user.Player(m.Player), roster)
		}
	}
}
