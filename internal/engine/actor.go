package engine

import (
	"container/list"
	"slices"
	"time"

	"github.com/lamina-mmo/lamina/internal/engine/cluster"
	"github.com/lamina-mmo/lamina/internal/engine/sched"
	"github.com/lamina-mmo/lamina/packets"
)

// These are the causes for which an actor leaves memory, as metrics name them.
const (
	idle       = "idle"
	crowdedOut = "limit"
	drained    = "drain"
	lostClaim  = "lost_claim"
	distrusted = "fault"
	closed     = "closed"
)

var unloadCauses = []string{idle, crowdedOut, drained, lostClaim, distrusted, closed}

// An Actor is shared state with a mailbox. It is live on one shard at a time.
type Actor struct {
	kind    *ActorKind
	key     string
	state   any   // nil until it is loaded
	epoch   int64 // of its claim, or 0
	phase   phase
	mailbox mailbox
	senders shares // of the mailbox

	timers    timerList
	tick      *sched.Timer
	usedAt    time.Duration // the shard's uptime at its latest message
	use       *list.Element // in its kind's byUse, while it runs
	unloading bool          // it counts among the shard's actors that are being unloaded
	restless  bool          // it had timers or ticks, so it is to be loaded again as soon as it has gone
	used      bool          // it has had a message since it was loaded
	timed     bool          // it has set a timer since then
	doomed    bool          // its state cannot be trusted, and no further turn may see it

	// unacknowledged counts the one-way messages in the mailbox whose senders still wait. While there are any, newer ones
	// are not acknowledged either. Otherwise those would overtake them if the actor left memory.
	unacknowledged int32
	turnedBack     uint16 // how many of its messages it has given to its redelivery
}

func (a *Actor) id() cluster.ActorID { return cluster.ActorID{Kind: a.kind.Name, Key: a.key} }

func (a *Actor) String() string { return a.id().String() }

func (a *Actor) shard() *Shard { return a.kind.actors.shard }

// Actor returns the state and the key of the turn's actor, if that is of kind k.
func (t *Turn) Actor(k *ActorKind) (state any, key string) {
	t.mustRun()
	if t.actor == nil || t.actor.kind != k {
		panic("user: this is no turn of an actor of the kind " + k.Name)
	}
	return t.actor.state, t.actor.key
}

// load is the first turn of a claimed actor. If it fails, nothing remains of the actor.
func (a *Actor) load(t *Turn) error {
	var owner string
	var state any
	err := t.contain(func(t *Turn) (err error) {
		a.epoch, owner, err = a.kind.actors.Claims.Claim(t, a.id())
		if a.epoch != 0 {
			state, err = a.kind.Load(t, a.key)
		}
		return err
	})
	switch {
	case t.shard.sched.Closed():
	case a.doomed:
		a.remove(t.shard.ID(), nil)
	case err != nil:
		a.remove("", t.refusal(err))
	case a.epoch == 0:
		a.remove(owner, nil)
	case t.writes.Unknown: // what the load has read may lack its own write
		a.remove("", errLoadInDoubt)
	default:
		a.start(state)
	}
	return nil
}

func (a *Actor) start(state any) {
	a.state, a.phase = state, playing
	a.kind.stats.Loads++
	if a.kind.claimed() {
		a.use = a.kind.byUse.PushBack(a)
		a.shard().exchanges.ForgetOwner(a.id())
		a.acknowledgeQueued()
	}
	a.touch()
	a.scheduleTick()
}

func (a *Actor) touch() {
	a.usedAt = a.shard().clock.Uptime()
	if a.use != nil {
		a.kind.byUse.MoveToBack(a.use)
	}
}

// occupied reports whether the actor has work in hand or a timer set. Ticks do not count.
func (a *Actor) occupied() bool {
	m := &a.mailbox
	return len(a.timers) > 0 || len(m.items) > 0 || m.busy && m.turn.item.handler != a.kind.tick
}

// scheduleTick sets the timer for the next tick. Ticks that a slow turn has missed are not made up.
func (a *Actor) scheduleTick() {
	clock, period := a.shard().clock, a.kind.period
	if period == 0 || a.phase != playing {
		return
	}
	wait := period
	if a.tick != nil {
		wait -= clock.Now().Sub(a.tick.At) % period
	}
	a.tick = clock.After(wait, func() { a.mailbox.postFirst(&item{handler: a.kind.tick, seq: noSeq}) })
	a.tick.Period = period
}

