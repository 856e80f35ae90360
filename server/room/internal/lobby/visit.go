package lobby

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
	"github.com/lamina-mmo/lamina/server/chat"
	"github.com/lamina-mmo/lamina/server/party"
)

const (
	maxTitle = 48
	// maxTries is how many rooms a quick match tries, as each may have just filled up or closed.
	maxTries    = 5
	luggageName = "room"
)

var (
	errNoRoom    = packets.Errorf(packets.NotFound, "there is no such room")
	errNotInRoom = packets.Errorf("NOT_IN_ROOM", "join a room first")
)

// A visit is the room that one of this shard's players is in, as far as we know.
type visit struct {
	room  string
	epoch int64
}

// Current returns the id of the room that the turn's player is in, or "".
func (l *Lobby) Current(t *user.Turn) string {
	if v := l.visits[t.Player()]; v.epoch == builtin.Turn(t).Login().Epoch {
		return v.room
	}
	return ""
}

// Peer returns the turn's player, as a room reaches it.
func (l *Lobby) Peer(t *user.Turn) *Peer {
	return &Peer{Player: t.Player(), Epoch: builtin.Turn(t).Login().Epoch, Shard: t.Shard()}
}

func (l *Lobby) list(_ *struct{}, t *user.Turn, req *pb.CLGS_ROOM_LIST_REQ) (*pb.GSCL_ROOM_LIST_ACK, error) {
	if _, err := l.kind(req.Kind); err != nil && req.Kind != "" {
		return nil, err
	}
	ack, err := user.Ask(t, builtin.Center(), &clusterpb.GSCS_ROOM_LIST_REQ{Kind: req.Kind, After: req.After})
	return &pb.GSCL_ROOM_LIST_ACK{Rooms: ack.GetRooms(), More: ack.GetMore()}, err
}

func (l *Lobby) create(_ *struct{}, t *user.Turn, req *pb.CLGS_ROOM_CREATE_REQ) (*pb.GSCL_ROOM_CREATE_ACK, error) {
	entry, err := l.opening(t, req.Kind, req.Party)
	if err != nil {
		return nil, err
	}
	if entry.Opening.Title, err = title(t, req.Title); err != nil {
		return nil, err
	}
	entry.Hidden = req.Hidden
	room, err := l.enter(t, entry)
	if err == nil {
		_ = l.report(t) // so that it is listed at once, if there is a center
	}
	return &pb.GSCL_ROOM_CREATE_ACK{Room: room}, err
}

// title puts what strangers will read through the checks of chat.
func title(t *user.Turn, text string) (_ string, err error) {
	if text != "" {
		text, err = chat.Admit(t, text)
	}
	if err == nil && utf8.RuneCountInString(text) > maxTitle {
		err = packets.Errorf(packets.BadRequest, "a title has at most %d characters", maxTitle)
	}
	return text, err
}

func (l *Lobby) join(_ *struct{}, t *user.Turn, req *pb.CLGS_ROOM_JOIN_REQ) (*pb.GSCL_ROOM_JOIN_ACK, error) {
	if req.Spectate && req.Party {
		return nil, packets.Errorf(packets.BadRequest, "a party joins to play, not to watch")
	}
	entry := l.entry(t, req.Party)
	entry.Room, entry.Spectate = strings.TrimSpace(req.Room), req.Spectate
	room, err := l.enter(t, entry)
	return &pb.GSCL_ROOM_JOIN_ACK{Room: room}, err
}

func (l *Lobby) match(_ *struct{}, t *user.Turn, req *pb.CLGS_ROOM_MATCH_REQ) (*pb.GSCL_ROOM_MATCH_ACK, error) {
	entry, err := l.opening(t, req.Kind, req.Party)
	if err != nil {
		return nil, err
	}
	room, err := l.seek(t, entry)
	return &pb.GSCL_ROOM_MATCH_ACK{Room: room}, err
}

// Move takes the turn's player to a room of a kind, as a quick match does. It leaves
// its present room only once the new one has taken it, and its luggage.
func (l *Lobby) Move(t *user.Turn, kind string, luggage []byte) (*pb.Room, error) {
	entry, err := l.opening(t, kind, false)
	if err != nil {
		return nil, err
	}
	entry.Luggage = luggage
	return l.seek(t, entry)
}

// seek enters the room that the center picks. If several rooms in a row refuse, it opens a new one.
func (l *Lobby) seek(t *user.Turn, entry *clusterpb.GSGS_ROOM_ENTER_REQ) (*pb.Room, error) {
	wish := &clusterpb.GSCS_ROOM_MATCH_REQ{Players: append([]int64{t.Player()}, entry.Party...), Opening: entry.Opening}
	for range maxTries {
		found, err := user.Ask(t, builtin.Center(), wish)
		if err != nil {
			return nil, err
		}
		if entry.Room, entry.Opening = found.Room, nil; found.Fresh {
			entry.Opening = wish.Opening
		}
		// A home that has fallen silent may have taken the player, so no other is tried.
		if room, err := l.enter(t, entry); err == nil || packets.CodeOf(err) == packets.OutcomeUnknown {
			return room, err
		}
		if found.Room == wish.Opening.Id {
			break
		}
		wish.Avoid = append(wish.Avoid, found.Room)
	}
	// Use a new id, because other players may have been sent to the room that the center knows, and filled it.
	entry.Room, entry.Opening = l.newID(), wish.Opening
	return l.enter(t, entry)
}

