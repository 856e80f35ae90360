package lobby

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/lamina-mmo/lamina/internal/engine/cluster"
	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/internal/node/reports"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets/pb"
)

const (
	roomsPerPage = 100
	// listingTime is how long the center believes a shard's report of its rooms.
	listingTime = 3 * time.Second
	// claimTime is how long it holds a place, or lists a new room, that no report has shown yet.
	claimTime = 2 * time.Second
)

// A directory is the center's half of the lobby. It lists the cluster's rooms as their homes report
// them, and stores nothing. It only advises: a room's home counts its places.
type directory struct {
	listings map[string]*listing // by id
	places   placeIndex
	endings  cluster.Recent[int64, *pb.GSCL_ROOM_LEFT_NOT] // of each player's latest match
	reports  *reports.Table[*clusterpb.GSCS_ROOMS_REQ]
}

type listing struct {
	room     *pb.Room
	players  []int64
	claims   map[int64]time.Time       // until when a place is held for each player who was sent to the room
	report   *clusterpb.GSCS_ROOMS_REQ // the latest that has shown the room, or nil
	openedAt time.Time                 // when a quick match listed it
}

// RegisterCenter gives a center the directory.
func RegisterCenter(r *user.Registry) {
	d := &directory{listings: map[string]*listing{}, places: placeIndex{}, reports: reports.NewTable[*clusterpb.GSCS_ROOMS_REQ](r, listingTime)}
	d.reports.OnDrop = func(t *user.Turn, report *clusterpb.GSCS_ROOMS_REQ) {
		d.places.remove(report)
		d.unlist(t, report)
	}
	user.Serve(r, d.find)
	user.Serve(r, d.over)
	user.Serve(r, d.reported)
	user.Serve(r, d.list)
	user.Serve(r, d.match)
	user.Serve(r, d.vacated)
	r.Every(claimTime/4, d.expireClaims)
	r.Every(cluster.RecentAge, func(*user.Turn) error {
		d.endings.Age()
		return nil
	})
}

func (d *directory) reported(t *user.Turn, req *clusterpb.GSCS_ROOMS_REQ) (*clusterpb.CSGS_ROOMS_ACK, error) {
	before := d.reports.Get(req.Stamp.Shard)
	if !d.reports.Put(req.Stamp, req) {
		return req.NewAck(), nil
	}
	d.places.remove(before)
	d.places.add(req)
	for _, shown := range req.Rooms {
		if shown.Hidden {
			continue
		}
		l := d.listing(shown.Room)
		l.room, l.players, l.report = shown.Room, shown.Players, req
		for _, player := range shown.Players {
			delete(l.claims, player)
		}
	}
	d.unlist(t, before)
	return req.NewAck(), nil
}

// unlist removes the rooms that no report has shown since this one.
func (d *directory) unlist(_ *user.Turn, report *clusterpb.GSCS_ROOMS_REQ) {
	for _, shown := range report.GetRooms() {
		if l := d.listings[shown.Room.Id]; l != nil && l.report == report {
			delete(d.listings, shown.Room.Id)
		}
	}
}

// vacated frees places ahead of the next report. A player who leaves before any report has
// shown it would otherwise keep its claim, and the room would seem fuller than it is.
func (d *directory) vacated(_ *user.Turn, req *clusterpb.GSCS_ROOM_VACATED_REQ) (*clusterpb.CSGS_ROOM_VACATED_ACK, error) {
	l := d.listings[req.Room]
	if l == nil {
		return req.NewAck(), nil
	}
	l.players = slices.DeleteFunc(l.players, func(player int64) bool { return slices.Contains(req.Players, player) })
	for _, player := range req.Players {
		delete(l.claims, player)
	}
	// If no report has shown the room yet, the players who were sent to it will open it again.
	if req.Closed && (l.report != nil || len(l.claims) == 0) {
		delete(d.listings, req.Room)
	}
	return req.NewAck(), nil
}

func (d *directory) listing(room *pb.Room) *listing {
	if d.listings[room.Id] == nil {
		d.listings[room.Id] = &listing{room: room, claims: map[int64]time.Time{}}
	}
	return d.listings[room.Id]
}

func (d *directory) expireClaims(t *user.Turn) error {
	maps.DeleteFunc(d.listings, func(_ string, l *listing) bool {
		maps.DeleteFunc(l.claims, func(_ int64, until time.Time) bool { return t.Now().After(until) })
		return l.report == nil && t.Now().Sub(l.openedAt) > claimTime
	})
	return nil
}

func (d *directory) list(_ *user.Turn, req *clusterpb.GSCS_ROOM_LIST_REQ) (*clusterpb.CSGS_ROOM_LIST_ACK, error) {
	var found []*pb.Room
	for id, l := range d.listings {
		if l.report != nil && id > req.After && (req.Kind == "" || l.room.Kind == req.Kind) {
			found = append(found, l.room)
		}
	}
	slices.SortFunc(found, func(a, b *pb.Room) int { return strings.Compare(a.Id, b.Id) })
	return &clusterpb.CSGS_ROOM_LIST_ACK{Rooms: found[:min(len(found), roomsPerPage)], More: len(found) > roomsPerPage}, nil
}

// match picks the fullest room that has space, on a server that does not drain. A new one is listed at once, so that
// players who ask together on different servers meet.
func (d *directory) match(t *user.Turn, req *clusterpb.GSCS_ROOM_MATCH_REQ) (*clusterpb.CSGS_ROOM_MATCH_ACK, error) {
	var best *listing
	active := map[string]bool{}
	for _, shard := range builtin.LiveShards(t) {
		active[shard.ID] = shard.State == user.Active
	}
	for id, l := range d.listings {
		if len(req.Players) > 0 {
			delete(l.claims, req.Players[0]) // the asker has given up any place that it was sent to before
		}
		if active[Home(id)] && l.room.Kind == req.Opening.GetKind() && (best == nil || l.taken() > best.taken()) && l.fits(req.Players) && !slices.Contains(req.Avoid, id) {
			best = l
		}
	}
	if best == nil {
		best = d.listing(req.Opening)
		best.openedAt = t.Now()
	}
	for _, player := range req.Players {
		if !slices.Contains(best.players, player) {
			best.claims[player] = t.Now().Add(claimTime)
		}
	}
	return &clusterpb.CSGS_ROOM_MATCH_ACK{Room: best.room.Id, Fresh: best.report == nil}, nil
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
