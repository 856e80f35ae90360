package engine

import (
	"container/list"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/lamina-mmo/lamina/internal/engine/cluster"
	"github.com/lamina-mmo/lamina/packets"
)

// maxKeyBytes bounds an actor's key, and the name of a kind.
const maxKeyBytes = 200

var errBadKey = packets.Errorf(packets.BadRequest, "an actor's key is 1 to %d bytes of text", maxKeyBytes)

// An ActorKind is a sort of actor, with its types erased.
//
// A game's actors are claimed: any shard loads one when a message for it arrives, provided that the
// database gives it the claim. The framework's zones and rooms are placed: their feature decides where
// each lives, and adds it there.
type ActorKind struct {
	Name string

	// These are for a claimed kind.
	Load      func(t *Turn, key string) (state any, err error)
	OnUnload  func(state any, t *Turn) error
	OnInspect func(state any) any
	IdleTime  time.Duration // if not 0, it takes the place of Config.ActorIdleTime

	// These are for a placed kind.
	Place func(key string) (shard string) // "" if the actor is nowhere just now
	// Missing refuses a message for an actor that is not here. If it is nil, the sender tries again.
	Missing *packets.Error
	// BeforeCall, if set, runs before each call that the actor makes to the database or to a server.
	BeforeCall func(state any, t *Turn) error
	// OnDeposed, if set, is told when the database has refused a write because the actor's claim is gone.
	OnDeposed func(state any)

	actors        *Actors
	handlers      map[uint16]*Handler
	tick, discard *Handler
	period        time.Duration // of the ticks
	live          map[string]*Actor
	byUse         list.List // the claimed actors that run, the least recently used first
	stats         ActorStats
}

// ActorStats is the state of one kind of actor, and its counts since the node started.
type ActorStats struct {
	Live, Waiting int // actors, and messages in their mailboxes
	Loads         uint64
	Unloads       map[string]uint64 // by cause
}

// AddActorKind registers a kind of actor.
func (r *Registry) AddActorKind(k *ActorKind) {
	all := &r.shard.Actors
	if !ValidKey(k.Name) || all.kinds[k.Name] != nil {
		panic(fmt.Sprintf("user: a kind of actor needs a name of its own, of at most %d bytes, not %q", maxKeyBytes, k.Name))
	}
	k.actors, k.handlers, k.live, all.kinds[k.Name] = all, map[uint16]*Handler{}, map[string]*Actor{}, k
	k.discard, k.stats.Unloads = chore(k.Name+": discard", nil, discardTurn), map[string]uint64{}
	for _, cause := range unloadCauses {
		k.stats.Unloads[cause] = 0 // a series that first appears at 1 hides that increase from a query
	}
	if k.claimed() {
		r.shard.Cluster.AddActorKind(k.Name)
		r.shard.clock.Repeat(tendActorsEvery, k.tend)
	}
}

// ValidKey reports whether text can name an actor or a kind.
func ValidKey(text string) bool {
	return text != "" && len(text) <= maxKeyBytes && utf8.ValidString(text) && !strings.Contains(text, "\x00")
}

func (k *ActorKind) claimed() bool { return k.Place == nil }

// At returns the address of one actor.
func (k *ActorKind) At(key string) cluster.Address {
	return cluster.Address{Reach: cluster.OneActor, Actor: cluster.ActorID{Kind: k.Name, Key: key}, Placed: !k.claimed()}
}

// Handle registers the handler of a packet that is sent to actors of this kind.
func (k *ActorKind) Handle(h *Handler) {
	if k.handlers[h.Info.ID] != nil {
		panic(fmt.Sprintf("user: the actor %q already has a handler for %s", k.Name, h.Info.Name))
	}
	// A client's request is timed twice: as a whole in its player's turn, and under this name in the actor's.
	k.handlers[h.Info.ID], h.timing = h, k.actors.shard.timings.Handler(k.Name+": "+h.Info.Name, false)
}

// SetTick has fn run in each actor's mailbox once in each period, ahead of what waits there.
func (k *ActorKind) SetTick(period time.Duration, fn func(state any, t *Turn) error) {
	if period <= 0 {
		panic("user: a tick needs a period above zero")
	}
	k.period, k.tick = period, chore(k.Name+": tick", nil, func(t *Turn) error {
		defer t.actor.scheduleTick()
		return fn(t.actor.state, t)
	})
}

// Add makes an actor of a placed kind live on this shard.
func (k *ActorKind) Add(key string, state any) *Actor {
	a := k.newActor(key)
	a.start(state)
	return a
}

func (k *ActorKind) newActor(key string) *Actor {
	a := &Actor{kind: k, key: key}
	a.mailbox.init(k.actors.shard)
	a.mailbox.turn.actor, k.live[key] = a, a
	return a
}
