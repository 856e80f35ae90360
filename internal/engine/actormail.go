package engine

import (
	"github.com/lamina-mmo/lamina/internal/engine/cluster"
	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/internal/engine/writes"
	"github.com/lamina-mmo/lamina/packets"
)

// This file takes a message for an actor from the cluster to the start of its turn.

// These limit what waits in an actor's mailbox: in all, from one player, and from the other turns of one shard.
var (
	actorBacklog  = backlog{items: 4096, bytes: 16 << 20}
	playerBacklog = backlog{items: 64, bytes: 1 << 20}
	shardBacklog  = backlog{items: 2048, bytes: 8 << 20}
)

// maxActorBytes bounds what waits in all the actors' mailboxes of one shard.
const maxActorBytes = 256 << 20

// ErrNotYet is what a placed actor's handler returns, before it has changed anything, to have the request sent again shortly.
var ErrNotYet = errActorMoved

var (
	errActorMoved     = packets.Errorf(packets.Unavailable, "the actor is between servers")
	errActorBusy      = packets.Errorf(packets.Busy, "too many messages wait for this actor")
	errNoActorHandler = packets.Errorf(packets.Unavailable, "the actor's server runs a version of the game that has no handler for this packet")
	errLoadInDoubt    = packets.Errorf(packets.Unavailable, "the actor could not be loaded, as the database has not confirmed a write")
)

// open takes a request or a one-way message for an actor.
func (all *Actors) open(e *clusterpb.Envelope) {
	if record := all.shard.served.Admit(e); record != nil {
		all.deliver(e, record)
	}
}

// deliver gives a message to its actor, and loads the actor if need be.
func (all *Actors) deliver(e *clusterpb.Envelope, record *cluster.Request) {
	s, k := all.shard, all.kinds[e.ActorKind]
	if k == nil {
		s.served.Withdraw(record, e, "")
		return
	}
	it, refusal := k.unpack(e)
	it.served = record
	a, older := k.live[e.ActorKey], all.redeliveries[cluster.ActorOf(e)]
	switch {
	case refusal != nil:
	case s.serving >= maxServing || all.queuedBytes >= maxActorBytes && !older.isNext(e):
		s.stats.Shed++
		refusal = cluster.ErrBusy
	case older != nil && len(older.messages) > 0 && !older.isNext(e):
		refusal = older.hold(e, record)
	case a != nil:
		refusal = a.take(&it)
	case k.Missing != nil:
		refusal = k.Missing
	case !k.claimed() || k.leaving():
		s.served.Withdraw(record, e, "")
	case !k.makeRoom():
		s.stats.Shed++
		refusal = errTooManyActors
	default:
		a = k.newActor(e.ActorKey)
		a.DoFirst("load", a.load)
		refusal = a.take(&it)
	}
	if refusal != nil {
		s.served.Finish(record, e, cluster.Done(refusal))
	}
}

// openPost takes a packet for a placed actor that may be lost, and whose handler runs at once.
func (all *Actors) openPost(e *clusterpb.Envelope) {
	k := all.kinds[e.ActorKind]
	if k == nil || k.live[e.ActorKey] == nil {
		return
	}
	if it, refusal := k.unpack(e); refusal == nil {
		all.shard.runAtOnce(Turn{actor: k.live[e.ActorKey], item: it})
	}
}

func (k *ActorKind) unpack(e *clusterpb.Envelope) (it item, refusal *packets.Error) {
	h, _ := packets.ParseHeader(e.Frame)
	switch handler := k.handlers[h.ID]; {
	case !ValidKey(e.ActorKey):
		refusal = errBadKey
	case len(e.Frame) == 0: // its only purpose is to have the actor loaded
		it = *choreItem(k.Name+": revival", nil, func(*Turn) error { return nil })
	case handler == nil || (handler.Info.Kind == packets.REQ) != (e.Kind == clusterpb.Envelope_REQUEST):
		refusal = errNoActorHandler
	default:
		it, refusal = handler.decode(e.Frame)
	}
	it.envelope = e
	return it, refusal
}

