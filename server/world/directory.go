package world

import (
	"maps"
	"slices"
	"time"

	"github.com/lamina-mmo/lamina/internal/engine/cluster"
	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/internal/node/reports"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
)

const (
	// claimTime is how long the center holds a place, or lists a new copy, that no report has shown yet.
	claimTime = 3 * time.Second
	// A new copy opens on the asker's shard, which saves messages, unless that has nearLead more than the emptiest.
	nearLead = 8
)

var errNoHome = packets.Errorf(packets.Busy, "no server has room for another instance")

// A directory is the center's list of instances and overflow copies, as their homes report them. It
// stores nothing, and only advises: a copy's home decides who may enter.
type directory struct {
	offers   *reports.Table[*offer]
	listings map[string]map[string]*listing // by the map's name, and then by id
	opened   cluster.Recent[string, string] // the homes that placeFresh has picked, and those of copies that have closed, by the copies' codes
}

// An offer is what one shard can run.
type offer struct {
	names  map[string]bool // of its zones and templates
	copies int             // that live on it, or have been sent to it since its report
	room   int             // for more of those
	at     time.Time       // of the report
}

type listing struct {
	*clusterpb.ZoneCopy
	claims   map[int64]time.Time // when each player was sent there who has not been reported yet
	listedAt time.Time
	seenAt   time.Time
	reported bool
}

func (d *directory) list(t *user.Turn, c *clusterpb.ZoneCopy) *listing {
	name := MapOf(c.Id)
	if d.listings[name] == nil {
		d.listings[name] = map[string]*listing{}
	}
	l := d.listings[name][c.Id]
	if l == nil {
		l = &listing{claims: map[int64]time.Time{}, listedAt: t.Now()}
		d.listings[name][c.Id] = l
	}
	l.ZoneCopy, l.seenAt = c, t.Now()
	return l
}

func (d *directory) reported(t *user.Turn, copies []*clusterpb.ZoneCopy) {
	for _, c := range copies {
		l := d.list(t, c)
		l.reported = true
		for _, player := range c.Players {
			delete(l.claims, player)
		}
	}
}

// expire forgets a copy whose home has gone, or has reported without it. A home that is only slow keeps its copies, so that no party is split.
func (d *directory) expire(t *user.Turn) error {
	for _, listings := range d.listings {
		maps.DeleteFunc(listings, func(id string, l *listing) bool {
			maps.DeleteFunc(l.claims, func(_ int64, at time.Time) bool { return t.Now().Sub(at) > claimTime })
			home := homeOf(id)
			if !builtin.Turn(t).Shard().Cluster.IsShard(home) || id == MapOf(id) {
				return t.Now().Sub(l.seenAt) > claimTime
			}
			o := d.offers.Get(home)
			closed := o != nil && o.at.Sub(l.seenAt) > claimTime
			if closed { // A repeated opening must still go to that home, which remembers that the copy has closed.
				d.opened.Put(codeOf(id), home)
			}
			return closed
		})
	}
	return nil
}

func (d *directory) find(t *user.Turn, req *clusterpb.GSCS_FIND_COPY_REQ) (*clusterpb.CSGS_FIND_COPY_ACK, error) {
	if req.Fresh {
		return d.placeFresh(t, req)
	}
	var found *listing
	together := false
	if req.Capacity == 0 {
		found = d.instanceOf(req)
	} else {
		found, together = d.copyWithRoom(t, req)
		if found == nil && d.count(req.Name) > int(req.MostCopies) {
			return nil, errZoneFull
		}
	}
	if found == nil {
		home := d.pickHome(t, req)
		if home == "" {
			return nil, errNoHome
		}
		opening := &clusterpb.ZoneCopy{Id: copyID(req.Name, req.Code, home)}
		if req.Capacity == 0 {
			opening.Party = req.Party
			if req.Party == 0 {
				opening.Loner = req.Players[0]
			}
		}
		found = d.list(t, opening)
	}
	if req.Capacity != 0 && !slices.Contains(found.Players, req.Players[0]) {
		found.claims[req.Players[0]] = t.Now()
	}
	return &clusterpb.CSGS_FIND_COPY_ACK{Id: found.Id, Fresh: !found.reported && found.Id != req.Name, Together: together}, nil
}

