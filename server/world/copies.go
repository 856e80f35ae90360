package world

import (
	"cmp"
	"crypto/rand"
	"encoding/base32"
	"encoding/binary"
	"errors"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/lamina-mmo/lamina/internal/engine"
	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/server/party"
)

// This file opens and closes instances and overflow copies. A copy's id is its map's name, a code that cannot be
// guessed, and its home, as in "crypt#k3f9x2ab7q@server-1". Only its home and the servers of its players know of it.

const (
	// rememberTime is how long a shard remembers that a copy has closed, so that a late request cannot open it again.
	rememberTime = time.Minute
	// An empty copy on a server that drains closes after drainingEmptyTime, which lets a player change servers.
	drainingEmptyTime = 3 * time.Second
	// maxTries is how many copies a player tries, as each may have just filled up or closed.
	maxTries = 5
	// A player may cause openingBurst instances to open at once, and then openingsPerSecond.
	openingsPerSecond, openingBurst = 0.2, 10
)

var (
	errClosed      = packets.Errorf(packets.NotFound, "that instance has closed")
	errNoRoom      = packets.Errorf(packets.Busy, "the server has no room for another instance")
	errNotAdmitted = packets.Errorf("FORBIDDEN", "you are not admitted to that instance")
)

func isClosed(err error) bool { return err != nil && err.Error() == errClosed.Error() }

// copies is a shard's part in the instances and overflow copies.
type copies struct {
	byID     map[string]*Zone
	ended    map[string]ending // by id
	living   int               // how many have their home here
	stopping bool              // no more may open
	closings user.Signal
	openings *user.Rate
}

type ending struct {
	at        time.Time
	successor string
}

// copyState is what a zone has only if it is a copy.
type copyState struct {
	closed bool

	// These are set at its home.
	closing      bool
	moving       bool   // an overflow copy is looking for its next home
	predecessor  string // the overflow copy whose place it has taken
	party, loner int64
	admitted     map[int64]bool // false for a player who is expelled
	args         string
	emptySince   time.Time
	closeAt      time.Time // zero unless the game has set it
}

func (w *World) registerCopies(r *user.Registry) {
	w.copies = copies{byID: map[string]*Zone{}, ended: map[string]ending{}, openings: user.NewRate(r, "new instances", openingsPerSecond, openingBurst)}
	user.Serve(r, w.openHere)
	user.Listen(r, func(t *user.Turn, news *clusterpb.GSGS_COPY_CLOSED_NOT) error {
		if news.Successor != "" {
			w.ended[news.Id] = ending{t.Now(), news.Successor}
		}
		if z := w.byID[news.Id]; z != nil {
			z.end(t, news.Successor)
		}
		return nil
	})
}

const codeLength = 10

func newCode() string { return strings.ToLower(rand.Text()[:codeLength]) }

// repeatableCode returns a code that a resent request draws again.
func repeatableCode(t *user.Turn) string {
	return strings.ToLower(base32.StdEncoding.EncodeToString(binary.BigEndian.AppendUint64(nil, t.Rand().Uint64()))[:codeLength])
}

func copyID(name, code, home string) string { return name + "#" + code + "@" + home }

var idParts = regexp.MustCompile(`^(.+)#[a-z2-7]{10}@([^#]+)$`)

// MapOf returns the name of the map that a zone's or a copy's id stands for.
func MapOf(id string) string {
	if parts := idParts.FindStringSubmatch(id); parts != nil {
		return parts[1]
	}
	return id
}

// codeOf returns the code in a copy's id.
func codeOf(id string) string { return id[len(MapOf(id))+1:][:codeLength] }

// homeOf returns the shard that a copy's id names.
func homeOf(id string) string { return id[strings.LastIndexByte(id, '@')+1:] }

func (z *Zone) isCopy() bool { return z != z.main }

// copyOf returns the copy with an id, whether or not it is open. It returns nil if this game has no such map.
func (w *World) copyOf(id string) *Zone {
	a := w.named[MapOf(id)]
	if z := w.byID[id]; z != nil || a == nil || a.layout.Name == id || !engine.ValidKey(id) {
		return z
	}
	return w.newZone(a, &clusterpb.Assignment{Zone: id, Server: homeOf(id), Term: 1})
}

// hasClosed reports whether a copy is known to be gone. If no center is heard, it may be we who are cut off from its home.
func (z *Zone) hasClosed(t *user.Turn) bool {
	_, ended := z.world.ended[z.ID()]
	return z.closed || ended || !z.world.shard.Cluster.IsShard(z.assignment.Server) && hearsLeader(t)
}

func hearsLeader(t *user.Turn) bool {
	return slices.ContainsFunc(user.Plan(t), func(m user.Member) bool { return m.Term != 0 && m.State != user.Dead })
}