// take runs or queues a message.
func (a *Actor) take(it *item) *packets.Error {
	s, h := a.shard(), it.handler
	a.touch()
	a.used = a.used || it.packet != nil
	current := a.phase == playing && (!a.kind.claimed() || !s.Actors.Claims.Lapsed())
	direct := (h.AtOnce || h.Concurrent) && current
	if !direct && !a.hasRoomFor(it) {
		s.stats.Shed++
		return errActorBusy
	}
	if it.envelope.Kind == clusterpb.Envelope_REQUEST {
		s.serving++
	} else if current && a.unacknowledged == 0 && !a.acknowledge(it) {
		return nil
	}
	switch {
	case !direct:
		it.arrived = s.watch.Mark
		a.count(it, 1)
		a.mailbox.add(it)
	case h.AtOnce:
		s.runAtOnce(Turn{actor: a, item: *it})
	default:
		(&Turn{shard: s, actor: a, item: *it}).wake()
	}
	return nil
}

// senderOf returns whose share of a mailbox a message uses, and how large that share is.
func senderOf(e *clusterpb.Envelope) (sender int64, share backlog) {
	if player := e.Caller.GetPlayer(); player != 0 {
		return player, playerBacklog
	}
	return cluster.Hash(e.From) | -1<<63, shardBacklog
}

// shares holds what each sender has waiting for one actor. Sender 0 stands for all of them.
type shares map[int64]backlog

func (b backlog) within(limit backlog) bool { return b.items < limit.items && b.bytes < limit.bytes }

func (all shares) haveRoomFor(e *clusterpb.Envelope) bool {
	sender, share := senderOf(e)
	return all[0].within(actorBacklog) && all[sender].within(share)
}

// count adds a message to the backlog of its sender, or with n = -1 takes it off.
func (all *shares) count(e *clusterpb.Envelope, size, n int32) {
	if *all == nil {
		*all = shares{}
	}
	sender, _ := senderOf(e)
	for _, sender := range [...]int64{sender, 0} {
		b := (*all)[sender]
		(*all)[sender] = backlog{b.items + n, b.bytes + n*size}
		if b.items+n == 0 {
			delete(*all, sender)
		}
	}
	if len(*all) == 0 {
		*all = nil // an idle actor keeps no map
	}
}

func (a *Actor) hasRoomFor(it *item) bool {
	m := &a.mailbox
	if len(m.items) == 0 {
		return true
	}
	// A message that would wait so long is better refused at once.
	oldest := m.items[min(1, len(m.items)-1)].arrived // the first may be a tick, which has no time of arrival
	behind := oldest != 0 && m.now()-oldest > a.shard().cfg.RequestTimeout
	return !behind && a.senders.haveRoomFor(it.envelope)
}

// count notes that a message waits in the mailbox, or with n = -1 that it no longer does.
func (a *Actor) count(it *item, n int32) {
	a.senders.count(it.envelope, it.size, n)
	if it.awaitsAcknowledgement() {
		a.unacknowledged += n
	}
	a.kind.stats.Waiting += int(n)
	a.kind.actors.queuedBytes += int(n * it.size)
}

// oneWayID identifies a one-way message together with the actor that it is for.
func oneWayID(e *clusterpb.Envelope) uint64 {
	return writes.Mix(int64(writes.MessageID(e.Origin)), cluster.ActorOf(e).Hash())
}

// acknowledge tells the sender of a one-way message that the actor has it. It reports false if the message is a repeat.
func (a *Actor) acknowledge(it *item) (fresh bool) {
	s := a.shard()
	s.served.Finish(it.served, it.envelope, cluster.Done(nil))
	it.served = nil
	_ = s.broadcasts.once(oneWayID(it.envelope), func() *packets.Error {
		fresh = true
		return nil
	})
	return fresh
}

func (it *item) awaitsAcknowledgement() bool {
	return it.served != nil && it.envelope.Kind == clusterpb.Envelope_MESSAGE
}

