package center

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets/pb"
)

const (
	roomsPerPage = 100
	// listingTime is how long a shard's report holds, and claimTime a place in a match that none has shown yet.
	listingTime = 3 * time.Second
	claimTime   = 2 * time.Second
)

// rooms is the directory of the cluster's rooms, as their homes report them. It only
// advises: a room's home counts its places. Nothing is stored.
type rooms struct {
	listings map[string]*listing // by id
	reports  map[string]*clusterpb.GSCS_ROOMS_REQ
}

type listing struct {
	room     *pb.Room
	players  []int64
	claims   map[int64]time.Time // until when, by player
	until    time.Time
	reported bool
}

func registerRooms(r *user.Registry) {
	d := &rooms{listings: map[string]*listing{}, reports: map[string]*clusterpb.GSCS_ROOMS_REQ{}}
	user.Serve(r, d.reported)
	user.Serve(r, d.list)
	user.Serve(r, d.match)
	user.Serve(r, d.vacated)
	r.Every(claimTime/4, d.sweep)
}

func (d *rooms) reported(t *user.Turn, req *clusterpb.GSCS_ROOMS_REQ) (*clusterpb.CSGS_ROOMS_ACK, error) {
	before := d.reports[req.Shard]
	if req.MadeNs < before.GetMadeNs() {
		return req.NewAck(), nil
	}
	d.reports[req.Shard] = req
	until := t.Now().Add(listingTime)
	open := map[string]bool{}
	for _, shown := range req.Rooms {
		l := d.listing(shown.Room)
		l.room, l.players, l.until, l.reported, open[shown.Room.Id] = shown.Room, shown.Players, until, true, true
		for _, player := range shown.Players {
			delete(l.claims, player)
		}
	}
	for _, shown := range before.GetRooms() {
		if !open[shown.Room.Id] {
			delete(d.listings, shown.Room.Id)
		}
	}
	return req.NewAck(), nil
}

// vacated frees places ahead of the next report. A player who leaves before any report has
// shown it would otherwise keep its claim, and the room would seem fuller than it is.
func (d *rooms) vacated(_ *user.Turn, req *clusterpb.GSCS_ROOM_VACATED_REQ) (*clusterpb.CSGS_ROOM_VACATED_ACK, error) {
	l := d.listings[req.Room]
	if l == nil {
		return req.NewAck(), nil
	}
	l.players = slices.DeleteFunc(l.players, func(player int64) bool { return slices.Contains(req.Players, player) })
	for _, player := range req.Players {
		delete(l.claims, player)
	}
	// If no report has shown the room yet, the players who were sent to it will open it again.
	if req.Closed && (l.reported || len(l.claims) == 0) {
		delete(d.listings, req.Room)
	}
	return req.NewAck(), nil
}

func (d *rooms) listing(room *pb.Room) *listing {
	if d.listings[room.Id] == nil {
		d.listings[room.Id] = &listing{room: room, claims: map[int64]time.Time{}}
	}
	return d.listings[room.Id]
}

func (d *rooms) sweep(t *user.Turn) error {
	maps.DeleteFunc(d.listings, func(_ string, l *listing) bool {
		maps.DeleteFunc(l.claims, func(_ int64, until time.Time) bool { return t.Now().After(until) })
		return t.Now().After(l.until)
	})
	maps.DeleteFunc(d.reports, func(_ string, report *clusterpb.GSCS_ROOMS_REQ) bool {
		return !slices.ContainsFunc(report.Rooms, func(shown *clusterpb.GSCS_ROOMS_REQ_Listing) bool { return d.listings[shown.Room.Id] != nil })
	})
	return nil
}

func (d *rooms) list(_ *user.Turn, req *clusterpb.GSCS_ROOM_LIST_REQ) (*clusterpb.CSGS_ROOM_LIST_ACK, error) {
	var found []*pb.Room
	for id, l := range d.listings {
		if l.reported && id > req.After && (req.Kind == "" || l.room.Kind == req.Kind) {
			found = append(found, l.room)
		}
	}
	slices.SortFunc(found, func(a, b *pb.Room) int { return strings.Compare(a.Id, b.Id) })
	return &clusterpb.CSGS_ROOM_LIST_ACK{Rooms: found[:min(len(found), roomsPerPage)], More: len(found) > roomsPerPage}, nil
}

// match picks the fullest room that has space, on a server that does not drain. A new one is listed at once, so that
// players who ask together on different servers meet.
func (d *rooms) match(t *user.Turn, req *clusterpb.GSCS_ROOM_MATCH_REQ) (*clusterpb.CSGS_ROOM_MATCH_ACK, error) {
	var best *listing
	active := map[string]bool{}
	for _, shard := range liveShards(t) {
		active[shard.ID] = shard.State == user.Active
	}
	for id, l := range d.listings {
		if len(req.Players) > 0 {
			delete(l.claims, req.Players[0]) // the asker has given up any place that it was sent to before
		}
		_, home, _ := strings.Cut(id, "@")
		if active[home] && l.room.Kind == req.Opening.GetKind() && (best == nil || l.taken() > best.taken()) && l.fits(req.Players) && !slices.Contains(req.Avoid, id) {
			best = l
		}
	}
	if best == nil {
		best = d.listing(req.Opening)
		best.until = t.Now().Add(claimTime)
	}
	for _, player := range req.Players {
		if !slices.Contains(best.players, player) {
			best.claims[player] = t.Now().Add(claimTime)
		}
	}
	return &clusterpb.CSGS_ROOM_MATCH_ACK{Room: best.room.Id, Fresh: !best.reported}, nil
}

func (l *listing) taken() int { return len(l.players) + len(l.claims) }

func (l *listing) fits(players []int64) bool {
	needed := l.taken()
	for _, player := range players {
		if _, claimed := l.claims[player]; !claimed && !slices.Contains(l.players, player) {
			needed++
		}
	}
	return needed <= int(l.room.Capacity)
}
