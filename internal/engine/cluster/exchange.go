package cluster

import (
	"cmp"
	"slices"
	"time"

	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/internal/engine/sched"
	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/packets"
)

const (
	maxExchanges = 1 << 16
	// retryPause is the wait for an answer. It grows to four times as much.
	retryPause = 200 * time.Millisecond
	// shortPause is the wait for a link, a leader or a player that is about to be there.
	shortPause = 50 * time.Millisecond
	// takenTimeouts is how many timeouts a node gets for a request that it
	// says it is working on, as it may be waiting for the database.
	takenTimeouts = 5
)

// These are the ways in which an exchange fails without an answer.
var (
	ErrBusy        = packets.Errorf(packets.Busy, "too many requests between servers are waiting")
	ErrUnconfirmed = packets.Errorf(packets.Unavailable, "another server has not answered")
	errUnreachable = packets.Errorf(packets.Unavailable, "the rest of the cluster is out of reach")
	errOffline     = packets.Errorf(packets.NotFound, "no such player is online")
)

// An Exchange is a message that is sent again until it is answered or time is up.
//
// No node knows where every player is. A message for a player goes to the server that had it
// last time, and failing that to all of them; each answers DONE or ABSENT. So a player can be
// reached the moment that it has logged in, the center has no part in it, and no table can
// stay wrong after a message is lost.
type Exchange struct {
	To       Address
	Kind     clusterpb.Envelope_Kind
	Frame    []byte
	Origin   *clusterpb.Origin
	Caller   *clusterpb.Caller // for an actor, the player who sends it
	ForActor bool              // an actor waits for the answer
	Unsaved  bool              // the asker has writes that must come before the request's, and are not stored
	Overlaps bool              // the same packet goes to other addresses too
	Watched  bool              // the answer waits until the player's client has acknowledged the push
	Hurried  bool              // it is watched, but its sender cannot wait
	// Done, if set, is called once. reply is nil if no node has given a final answer.
	Done func(reply *clusterpb.Envelope, err error)

	id       uint64
	deadline time.Time
	retry    *sched.Timer

	attempt   uint32
	redirects int // MOVED answers so far
	sentAt    time.Time
	searching bool     // this attempt went to every server, for one player
	silent    []string // the shards that have yet to answer a search or a broadcast
	sent      bool     // an attempt has gone to another node
	refusal   error    // of a shard that has refused a broadcast

	takenAt  time.Time // when a node first said that it runs the request
	suspects []suspect
}

// Local tells Exchanges what its own shard knows of receivers.
type Local struct {
	IsHere    func(Identity) bool
	IsMoving  func(Identity) bool // the player has just left for another server
	FindActor func(ActorID) (shard string, known bool)
}

// Exchanges holds the exchanges that one shard has open.
type Exchanges struct {
	nodes *Membership
	clock *sched.Clock
	local Local

	open      map[uint64]*Exchange
	oneWay    int // how many of them are no requests
	toActors  int // how many of those are for actors
	lastID    uint64
	locations Recent[Identity, string] // the shard that last had a player
	owners    Recent[ActorID, string]  // the shard that last had an actor, if it is not the one that pickShard gives
}

// NewExchanges returns a shard's exchanges.
func NewExchanges(nodes *Membership, local Local) *Exchanges {
	// A node's shards share an incarnation, so each takes its ids from a range of its own.
	all := &Exchanges{nodes: nodes, clock: nodes.cfg.Clock, local: local, open: map[uint64]*Exchange{}, lastID: uint64(nodes.cfg.Shard) << 56}
	all.clock.Repeat(RecentAge, all.locations.Age)
	all.clock.Repeat(RecentAge, all.owners.Age)
	return all
}

// Flushed reports whether no one-way message is left that could still be delivered. One for an actor needs no link, as this node can load the actor.
func (all *Exchanges) Flushed() bool { return all.oneWay == 0 || !all.nodes.up && all.toActors == 0 }