// acknowledgeQueued acknowledges the one-way messages that have come during the load or a lapse of the lease. It drops
// the repeats among them, and those whose senders have given up.
func (a *Actor) acknowledgeQueued() {
	if a.unacknowledged == 0 {
		return
	}
	for _, it := range a.mailbox.takeAll() {
		if it.awaitsAcknowledgement() {
			a.count(&it, -1)
			if a.shard().clock.Uptime() > it.served.Deadline {
				a.turnBack(&it, "", errAskerGaveUp)
				continue
			}
			if !a.acknowledge(&it) {
				continue
			}
			a.count(&it, 1)
		}
		a.mailbox.add(&it)
	}
}

// turnBack deals with a message that the actor has taken and will not run.
func (a *Actor) turnBack(it *item, owner string, refusal *packets.Error) {
	s, e := a.shard(), it.envelope
	if e.Kind == clusterpb.Envelope_REQUEST {
		s.serving--
	}
	switch {
	case it.served != nil && refusal != nil:
		reply := cluster.Done(refusal)
		reply.CostUs = it.served.Cost.Microseconds()
		s.served.Finish(it.served, e, reply)
	case it.served != nil:
		s.served.Withdraw(it.served, e, owner)
	case refusal == nil:
		a.redeliver(e)
	}
}

// admitTurn is called as one of the actor's turns starts. It returns why the handler must not run.
func (a *Actor) admitTurn(t *Turn) error {
	it, claims := &t.item, a.kind.actors.Claims
	if it.envelope != nil && t.mailbox != nil {
		a.count(it, -1)
	}
	if a.kind.claimed() && a.phase != loading && !a.doomed && claims.Lapsed() {
		claims.Recover(t)
	}
	switch {
	case a.phase == gone && a.kind.Missing != nil:
		return a.kind.Missing
	case a.phase == gone, a.doomed && it.handler != a.kind.discard:
		return errActorMoved
	}
	if a.kind.claimed() && a.phase == playing && t.mailbox != nil {
		defer a.acknowledgeQueued() // after this turn's own message, which is older
	}
	switch {
	case it.served == nil:
	case t.shard.clock.Uptime() > it.served.Deadline:
		return errAskerGaveUp
	case it.envelope.Kind == clusterpb.Envelope_MESSAGE && !a.acknowledge(it):
		return errRepeat
	}
	return nil
}

var errRepeat = packets.Errorf(packets.BadRequest, "the actor has had this message before")

// answerForActor deals with the end of an actor's turn. It reports false if the turn is to be answered as any other.
func (t *Turn) answerForActor(err error, refusal *packets.Error) bool {
	switch it, w := &t.item, &t.writes; {
	case it.envelope == nil || it.envelope.Kind == clusterpb.Envelope_POST:
		return false
	case err == error(errActorMoved) && !w.Stored && !w.InDoubt(): //nolint:errorlint // a game's wrapped copy must not count
		t.actor.turnBack(it, "", nil)
	case it.awaitsAcknowledgement():
		t.actor.turnBack(it, "", refusal)
	default:
		return false
	}
	return true
}

// Caller returns the player whose turn has sent the message that an actor is handling, or nil, and the shard that it came from.
func (t *Turn) Caller() (_ *clusterpb.Caller, shard string) {
	return t.item.envelope.GetCaller(), t.item.envelope.GetFrom()
}

// PostToActor sends a placed actor a client's one-way packet, once. It may be lost.
func (t *Turn) PostToActor(to cluster.Address, p packets.Packet) {
	if shard, _ := t.shard.Actors.find(to.Actor); t.shard.Cluster.IsShard(shard) && !tooLargeToForward(p) {
		t.shard.Cluster.Send(shard, &clusterpb.Envelope{
			Kind: clusterpb.Envelope_POST, ActorKind: to.Actor.Kind, ActorKey: to.Actor.Key, Caller: t.asCaller(), Frame: encode(p),
		})
	}
}

func (t *Turn) asCaller() *clusterpb.Caller {
	if p := t.player; p != nil {
		return &clusterpb.Caller{Player: p.Player, Name: p.Name, Epoch: p.Epoch}
	}
	return nil
}

// forActor reports whether a game's actor waits for this turn, or is its owner. Such a turn may
// wait for no player and no other actor, so that no cycle of waits can form.
func (t *Turn) forActor() bool {
	return t.actor != nil && t.actor.kind.claimed() || t.asker().GetForActor()
}