// findCopy reserves a place for the turn's player in its party's instance of a template, or in a zone or one of its overflow copies.
func (w *World) findCopy(t *user.Turn, a *area) (z *Zone, err error) {
	others := slices.DeleteFunc(party.Members(t), func(id int64) bool { return id == t.Player() })
	wish := &clusterpb.GSCS_FIND_COPY_REQ{Name: a.layout.Name, Players: append([]int64{t.Player()}, others...), Party: party.ID(t), Shard: t.Shard()}
	opening := &clusterpb.ZoneCopy{Party: wish.Party}
	if a.main != nil {
		wish.Capacity, wish.MostCopies, opening.Party = uint32(a.layout.Capacity), uint32(a.layout.Copies), 0
	} else if wish.Party == 0 {
		opening.Loner, opening.Players = t.Player(), wish.Players
	}
	for range maxTries {
		if a.main != nil && !hearsLeader(t) {
			break
		}
		wish.Code = newCode()
		found, failure := user.Ask(t, builtin.Center().ReadOnly(), wish)
		if err = failure; err != nil {
			break
		}
		z, opening.Id = cmp.Or(w.zone(found.Id), w.copyOf(found.Id)), found.Id
		if found.Fresh && a.main == nil {
			if err := w.openings.Take(t, 1); err != nil {
				return nil, err
			}
		}
		if found.Fresh {
			_, err = user.Ask(t, user.Server(homeOf(found.Id)).ReadOnly(), &clusterpb.GSGS_OPEN_COPY_REQ{Copy: opening})
		}
		noRoom := packets.CodeOf(err) == packets.Busy
		if err == nil {
			err = z.reserve(t, &clusterpb.GSGS_ZONE_RESERVE_REQ{Together: found.Together})
		}
		// A party must not be split over two instances just because the home of the first is busy, or the first is full.
		crowded := a.main != nil && (packets.CodeOf(err) == packets.Busy || packets.CodeOf(err) == errZoneFull.Code)
		if !isClosed(err) && !noRoom && !crowded {
			return z, err
		}
		wish.Avoid = append(wish.Avoid, found.Id)
	}
	if a.main != nil { // With no center or no other copy, the zone itself may still have room.
		return a.main, a.main.reserve(t, &clusterpb.GSGS_ZONE_RESERVE_REQ{})
	}
	return nil, err
}

// openFresh opens a new copy where the center says, unless one with the same code is open. With no center, an instance opens on this shard.
func (w *World) openFresh(t *user.Turn, a *area, code string, opening *clusterpb.GSGS_OPEN_COPY_REQ) (id string, err error) {
	wish := &clusterpb.GSCS_FIND_COPY_REQ{Name: a.layout.Name, Fresh: true, Code: code, Shard: t.Shard()}
	id = copyID(wish.Name, wish.Code, t.Shard())
	for range maxTries {
		if hearsLeader(t) || opening.Predecessor != "" {
			found, err := user.Ask(t, builtin.Center().ReadOnly(), wish)
			if err != nil {
				return "", err
			}
			id = found.Id
		}
		opening.Copy.Id = id
		// Only a home that is known not to have opened the copy may be passed over.
		if _, err = user.Ask(t, user.Server(homeOf(id)).ReadOnly(), opening); err == nil || err.Error() != errNoRoom.Error() {
			break
		}
		wish.Avoid = append(wish.Avoid, id)
	}
	return id, err
}

// openHere opens a copy whose home this shard is, and answers once it has started.
func (w *World) openHere(t *user.Turn, req *clusterpb.GSGS_OPEN_COPY_REQ) (*clusterpb.GSGS_OPEN_COPY_ACK, error) {
	z := w.copyOf(req.Copy.GetId())
	switch {
	case z == nil || z.hasClosed(t):
		return nil, errClosed
	case z.scene != nil:
	case w.stopping || w.living >= w.cfg.InstancesPerShard:
		return nil, errNoRoom
	default:
		z.party, z.loner, z.args, z.emptySince, z.admitted = req.Copy.Party, req.Copy.Loner, req.Args, t.Now(), map[int64]bool{}
		for _, player := range req.Copy.Players {
			z.admitted[player] = true
		}
		w.living++
		z.run(t, homeOf(req.Predecessor), req.Predecessor)
		if z.predecessor = req.Predecessor; z.predecessor != "" { // Its players keep their places while they are on the way.
			for _, player := range req.Copy.Players {
				z.reservations[player] = t.Now().Add(handoverTime + reservationTime)
			}
		}
	}
	for !z.changed.Wait(builtin.Turn(t), claimWait, func() bool { return z.started || z.actor == nil }) {
		t.Log().Warn().Str("instance", z.ID()).Msg("an instance is slow to start")
	}
	if !z.started {
		z.abandon(t)
		return nil, cmp.Or(z.startErr, errors.New("the instance did not start"))
	}
	return req.NewAck(), nil
}

// abandon ends a copy that has failed to start. It was never in play, so a repeated opening may try it again at once.
func (z *Zone) abandon(t *user.Turn) {
	if !z.closed {
		z.end(t, "")
		delete(z.world.ended, z.ID())
		delete(z.world.byID, z.ID())
	}
}

// listing describes the zone to the center.
func (z *Zone) listing() *clusterpb.ZoneCopy {
	listed := &clusterpb.ZoneCopy{Id: z.ID(), Predecessor: z.predecessor}
	if z.closeAt.IsZero() {
		listed.Party, listed.Loner = z.party, z.loner
	}
	if z.template == nil {
		listed.Players = z.expected()
		for avatar := range z.All(z.world.Avatars()) {
			listed.Players = append(listed.Players, avatar.Owner())
		}
	}
	return listed
}