// count adds an exchange to the counts of open ones, or with n = -1 takes it off.
func (all *Exchanges) count(x *Exchange, n int) {
	if x.Kind == clusterpb.Envelope_REQUEST {
		return
	}
	all.oneWay += n
	if x.To.Reach == OneActor {
		all.toActors += n
	}
}

// AppendOneWay adds to list the exchanges that take a one-way frame to an address.
func (all *Exchanges) AppendOneWay(list []*Exchange, to Address, frame []byte, origin *clusterpb.Origin) []*Exchange {
	switch to.Reach {
	case OnePlayer, OneActor:
		return append(list, &Exchange{To: to, Kind: clusterpb.Envelope_MESSAGE, Frame: frame, Origin: origin})
	case Leader:
		panic("user: the center takes only requests")
	}
	shards := all.nodes.shardsAt(to.Server) // just "", if it is for all servers
	if to.Resident != 0 {
		shards = []string{Home(shards, to.Resident)}
	}
	for _, to.Server = range shards {
		list = append(list, &Exchange{To: to, Kind: clusterpb.Envelope_BROADCAST, Frame: frame, Origin: origin})
	}
	return list
}

// Start sends the first attempt at x. It may end before Start returns.
func (all *Exchanges) Start(x *Exchange) {
	if len(all.open) >= maxExchanges {
		all.nodes.cfg.Stats.Shed++
		x.End(nil, ErrBusy)
		return
	}
	all.lastID++
	x.id, all.open[all.lastID] = all.lastID, x
	all.count(x, 1)
	x.deadline = all.clock.Now().Add(all.timeout(x))
	all.try(x)
}

func (all *Exchanges) timeout(x *Exchange) time.Duration {
	if x.To.Reach == OneActor && !x.To.Placed {
		return cmp.Or(x.To.Timeout, all.nodes.cfg.RequestTimeout+failoverTime)
	}
	return cmp.Or(x.To.Timeout, all.nodes.cfg.RequestTimeout)
}

func (all *Exchanges) try(x *Exchange) {
	switch late := !all.clock.Now().Before(x.deadline); {
	case late && x.sent:
		all.conclude(x, nil, ErrUnconfirmed)
	case late:
		all.conclude(x, nil, errUnreachable)
	case x.To.Reach == AllServers:
		all.tryAll(x)
	default:
		all.tryOne(x)
	}
}

func (all *Exchanges) tryOne(x *Exchange) {
	to, reachable := all.route(x)
	if !reachable {
		all.cutOff(x)
		return
	}
	all.beginAttempt(x)
	x.sent, x.searching = x.sent || all.nodes.up, to == queue.ToAll
	if x.searching {
		x.silent = slices.DeleteFunc(all.nodes.otherShards(), func(shard string) bool { return !all.nodes.reachable(shard) })
		if all.searchFailed(x) {
			return
		}
	}
	if all.nodes.Send(to, all.envelope(x)) {
		all.suspect(x, to)
	}
}

// cutOff deals with an exchange that has nowhere to go. A message that has been sent may yet
// be answered, a center that has just gone has a standby, and an actor gets a new owner. Otherwise it fails at once.
func (all *Exchanges) cutOff(x *Exchange) {
	if x.sent || x.To.Reach == OneActor || all.nodes.recovering() && (x.To.Reach != OneServer || !all.nodes.up) {
		all.retryAfter(x, shortPause)
	} else {
		all.conclude(x, nil, errUnreachable)
	}
}

// tryAll sends a broadcast to all at first, and then to those that are silent.
func (all *Exchanges) tryAll(x *Exchange) {
	nodes := all.nodes
	all.beginAttempt(x)
	if x.attempt == 1 {
		x.silent = append(nodes.otherShards(), nodes.Shard())
		nodes.Send(queue.ToAll, all.envelope(x))
		nodes.Send(nodes.Shard(), all.envelope(x))
		return
	}
	for _, id := range x.silent {
		nodes.Send(id, all.envelope(x))
	}
	all.stopAwaiting(x, func(id string) bool { return !nodes.alive(id) && nodes.up })
}