// entry returns a request to enter, for a party's members who are online too.
func (l *Lobby) entry(t *user.Turn, withParty bool) *clusterpb.GSGS_ROOM_ENTER_REQ {
	entry := &clusterpb.GSGS_ROOM_ENTER_REQ{Peer: l.Peer(t), Name: t.Name()}
	if withParty {
		entry.Party = slices.DeleteFunc(party.Members(t), func(id int64) bool {
			_, err := user.Locate(t, user.Player(id))
			return id == t.Player() || err != nil
		})
	}
	return entry
}

// opening is entry for a new room on this shard.
func (l *Lobby) opening(t *user.Turn, kindName string, withParty bool) (*clusterpb.GSGS_ROOM_ENTER_REQ, error) {
	k, err := l.kind(kindName)
	if err != nil {
		return nil, err
	}
	entry := l.entry(t, withParty)
	if len(entry.Party) >= k.Capacity {
		return nil, packets.Errorf(roomFull, "a room of this kind holds %d, and the party has %d online", k.Capacity, len(entry.Party)+1)
	}
	entry.Room = l.newID()
	entry.Opening = &pb.Room{Id: entry.Room, Kind: k.Name, Mode: k.Mode, Capacity: uint32(k.Capacity)}
	return entry, nil
}

func (l *Lobby) enter(t *user.Turn, entry *clusterpb.GSGS_ROOM_ENTER_REQ) (*pb.Room, error) {
	ack, err := AskHome(t, entry.Room, entry)
	if err != nil {
		return nil, err
	}
	before := l.Current(t)
	if l.visits[t.Player()].epoch <= entry.Peer.Epoch {
		l.visits[t.Player()] = visit{entry.Room, entry.Peer.Epoch}
	}
	if before != entry.Room {
		l.quit(t, before)
	}
	for _, id := range entry.Party {
		user.Notify(t, user.Player(id).From(t.Player()), &pb.GSCL_ROOM_INVITE_NOT{Room: ack.Room, From: t.Name()})
	}
	return ack.Room, nil
}

// AskHome is [user.Ask] for a room's home. A room whose home is gone is NOT_FOUND.
func AskHome[Ack packets.Packet](t *user.Turn, room string, req packets.Request[Ack]) (ack Ack, err error) {
	home, plan := Home(room), user.Plan(t)
	if slices.ContainsFunc(plan, func(m user.Member) bool { return !m.Center && m.State != user.Dead && slices.Contains(m.Shards, home) }) {
		return user.Ask(t, user.Server(home), req)
	}
	// If no center is heard either, it may be we who are cut off.
	if home != "" && !slices.ContainsFunc(plan, func(m user.Member) bool { return m.Center && m.State != user.Dead }) {
		return ack, packets.Errorf(packets.Unavailable, "the room's server is out of reach")
	}
	return ack, errNoRoom
}

func (l *Lobby) leave(_ *struct{}, t *user.Turn, req *pb.CLGS_ROOM_LEAVE_REQ) (*pb.GSCL_ROOM_LEAVE_ACK, error) {
	l.quit(t, l.endVisit(t))
	return req.NewAck(), nil
}

func (l *Lobby) endVisit(t *user.Turn) (room string) {
	if room = l.Current(t); room != "" {
		delete(l.visits, t.Player())
	}
	return room
}

// quit tells a room, if there is one, that the turn's player has left. One that
// does not hear of it finds out by the silence.
func (l *Lobby) quit(t *user.Turn, room string) {
	if room != "" {
		_, _ = AskHome(t, room, &clusterpb.GSGS_ROOM_LEAVE_REQ{Room: room, Peer: l.Peer(t)})
	}
}

// moveOut keeps the place of a player whose login goes on elsewhere.
func (l *Lobby) moveOut(_ *struct{}, t *user.Turn) error {
	switch room := l.endVisit(t); {
	case room != "" && builtin.Turn(t).Moving():
		builtin.Turn(t).Pack(luggageName, []byte(room))
	default:
		l.quit(t, room)
	}
	return nil
}

func (l *Lobby) moveIn(_ *struct{}, t *user.Turn, _ bool) error {
	if room, brought := builtin.Turn(t).Unpack(luggageName); brought {
		l.visits[t.Player()] = visit{string(room), builtin.Turn(t).Login().Epoch}
	}
	return nil
}
