package hosted

import (
	"crypto/tls"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lamina-mmo/lamina/client"
	"github.com/lamina-mmo/lamina/internal/replica/mapactor"
	"github.com/lamina-mmo/lamina/internal/replica/ticket"
	"github.com/lamina-mmo/lamina/packets/pb"
)

const (
	beatPause       = 500 * time.Millisecond
	checkpointPause = 2 * time.Second
	// leaseTime is how long a map runs without word from the server.
	leaseTime = 6 * time.Second
	// maxSteps is how many packets may wait for a map's goroutine. Any more are dropped, as if the network had lost them.
	maxSteps = 1024
)

// A term is this client's run of one map.
type term struct {
	host   *Host
	room   string
	number uint32
	key    []byte
	skew   time.Duration // the server's clock less ours
	steps  chan func()
	handOn chan struct{}
	claims atomic.Int32 // that have no answer yet

	mu      sync.Mutex
	tickets map[int64]admission // the latest of each guest; nil once the term has ended

	// Only its goroutine touches these.
	driver                     *mapactor.Actor
	routes                     map[int64]*directConn // by guest; nil where the server relays
	beatAt, savedAt, renewedAt time.Time
	over                       bool
}

type admission struct {
	*pb.CLCL_HOSTED_TICKET_NOT
	direct *directConn
}

func newTerm(h *Host, ack *pb.GSCL_HOST_TAKE_ACK) *term {
	now := time.Now()
	return &term{
		host: h, room: ack.Roster.GetRoom(), number: ack.Roster.GetTerm(), key: ack.Key, skew: time.UnixMilli(ack.NowMs).Sub(now),
		steps: make(chan func(), maxSteps), handOn: make(chan struct{}),
		tickets: map[int64]admission{}, routes: map[int64]*directConn{}, savedAt: now, renewedAt: now,
	}
}

func (t *term) run(ack *pb.GSCL_HOST_TAKE_ACK) (err error) {
	defer func() {
		// The map is not this player's own, so its failure must not end the client.
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the logic of %s panicked: %v", t.room, cause)
		}
		if err != nil {
			_ = t.host.client.Send(&pb.CLGS_HOST_BEAT_NOT{Room: t.room, Term: t.number, Last: true}) // if this is lost, the server notices the silence
		}
		t.closeDirect()
	}()
	kind := t.host.atlas.Kind(ack.Kind)
	from, err := kind.Parse(ack.Checkpoint)
	if err == nil {
		t.driver, err = kind.Run(from, ack.Roster, rand.Uint64())
	}
	if err != nil {
		return fmt.Errorf("starting %s: %w", t.room, err)
	}
	ticks := time.Tick(mapactor.TickTime)
	for !t.over && time.Since(t.renewedAt) < leaseTime {
		select {
		case step := <-t.steps:
			step()
		case <-ticks:
			t.tick()
		case <-t.handOn:
			// A claim counts only within its term.
			for end := time.Now().Add(beatPause); t.claims.Load() > 0 && time.Now().Before(end); {
				<-ticks
			}
			t.beat(true, true)
			return nil
		case <-t.host.life.Done():
			return nil
		}
	}
	return nil
}

func (t *term) tick() {
	c := t.host.client
	parcels, claims := t.driver.Tick(time.Now())
	// What is relayed goes as one packet, so that a full map stays within the server's rate limit.
	relayed := &pb.CLCL_HOSTED_DOWN_NOT{Room: t.room, Term: t.number}
	for _, parcel := range parcels {
		if d := t.routes[parcel.Player]; d != nil {
			d.send(&pb.CLCL_HOSTED_DOWN_NOT{Parcels: []*pb.CLCL_HOSTED_DOWN_NOT_Parcel{parcel}})
		} else {
			relayed.Parcels = append(relayed.Parcels, parcel)
		}
	}
	if len(relayed.Parcels) > 0 {
		_ = c.SendUnreliable(relayed) // a failure counts as a lost packet
	}
	for _, claim := range claims {
		claim.Room = t.room
		t.claims.Add(1)
		client.Go(c, claim, func(_ *pb.GSCL_HOST_CLAIM_ACK, err error) {
			t.claims.Add(-1)
			t.host.report(err)
		})
	}
	if time.Since(t.beatAt) >= beatPause-mapactor.TickTime/2 {
		t.beat(time.Since(t.savedAt) >= checkpointPause-mapactor.TickTime, false)
	}
}

func (t *term) beat(saves, last bool) {
	beat := &pb.CLGS_HOST_BEAT_NOT{Room: t.room, Term: t.number, Roster: t.driver.Roster(), Saves: saves, Last: last}
	t.beatAt = time.Now()
	if saves {
		beat.Checkpoint = t.driver.Checkpoint().Bytes()
	}
	if t.host.client.Send(beat) == nil && saves {
		t.savedAt = t.beatAt
	}
}

func (t *term) renew(lease *pb.GSCL_HOST_LEASE_NOT) {
	t.over, t.renewedAt = t.over || lease.Over, time.Now()
}

func (t *term) seat(roster *pb.GSCL_HOST_ROSTER_NOT) {
	parks := slices.ContainsFunc(roster.Guests, func(g *pb.GSCL_HOST_ROSTER_NOT_Guest) bool { return g.Parked && g.ParkedAt > t.driver.Roster() })
	t.driver.Seat(roster)
	t.beat(parks, false)
	t.mu.Lock()
	defer t.mu.Unlock()
	for player, a := range t.tickets {
		if a.View > roster.Version || slices.ContainsFunc(roster.Guests, func(g *pb.GSCL_HOST_ROSTER_NOT_Guest) bool { return g.Player == player }) {
			continue
		}
		// The ticket is remembered for as long as it could be shown again.
		a.direct.close()
		if t.now().UnixMilli() > a.ExpiresMs {
			delete(t.tickets, player)
		}
	}
	maps.DeleteFunc(t.routes, func(player int64, _ *directConn) bool { return t.tickets[player].direct == nil })
}

// hear takes a guest's packet, from a direct connection or else from the server. A view's snapshots take the route on which its start was asked for.
func (t *term) hear(up *pb.CLCL_HOSTED_UP_NOT, from *directConn) {
	if t.driver.Hear(time.Now(), up) {
		t.routes[up.Player] = from
	}
}

func (t *term) now() time.Time { return time.Now().Add(t.skew) }

// admit makes conn a guest's direct connection if its ticket is good and unused, and otherwise returns nil.
func (t *term) admit(shown *pb.CLCL_HOSTED_TICKET_NOT, conn *tls.Conn) *directConn {
	t.mu.Lock()
	defer t.mu.Unlock()
	before := t.tickets[shown.Player]
	if t.tickets == nil || !ticket.Valid(shown, t.key, t.now()) || shown.View <= before.GetView() {
		return nil
	}
	before.direct.close()
	d := newDirectConn(conn, &pb.CLCL_HOSTED_DOWN_NOT{})
	t.tickets[shown.Player] = admission{shown, d}
	return d
}

func (t *term) closeDirect() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, a := range t.tickets {
		a.direct.close()
	}
	t.tickets = nil
}