// stopAwaiting stops waiting for some shards' answers to a broadcast.
func (all *Exchanges) stopAwaiting(x *Exchange, which func(shard string) bool) {
	x.silent = slices.DeleteFunc(x.silent, which)
	if len(x.silent) == 0 {
		all.conclude(x, nil, x.refusal)
	}
}

func (all *Exchanges) beginAttempt(x *Exchange) {
	if x.attempt > 0 {
		all.nodes.cfg.Stats.Retries++
	}
	x.attempt, x.sentAt = x.attempt+1, all.clock.Now()
	growth := min(x.attempt, 4)
	if x.To.Reach == OneActor {
		growth = min(growth, 2) // the next attempt may be what finds the actor's new owner
	}
	all.retryAfter(x, retryPause*time.Duration(growth))
}

func (all *Exchanges) retryAfter(x *Exchange, pause time.Duration) {
	all.clock.Stop(x.retry)
	x.retry = all.clock.After(min(pause, x.deadline.Sub(all.clock.Now())), func() {
		if x.To.Reach == OnePlayer {
			all.locations.Delete(x.To.Who)
		}
		all.try(x)
	})
}

func (all *Exchanges) envelope(x *Exchange) *clusterpb.Envelope {
	return &clusterpb.Envelope{
		Kind: x.Kind, Exchange: x.id, Attempt: x.attempt, TtlMs: max(1, x.deadline.Sub(all.clock.Now()).Milliseconds()),
		ForPlayer: x.To.Reach == OnePlayer, Player: x.To.Who.ID, Name: x.To.Who.NameKey, Channel: x.To.Channel, Sender: x.To.Sender,
		Frame: x.Frame, Origin: x.Origin, Overlapping: x.Overlaps, ReadOnly: x.To.ReadOnly, Unsaved: x.Unsaved,
		Watched: x.Watched, Hurried: x.Hurried, ActorKind: x.To.Actor.Kind, ActorKey: x.To.Actor.Key, Caller: x.Caller, ForActor: x.ForActor,
	}
}

// route returns where the next attempt goes, for a message that has one receiver.
func (all *Exchanges) route(x *Exchange) (to string, reachable bool) {
	nodes := all.nodes
	switch a := &x.To; {
	case a.Reach == Leader && nodes.leader == nil:
		return "", false
	case a.Reach == Leader:
		return nodes.leader.ID, true
	case a.Reach == OneServer:
		return Home(nodes.shardsAt(a.Server), a.Resident), nodes.reachable(a.Server)
	case a.Reach == OneActor:
		to = cmp.Or(all.mayBeRunningAt(x), all.routeToActor(a.Actor))
		return to, nodes.reachable(to)
	case all.local.IsHere(a.Who):
		return nodes.Shard(), true
	}
	if shard, _ := all.locations.Get(x.To.Who); nodes.reachable(shard) {
		return shard, true
	}
	return queue.ToAll, nodes.up || len(nodes.self.Shards) > 1
}

// searchFailed ends an attempt, and reports true, if every shard has denied having its player.
func (all *Exchanges) searchFailed(x *Exchange) bool {
	switch {
	case len(x.silent) > 0:
		return false
	case all.local.IsHere(x.To.Who) || all.local.IsMoving(x.To.Who):
		all.retryAfter(x, shortPause)
		return false
	case !all.nodes.up:
		all.cutOff(x)
	case !all.nodes.settled():
		return false
	default:
		all.conclude(x, nil, errOffline)
	}
	return true
}

func (all *Exchanges) conclude(x *Exchange, reply *clusterpb.Envelope, err error) {
	all.clock.Stop(x.retry)
	delete(all.open, x.id)
	all.count(x, -1)
	x.End(reply, err)
}

// End gives an exchange its result. Outside this package, call it only for one that has not been started.
func (x *Exchange) End(reply *clusterpb.Envelope, err error) {
	if x.Done != nil {
		x.Done(reply, err)
	}
}
