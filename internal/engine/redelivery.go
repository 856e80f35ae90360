package engine

import (
	"slices"
	"time"

	"github.com/lamina-mmo/lamina/internal/engine/cluster"
	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/internal/engine/sched"
	"github.com/lamina-mmo/lamina/internal/engine/writes"
	"github.com/lamina-mmo/lamina/packets"
)

const (
	// A redelivery is tried for long enough to outlast an outage of the database.
	redeliveryTime, redeliveryPause = 10 * time.Minute, 5 * time.Second
	// revivalPause is how long an actor with timers or ticks stays unloaded after a fault, unless a message comes for it.
	// It grows by revivalGap for each actor that is already waiting, so that they do not all load at once.
	revivalPause, revivalGap = time.Second, 100 * time.Microsecond
)

// A redelivery holds the one-way messages that an actor had acknowledged, but had not run when it left memory.
// Their senders have been told that they have arrived, so this shard sends them to the actor's next owner, one after
// another. If there are none, it sends an empty message, whose only purpose is to have the actor loaded.
type redelivery struct {
	actors   *Actors
	to       cluster.Address
	messages []*clusterpb.Envelope // the oldest first
	held     []heldMessage         // newer ones, which wait for those and are not acknowledged
	heldBy   shares
	giveUpAt time.Duration // by the shard's uptime

	sending *cluster.Exchange // the latest attempt
	pause   *sched.Timer
	revive  bool // since that attempt began, the actor has left memory and has asked to be loaded again
}

type heldMessage struct {
	envelope *clusterpb.Envelope
	record   *cluster.Request
}

// redelivery returns the actor's redelivery, and starts one if there is none. Its first attempt comes after pause.
func (a *Actor) redelivery(pause time.Duration) *redelivery {
	all := a.kind.actors
	r := all.redeliveries[a.id()]
	if r == nil {
		r = &redelivery{actors: all, to: a.kind.At(a.key), giveUpAt: all.shard.clock.Uptime() + redeliveryTime}
		all.redeliveries[a.id()] = r
		r.sendAfter(pause)
	}
	return r
}

// revive has the actor loaded again, wherever it belongs. The pause slows down an actor that fails again and again.
func (a *Actor) revive() {
	var pause time.Duration
	if a.doomed && !a.unloading {
		pause = revivalPause + time.Duration(len(a.kind.actors.redeliveries))*revivalGap
	}
	a.redelivery(pause).revive = true
}

// redeliver takes over a message that the actor has acknowledged and will not run. The messages
// that this actor has turned back are older than any that an earlier redelivery has yet to send.
func (a *Actor) redeliver(e *clusterpb.Envelope) {
	a.shard().broadcasts.seen.Delete(oneWayID(e))
	r := a.redelivery(0)
	r.messages = slices.Insert(r.messages, min(int(a.turnedBack), len(r.messages)), e)
	r.actors.queuedBytes += len(e.Frame)
	a.turnedBack++
	if r.messages[0] == e {
		r.sendAfter(0)
	}
}

// isNext reports whether e is the message that r is sending. r may be nil.
func (r *redelivery) isNext(e *clusterpb.Envelope) bool {
	return r != nil && len(r.messages) > 0 && e.Kind == clusterpb.Envelope_MESSAGE && oneWayID(e) == oneWayID(r.messages[0])
}

// hold keeps a newer message until the older ones have been sent.
func (r *redelivery) hold(e *clusterpb.Envelope, record *cluster.Request) *packets.Error {
	if !r.heldBy.haveRoomFor(e) {
		r.actors.shard.stats.Shed++
		return errActorBusy
	}
	r.held = append(r.held, heldMessage{e, record})
	r.heldBy.count(e, int32(len(e.Frame)), 1)
	r.actors.queuedBytes += len(e.Frame)
	r.hurry()
	return nil
}

// hurry cuts a pause short.
func (r *redelivery) hurry() {
	if r.sending == nil {
		r.sendAfter(0)
	}
}

// release passes the held messages on in their order, or refuses them if there is a refusal.
func (r *redelivery) release(refusal *packets.Error) {
	held := r.held
	r.held, r.heldBy = nil, nil
	for _, m := range held {
		r.actors.queuedBytes -= len(m.envelope.Frame)
		if refusal != nil {
			r.actors.shard.served.Finish(m.record, m.envelope, cluster.Done(refusal))
		} else {
			r.actors.deliver(m.envelope, m.record)
		}
	}
}

func (r *redelivery) sendAfter(pause time.Duration) {
	s := r.actors.shard
	if s.stop.closing {
		pause = min(pause, savePause)
	}
	s.clock.Stop(r.pause)
	r.sending, r.pause = nil, s.clock.After(pause, r.send)
}

func (r *redelivery) send() {
	x := &cluster.Exchange{To: r.to, Kind: clusterpb.Envelope_MESSAGE}
	if len(r.messages) > 0 {
		e := r.messages[0]
		x.Frame, x.Origin, x.Caller = e.Frame, e.Origin, e.Caller
	}
	x.Done = func(_ *clusterpb.Envelope, err error) {
		if r.sending == x {
			r.sent(err)
		}
	}
	r.sending, r.revive = x, false
	r.actors.shard.exchanges.Start(x)
}

// sent follows the end of an attempt.
func (r *redelivery) sent(err error) {
	all, s := r.actors, r.actors.shard
	loadable := !all.closed || s.Cluster.RunsElsewhere(r.to.Actor.Kind)
	refusal := packets.RefusalOf(err)
	unreachable := writes.Transient(err) && *refusal != *errNoActorHandler // that one concerns this message alone
	if unreachable && s.clock.Uptime() < r.giveUpAt && loadable {
		r.sendAfter(redeliveryPause)
		r.release(refusal)
		return
	}
	done := min(1, len(r.messages))
	if unreachable {
		done = len(r.messages)
	}
	if err != nil {
		r.reportLoss(done, err)
	}
	for _, e := range r.messages[:done] {
		all.queuedBytes -= len(e.Frame)
	}
	r.messages, r.giveUpAt = r.messages[done:], s.clock.Uptime()+redeliveryTime
	switch {
	case len(r.messages) > 0:
		r.send()
		return
	case r.revive:
		r.sendAfter(revivalPause)
	default:
		delete(all.redeliveries, r.to.Actor)
	}
	r.release(nil)
}

func (r *redelivery) reportLoss(messages int, err error) {
	s := r.actors.shard
	if messages == 0 {
		s.cfg.Log.Warn().Err(err).Stringer("actor", r.to.Actor).Msg("an actor could not be loaded again, so its timers and ticks wait for its next message")
		return
	}
	s.stats.Shed += uint64(messages)
	if s.stats.Stopping {
		s.stop.unsaved = append(s.stop.unsaved, r.to.Actor.String())
	}
	s.cfg.Log.Error().Err(err).Stringer("actor", r.to.Actor).Int("messages", messages).Msg("messages are lost, because their actor could not take them again")
}
