package lobby

import (
	"cmp"
	"fmt"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

const (
	defaultSeatTime = 30 * time.Second
	minSeatTime     = time.Second
	maxSeatTime     = 10 * time.Minute
	// finishedTime is how long a shard remembers a match that has ended, so that a repeated opening does not play it again.
	finishedTime = 10 * time.Minute
	// maxHomes is how many shards are asked to open a room, as each may be full or may have just died.
	maxHomes = 3
)

// errNoSeat has the code ROOM_FULL, because that is one on which every client stops asking for its place again.
var errNoSeat = packets.Errorf(roomFull, "this room has no seat for you")

// An Opening describes a room that game code opens. Package room explains its fields.
type Opening struct {
	Kind, Title string
	Players     []int64
	SeatTime    time.Duration
	Watchable   bool
}

// Open has an active shard open a room, and then tells the players of their seats. A shard that opens
// the room but whose answer is lost does no harm: nobody hears of that room, and it closes when its seats run out.
func (l *Lobby) Open(t *user.Turn, o Opening) (id string, err error) {
	req, err := l.checkOpening(o)
	if err != nil {
		return "", err
	}
	// The turn's random numbers repeat when a client resends its request, which then finds the same room again.
	code := fmt.Sprintf("%016x", t.Rand().Uint64())
	homes := slices.DeleteFunc(builtin.LiveShards(t), func(shard user.Member) bool { return shard.State != user.Active })
	t.Rand().Shuffle(len(homes), func(i, j int) { homes[i], homes[j] = homes[j], homes[i] })
	err = packets.Errorf(packets.Unavailable, "no server is active")
	for _, home := range homes[:min(len(homes), maxHomes)] {
		attempt := &clusterpb.GSGS_ROOM_OPEN_REQ{
			Room: code + "@" + home.ID, Kind: req.Kind, Title: req.Title, Players: req.Players, HeldMs: req.HeldMs, Watchable: req.Watchable,
		}
		var ack *clusterpb.GSGS_ROOM_OPEN_ACK
		ack, err = user.Ask(t, user.Server(home.ID).ReadOnly(), attempt)
		if err != nil {
			continue
		}
		if ack.Room == nil { // It has been played already.
			return attempt.Room, nil
		}
		for _, player := range req.Players {
			user.Notify(t, user.Player(player), &pb.GSCL_ROOM_SEAT_NOT{Room: ack.Room, HeldMs: req.HeldMs})
		}
		return attempt.Room, nil
	}
	return "", err
}

// checkOpening returns the request for a valid opening, without the room's id.
func (l *Lobby) checkOpening(o Opening) (*clusterpb.GSGS_ROOM_OPEN_REQ, error) {
	k, err := l.kind(o.Kind)
	if err != nil {
		return nil, err
	}
	players, seatTime := slices.Compact(slices.Sorted(slices.Values(o.Players))), cmp.Or(o.SeatTime, defaultSeatTime)
	switch {
	case len(players) == 0 || players[0] <= 0 || len(players) != len(o.Players):
		return nil, packets.Errorf(packets.BadRequest, "a room is opened for at least one player, and for each by its id, once")
	case len(players) > k.Capacity:
		return nil, packets.Errorf(roomFull, "a room of this kind holds %d players, not %d", k.Capacity, len(players))
	case seatTime < minSeatTime || seatTime > maxSeatTime:
		return nil, packets.Errorf(packets.BadRequest, "a seat is held for %v to %v, not %v", minSeatTime, maxSeatTime, seatTime)
	case utf8.RuneCountInString(o.Title) > maxTitle || !utf8.ValidString(o.Title):
		return nil, packets.Errorf(packets.BadRequest, "a title is valid UTF-8 of at most %d characters", maxTitle)
	}
	return &clusterpb.GSGS_ROOM_OPEN_REQ{Kind: k.Name, Title: o.Title, Players: players, HeldMs: uint32(seatTime.Milliseconds()), Watchable: o.Watchable}, nil
}

func (l *Lobby) openSeated(t *user.Turn, req *clusterpb.GSGS_ROOM_OPEN_REQ) (*clusterpb.GSGS_ROOM_OPEN_ACK, error) {
	if _, played := l.finished[req.Room]; played {
		return req.NewAck(), nil
	}
	if r := l.rooms[req.Room]; r != nil {
		if !slices.Equal(r.seated, req.Players) {
			return nil, packets.Errorf(packets.Unavailable, "another room has this id")
		}
		return &clusterpb.GSGS_ROOM_OPEN_ACK{Room: r.describe()}, nil
	}
	if _, err := l.kind(req.Kind); err != nil {
		return nil, err
	}
	r, err := l.open(t, req.Room, &pb.Room{Kind: req.Kind, Title: req.Title}, true)
	if err != nil {
		return nil, err
	}
	r.seated, r.watchable = slices.Clone(req.Players), req.Watchable
	for _, player := range r.seated {
		r.held[player] = hold{until: t.Now().Add(time.Duration(req.HeldMs) * time.Millisecond)}
	}
	r.changed()
	return &clusterpb.GSGS_ROOM_OPEN_ACK{Room: r.describe()}, nil
}

// Seated reports whether game code has opened the room for certain players.
func (r *Room) Seated() bool { return len(r.seated) > 0 }

// Awaited returns the players whose seats are held, and who have not entered yet.
func (r *Room) Awaited() (players []int64) {
	for _, player := range r.seated {
		if r.awaits(player) {
			players = append(players, player)
		}
	}
	return players
}

func (r *Room) awaits(player int64) bool {
	_, held := r.held[player]
	return held && r.Seated()
}

// checkSeat keeps strangers out of a seated room. again says that the player is a member in the role that it asks for.
func (r *Room) checkSeat(req *clusterpb.GSGS_ROOM_ENTER_REQ, again bool) error {
	if !r.Seated() || again || req.Spectate && r.watchable || !req.Spectate && r.awaits(req.Peer.Player) {
		return nil
	}
	return errNoSeat
}
