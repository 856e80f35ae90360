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
	maxTries = 5
)

var (
	errNoRoom    = packets.Errorf(packets.NotFound, "there is no such room")
	errNotInRoom = packets.Errorf("NOT_IN_ROOM", "join a room first")
)

// A visit names the room that a player is in, as far as its server knows. It follows the player to another server.
type visit struct{ Room string }

// Current returns the id of the room that the turn's player is in, or "".
func (l *Lobby) Current(t *user.Turn) string { return l.visits.Of(t).Room }

// Peer returns the turn's player, as a room reaches it.
func (l *Lobby) Peer(t *user.Turn) *Peer {
	return &Peer{Player: t.Player(), Epoch: builtin.Turn(t).Login().Epoch, Shard: t.Shard()}
}

func (l *Lobby) list(t *user.Turn, req *pb.CLGS_ROOM_LIST_REQ) (*pb.GSCL_ROOM_LIST_ACK, error) {
	if _, err := l.kind(req.Kind); err != nil && req.Kind != "" {
		return nil, err
	}
	ack, err := user.Ask(t, builtin.Center(), &clusterpb.GSCS_ROOM_LIST_REQ{Kind: req.Kind, After: req.After})
	return &pb.GSCL_ROOM_LIST_ACK{Rooms: ack.GetRooms(), More: ack.GetMore()}, err
}

func (l *Lobby) create(t *user.Turn, req *pb.CLGS_ROOM_CREATE_REQ) (*pb.GSCL_ROOM_CREATE_ACK, error) {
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

func (l *Lobby) join(t *user.Turn, req *pb.CLGS_ROOM_JOIN_REQ) (*pb.GSCL_ROOM_JOIN_ACK, error) {
	if req.Spectate && req.Party {
		return nil, packets.Errorf(packets.BadRequest, "a party joins to play, not to watch")
	}
	entry := l.entry(t, req.Party)
	entry.Room, entry.Spectate = strings.TrimSpace(req.Room), req.Spectate
	room, err := l.enter(t, entry)
	return &pb.GSCL_ROOM_JOIN_ACK{Room: room}, err
}

func (l *Lobby) match(t *user.Turn, req *pb.CLGS_ROOM_MATCH_REQ) (*pb.GSCL_ROOM_MATCH_ACK, error) {
	room, err := l.Match(t, req.Kind, req.Party, nil)
	return &pb.GSCL_ROOM_MATCH_ACK{Room: room}, err
}

// Match takes the turn's player to the room of a kind that the center picks. If several rooms in a row refuse, it
// opens a new one. The player leaves its present room only once the new one has taken it, and the state that it hands over.
func (l *Lobby) Match(t *user.Turn, kind string, withParty bool, handover []byte) (*pb.Room, error) {
	entry, err := l.opening(t, kind, withParty)
	if err != nil {
		return nil, err
	}
	entry.Handover = handover
	wish := &clusterpb.GSCS_ROOM_MATCH_REQ{Players: append([]int64{t.Player()}, entry.Party...), Opening: entry.Opening}
	for range maxTries {
		found, err := user.Ask(t, builtin.Center(), wish)
		if err != nil {
			return nil, err
		}
		entry.Room, entry.Opening = found.Room, nil
		if found.Fresh {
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
	ack, err := l.enterAs(t, entry)
	return ack.GetRoom(), err
}

// enterAs is enter with the home's whole answer, which says in what role the player has entered.
func (l *Lobby) enterAs(t *user.Turn, entry *clusterpb.GSGS_ROOM_ENTER_REQ) (*clusterpb.GSGS_ROOM_ENTER_ACK, error) {
	if err := l.checkHome(t, entry.Room); err != nil {
		return nil, err
	}
	ack, err := user.Ask(t, user.Server(Home(entry.Room)), entry)
	if err != nil {
		return nil, err
	}
	before := l.Current(t)
	l.visits.Of(t).Room = entry.Room
	if before != entry.Room {
		l.quit(t, before)
	}
	if ack.Room.GetSeated() {
		return ack, nil // A seated room holds no places for a party.
	}
	for _, id := range entry.Party {
		user.Notify(t, user.Player(id).From(t.Player()), &pb.GSCL_ROOM_INVITE_NOT{Room: ack.Room, From: t.Name()})
	}
	return ack, nil
}

func (l *Lobby) leave(t *user.Turn, req *pb.CLGS_ROOM_LEAVE_REQ) (*pb.GSCL_ROOM_LEAVE_ACK, error) {
	room := l.Current(t)
	l.visits.Of(t).Room = ""
	l.quit(t, room)
	return req.NewAck(), nil
}

// quit tells a room, if there is one, that the turn's player has left. A room that
// does not hear of it finds out by the silence.
func (l *Lobby) quit(t *user.Turn, room string) {
	_, _ = Ask(l, t, room, &clusterpb.GSGS_ROOM_LEAVE_REQ{})
}

// moveOut keeps the place of a player whose client may be about to come back on another server.
func (l *Lobby) moveOut(_ *struct{}, t *user.Turn) (err error) {
	if why := t.Leaving(); why != user.LeftByMove && why != user.LeftByNewLogin && why != user.LeftByShutdown {
		_, err = l.leave(t, nil)
	}
	return err
}
