// Package lobby is what all rooms have in common: finding and entering them, their
// rosters, and carrying packets between a room and its members on any server.
//
// A room lives on one shard, its home, which its id names. What happens in it is up to
// its [Play]. All of it runs in the user layer's turns.
package lobby

import (
	"crypto/rand"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/lamina-mmo/lamina/internal/engine"
	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/internal/node/reports"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

// A Kind is a sort of room that a game declares.
type Kind struct {
	Name                 string
	Mode                 pb.RoomMode
	Capacity, Spectators int
	// Tick is the time between calls of [Play.Tick].
	Tick time.Duration
	// Open returns the play of a new room. It may not wait.
	Open func(*user.Turn, *Room) Play
}

// A Play is what goes on in one room. None of its methods may wait.
type Play interface {
	// Joined follows an entry. again says that m was a member already, perhaps on another server.
	// handover is what [Lobby.Match] was given.
	Joined(t *user.Turn, m *Member, again bool, handover []byte)
	// Left follows a member's removal.
	Left(t *user.Turn, m *Member)
	Tick(t *user.Turn)
	// Closed follows the last Left.
	Closed(t *user.Turn)
}

// Config holds the feature's settings.
type Config struct {
	MostRooms int           // on one shard
	AwayTime  time.Duration // for which a silent member keeps its place
	Metrics   *Metrics
}

// A Lobby is the feature on one shard: the rooms that live there, and its players' part in any room.
type Lobby struct {
	Shard *engine.Shard
	// OnEnd, if set, hears the result of each room that ends on this shard.
	OnEnd func(*user.Turn, Result) error

	cfg      Config
	actors   *engine.ActorKind
	hooks    *user.Feature[struct{}]
	visits   *user.SessionState[visit]
	kinds    map[string]*kind
	rooms    map[string]*Room
	finished map[string]time.Time // when each seated room has had its result

	outbox     map[string]*outgoing // by shard
	reports    reports.Sender
	roomClosed user.Signal
	ending     int  // rooms that have closed, and whose OnEnd has not returned
	closed     bool // the server is about to stop, so no room opens
}

type kind struct {
	Kind
	rooms map[*Room]struct{}
}

// Register adds the feature.
func Register(shard *engine.Shard, cfg Config) *Lobby {
	r := builtin.Registry(shard)
	l := &Lobby{
		Shard: shard, cfg: cfg, hooks: user.NewFeature[struct{}](r, nil), visits: user.NewSessionState[visit](r, "lamina.room"),
		kinds: map[string]*kind{}, rooms: map[string]*Room{}, finished: map[string]time.Time{}, outbox: map[string]*outgoing{},
	}
	// A room is an actor whose id names its home, and which stores nothing.
	l.actors = &engine.ActorKind{Name: "lamina.room", Place: Home, Missing: errNoRoom}
	shard.Registry().AddActorKind(l.actors)
	l.hooks.OnLeave(l.moveOut)
	user.HandleFunc(r, l.list)
	user.HandleFunc(r, l.create)
	user.HandleFunc(r, l.join)
	user.HandleFunc(r, l.match)
	user.HandleFunc(r, l.leave)
	user.Serve(r, l.entered) // the room may not exist yet
	user.HandleFunc(r, l.goBack)
	user.Serve(r, l.openSeated)
	user.Serve(r, l.endAsked)
	user.ReceiveNow(l.hooks, l.ended)
	shard.DelayStop(func() bool { return l.ending > 0 })
	Serve(l, true, left)
	Serve(l, false, said)
	user.Listen(r, l.streamed)
	Route(l, nil, echoed)
	r.Every(tendPause, l.tend)
	r.Every(tendPause, l.report)
	return l
}

// Declare adds a kind of room, before the shard starts. A mistake panics.
func (l *Lobby) Declare(declared Kind) {
	switch {
	case declared.Name == "" || len(declared.Name) > maxKindBytes || l.kinds[declared.Name] != nil:
		panic(fmt.Sprintf("room: a kind needs a name of its own, of at most %d bytes, not %q", maxKindBytes, declared.Name))
	case declared.Capacity < 1 || declared.Spectators < 0 || declared.Capacity+declared.Spectators > maxMembers:
		panic(fmt.Sprintf("room: %s must hold at least one player, and at most %d with its spectators", declared.Name, maxMembers))
	}
	k := &kind{declared, map[*Room]struct{}{}}
	l.kinds[k.Name] = k
	l.cfg.Metrics.rooms.WithLabelValues(k.Name).Add(0) // so that a query finds 0, and not nothing
	l.cfg.Metrics.members.WithLabelValues(k.Name).Add(0)
	l.cfg.Metrics.cutShort.WithLabelValues(k.Name).Add(0)
	builtin.Registry(l.Shard).Every(k.Tick, func(t *user.Turn) error {
		defer l.Flush(t)
		for r := range k.rooms {
			if len(r.members) > 0 { // A seated room stands still until somebody has entered.
				r.guard(t, func() { r.Play.Tick(t) })
			}
		}
		return nil
	})
}

const (
	maxKindBytes = 32
	maxMembers   = 1000
)

func (l *Lobby) kind(name string) (*kind, error) {
	if k := l.kinds[name]; k != nil {
		return k, nil
	}
	known := strings.Join(slices.Sorted(maps.Keys(l.kinds)), ", ")
	return nil, packets.Errorf(packets.NotFound, "there is no kind of room named %.40q; the game has %s", name, known)
}

// An id is a code that cannot be guessed, and the room's home: "k3f9x2ab7q@server-1".
func (l *Lobby) newID() string { return strings.ToLower(rand.Text()[:10]) + "@" + l.Shard.ID() }

// Home returns the shard that a room lives on.
func Home(room string) string {
	_, shard, _ := strings.Cut(room, "@")
	return shard
}