// DoFirst runs fn as a turn of the actor, ahead of all that waits in its mailbox.
func (a *Actor) DoFirst(name string, fn func(*Turn) error) {
	a.mailbox.postFirst(choreItem(a.kind.Name+": "+name, nil, fn))
}

// DoBeside runs fn as a turn of a placed actor that does not go through its mailbox, and so does not wait for a turn that is parked.
func (a *Actor) DoBeside(name string, fn func(*Turn) error) {
	(&Turn{shard: a.shard(), actor: a, item: *choreItem(name, nil, fn)}).wake()
}

// SetEpoch gives a placed actor the claim that fences its writes.
func (a *Actor) SetEpoch(epoch int64) { a.epoch = epoch }

// Epoch returns the actor's claim, or 0.
func (a *Actor) Epoch() int64 { return a.epoch }

// Close ends a placed actor at once. A turn that is under way goes on.
func (a *Actor) Close() {
	a.kind.stats.Unloads[closed]++
	a.remove("", a.kind.Missing)
}

// halt stops the actor's timers and ticks.
func (a *Actor) halt() {
	a.phase = leaving
	a.timers.stopAll(nil)
	a.shard().clock.Stop(a.tick)
	if a.use != nil {
		a.kind.byUse.Remove(a.use)
		a.use = nil
	}
}

// unload queues a claimed actor's last turn, behind the messages that it has already taken.
func (a *Actor) unload(cause string) {
	moves := cause == drained && a.shard().Cluster.RunsElsewhere(a.kind.Name)
	a.restless = moves && (len(a.timers) > 0 || a.kind.period != 0)
	a.halt()
	a.unloading = true
	a.kind.actors.unloading++
	last := choreItem(a.kind.Name+": unload", nil, func(t *Turn) error {
		a.restless = a.restless || moves && len(a.timers) > 0 // one of its last messages may have set a timer
		if a.kind.OnUnload != nil {
			t.persist(a.kind.Name, func(t *Turn) error { return a.kind.OnUnload(a.state, t) })
		}
		if !a.doomed {
			a.kind.stats.Unloads[cause]++
		}
		a.remove("", nil)
		return nil
	})
	last.handler.lastTurn = true
	a.mailbox.add(last)
}

// discard drops a claimed actor from memory, without its unload hook, as soon as its current turn has ended.
// Its next message loads it again under a new claim, which waits for any write that is still in doubt.
func (a *Actor) discard(cause string) {
	if !a.kind.claimed() || a.doomed || a.phase == gone {
		return
	}
	a.doomed = true
	if a.phase == loading {
		return
	}
	a.kind.stats.Unloads[cause]++
	// A tick or a timer that has just failed brings it back only if it is in use. Otherwise one that always fails would do so for ever.
	a.restless = a.restless || len(a.timers) > 0 || a.used && (a.timed || a.kind.period != 0)
	a.halt()
	a.mailbox.postFirst(&item{handler: a.kind.discard, seq: noSeq})
}

func discardTurn(t *Turn) error {
	t.actor.remove(t.shard.ID(), nil)
	return nil
}

// remove forgets the actor, and gives up its claim. The messages in its mailbox are refused if there is a
// refusal. Otherwise their senders are told to try again, at owner if that is known.
func (a *Actor) remove(owner string, refusal *packets.Error) {
	if a.phase == gone {
		return
	}
	all := a.kind.actors
	a.halt()
	a.phase = gone
	delete(a.kind.live, a.key)
	if a.unloading {
		all.unloading--
	}
	if a.epoch != 0 && a.kind.claimed() {
		all.Claims.Release(a.epoch)
	}
	for _, it := range a.mailbox.takeAll() {
		if it.envelope != nil {
			a.count(&it, -1)
			a.turnBack(&it, owner, refusal)
		}
	}
	if a.restless {
		a.revive()
	}
}

// holdsMessages reports whether the actor has yet to finish a one-way message whose sender has been told that it has arrived.
func (a *Actor) holdsMessages() bool {
	acknowledged := func(it item) bool { return it.envelope != nil && it.served == nil }
	return a.mailbox.busy && acknowledged(a.mailbox.turn.item) || slices.ContainsFunc(a.mailbox.items, acknowledged)
}

// deposed follows the database's refusal of a write because the actor's claim is gone.
func (a *Actor) deposed() {
	if a.kind.claimed() {
		a.discard(lostClaim)
		panic(abort{refusal: errActorMoved}) // the handler could only go on with a state that is out of date
	}
	if a.kind.OnDeposed != nil {
		a.kind.OnDeposed(a.state)
	}
}