// tendCopy closes a copy when its time has come, and notices that one elsewhere has gone.
func (z *Zone) tendCopy(t *user.Turn) {
	switch {
	case !z.isCopy() || z.closed || z.closing || z.moving:
		return
	case z.actor == nil:
		if z.hasClosed(t) {
			z.end(t, "")
		}
		return
	case !z.started:
		return
	case z.leaving() && t.Now().After(z.leaveBy): // Its successor has asked for it after the move was given up.
		z.close("", "")
		return
	}
	for player, admitted := range z.admitted {
		if !admitted && z.Entity(uint64(player)) != nil {
			user.Notify(t, user.Player(player), &clusterpb.GSGS_TRAVEL_NOT{From: z.ID()})
		}
	}
	if z.scene.Avatars()+len(z.reservations) > 0 {
		z.emptySince = t.Now()
	}
	emptyTime, draining := defaultEmptyTime, !z.world.drainingSince.IsZero()
	if z.template != nil {
		emptyTime = z.template.declared.EmptyTime
	}
	switch empty := t.Now().Sub(z.emptySince); {
	case !z.closeAt.IsZero() && !t.Now().Before(z.closeAt):
		z.close(ClosedByGame, "")
	case empty >= emptyTime, draining && z.template != nil && empty >= drainingEmptyTime:
		z.close(ClosedEmpty, "")
	case draining && z.template == nil && t.Now().Sub(z.failedAt) >= restartPause:
		z.moving = true
		z.world.shard.Spawn("lamina.instance: move", builtin.Func(z.move))
	}
}

// move hands an overflow copy over to a new one on another server, to which its players then go.
func (z *Zone) move(t *user.Turn) error {
	opening := &clusterpb.GSGS_OPEN_COPY_REQ{Copy: &clusterpb.ZoneCopy{Players: z.listing().Players}, Predecessor: z.ID()}
	successor, err := z.world.openFresh(t, z.area, newCode(), opening)
	z.moving, z.failedAt = false, t.Now()
	if err == nil || z.leaving() { // Once the entities may be elsewhere, this copy must not go on.
		z.close("", successor)
	}
	return nil
}

// close runs the copy's last turn, after the one that is under way.
func (z *Zone) close(why CloseReason, successor string) {
	if z.closing || z.actor == nil {
		return
	}
	z.closing = true
	z.world.closings.Raise()
	z.actor.DoFirst("close", builtin.Func(func(t *user.Turn) (err error) {
		defer func() {
			for !z.changed.Wait(builtin.Turn(t), claimWait, func() bool { return z.turns == 0 }) {
				t.Log().Warn().Msg("an instance cannot close until its turns have ended")
			}
			z.end(t, successor)
		}()
		z.changed.Wait(builtin.Turn(t), claimWait, func() bool { return !z.ticking })
		if z.template != nil && z.started && z.template.declared.OnClose != nil {
			return z.template.declared.OnClose(z, t, why)
		}
		return nil
	}))
}

// end notes that a copy is gone, here or at its home. Its avatars on this shard are then sent away.
func (z *Zone) end(t *user.Turn, successor string) {
	if z.closed {
		return
	}
	w := z.world
	z.closed, z.handover = true, nil
	// A home that has only fallen silent may be heard again, and its players may then go back in.
	if home := z.assignment.Server; w.shard.Cluster.IsShard(home) {
		w.ended[z.ID()] = ending{t.Now(), cmp.Or(successor, w.ended[z.ID()].successor)}
	}
	if z.admitted == nil {
		return
	}
	w.living--
	news := &clusterpb.GSGS_COPY_CLOSED_NOT{Id: z.ID(), Successor: successor}
	if successor == "" {
		for server := range z.links {
			user.Post(t, server, news)
		}
	} else { // One of its players may be on the way to any shard, which must then know where the copy has gone.
		for _, shard := range builtin.LiveShards(t) {
			user.Post(t, shard.ID, news)
		}
	}
	if z.actor != nil {
		z.resign()
	}
}

// instances lets a drain wait for the instances that live on a shard.
type instances struct{ *World }

func (all instances) each(yield func(*Zone) bool) {
	for _, z := range all.opened {
		if z.template != nil && z.actor != nil && !z.closing && !yield(z) {
			return
		}
	}
}

func (all instances) Count() (n int) {
	for range all.each {
		n++
	}
	return n
}

func (all instances) AwaitNone(t *user.Turn, timeout time.Duration) {
	all.closings.Wait(t, timeout, func() bool { return all.Count() == 0 })
}

func (all instances) EndAll(t *user.Turn, stopping bool) {
	all.stopping = all.stopping || stopping
	for z := range all.each {
		t.Log().Warn().Str("instance", z.ID()).Int("avatars", z.scene.Avatars()).Msg("an instance was cut short, as its server drains")
		all.metrics.cutShort.Inc()
		z.close(ClosedCutShort, "")
	}
}