// count counts a zone and its overflow copies. A copy that is moving is listed in both places, and counts once.
func (d *directory) count(name string) (n int) {
	for _, l := range d.listings[name] {
		if d.listings[name][l.Predecessor] == nil {
			n++
		}
	}
	return n
}

// placeFresh picks the home of a copy that is opened by Template.Open or by a move. The copy is not listed until its
// home reports it, because a player who was sent too early to a moving copy's new home would open it empty.
func (d *directory) placeFresh(t *user.Turn, req *clusterpb.GSCS_FIND_COPY_REQ) (*clusterpb.CSGS_FIND_COPY_ACK, error) {
	home := d.earlierHome(t, req)
	if home == "" {
		if home = d.pickHome(t, req); home == "" {
			return nil, errNoHome
		}
	}
	d.opened.Put(req.Code, home)
	return &clusterpb.CSGS_FIND_COPY_ACK{Id: copyID(req.Name, req.Code, home), Fresh: true}, nil
}

// earlierHome returns the shard that has reported a copy with the request's code, or else the one that it remembers for that code.
// It returns "" if there is none, or if that shard is gone or had no room.
func (d *directory) earlierHome(t *user.Turn, req *clusterpb.GSCS_FIND_COPY_REQ) (home string) {
	picked, _ := d.opened.Get(req.Code)
	for _, shard := range builtin.LiveShards(t) {
		switch id := copyID(req.Name, req.Code, shard.ID); {
		case slices.Contains(req.Avoid, id):
		case d.listings[req.Name][id] != nil:
			return shard.ID
		case shard.ID == picked:
			home = picked
		}
	}
	return home
}

// instanceOf returns the oldest instance of the asker's party, or of the asker alone. It forgets those that have closed.
func (d *directory) instanceOf(req *clusterpb.GSCS_FIND_COPY_REQ) (oldest *listing) {
	for _, id := range req.Avoid {
		delete(d.listings[req.Name], id)
	}
	for _, l := range d.listings[req.Name] {
		theirs := req.Party != 0 && l.Party == req.Party || req.Party == 0 && l.Loner == req.Players[0]
		if theirs && (oldest == nil || l.listedAt.Before(oldest.listedAt)) {
			oldest = l
		}
	}
	return oldest
}

// copyWithRoom returns the copy that a member of the asker's party is in. Otherwise it returns the zone itself
// if that has room, or else the fullest copy that has.
func (d *directory) copyWithRoom(t *user.Turn, req *clusterpb.GSCS_FIND_COPY_REQ) (best *listing, together bool) {
	main := d.listings[req.Name][req.Name]
	if main == nil {
		main = d.list(t, &clusterpb.ZoneCopy{Id: req.Name})
	}
	for _, l := range d.listings[req.Name] {
		delete(l.claims, req.Players[0])
	}
	for id, l := range d.listings[req.Name] {
		switch {
		case slices.Contains(req.Avoid, id):
		case slices.ContainsFunc(req.Players[1:], l.holds):
			return l, true
		case l.taken() >= int(req.Capacity) && !l.holds(req.Players[0]) || best == main:
		case best == nil || l == main || l.taken() > best.taken():
			best = l
		}
	}
	return best, false
}

func (l *listing) holds(player int64) bool {
	_, claimed := l.claims[player]
	return claimed || slices.Contains(l.Players, player)
}

func (l *listing) taken() int { return len(l.Players) + len(l.claims) }

// pickHome returns the shard for a new copy, or "" if none has room.
func (d *directory) pickHome(t *user.Turn, req *clusterpb.GSCS_FIND_COPY_REQ) (home string) {
	var best *offer
	load := func(id string, o *offer) int {
		if id == req.Shard {
			return o.copies - nearLead
		}
		return o.copies
	}
	for _, shard := range builtin.LiveShards(t) {
		o := d.offers.Get(shard.ID)
		if o == nil || !o.names[req.Name] || o.room <= 0 || shard.State != user.Active || slices.Contains(req.Avoid, copyID(req.Name, req.Code, shard.ID)) {
			continue
		}
		if best == nil || load(shard.ID, o) < load(home, best) {
			best, home = o, shard.ID
		}
	}
	if best != nil {
		best.copies, best.room = best.copies+1, best.room-1
	}
	return home
}
