// Package cluster is one shard's part in the cluster. [Membership] knows which nodes are alive and
// which center leads, and carries single messages, any of which may be lost. [Exchanges] sends a message
// again until it is answered, and [Served] remembers the requests of others so that each runs once.
//
// It runs no turn, and does not look inside packets. Its values belong to the shard's loop.
package cluster

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/rs/zerolog"

	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/internal/engine/meter"
	"github.com/lamina-mmo/lamina/internal/engine/sched"
	"github.com/lamina-mmo/lamina/layers/queue"
)

// A State says whether a server takes players.
type State string

// The states. A server sets its own, when the center or an operator asks it to.
const (
	Passive  State = "passive"  // ready, and empty
	Active   State = "active"   // takes players
	Draining State = "draining" // moves its players away, and then turns passive
	Dead     State = "dead"     // has stopped or fallen silent, in the last ten minutes
)

// A Node is a game server or a center, as of its last heartbeat. user.Member explains the fields.
type Node struct {
	ID                string
	Center            bool
	Term              int64
	Shards            []string
	State             State
	Pinned            bool
	Players, Capacity int
	Addresses         map[queue.Transport]string
	Delay             time.Duration
	Build, Data       string
}

// Config connects a Membership to its shard.
type Config struct {
	Self        Node   // its Shards and State are filled in
	Incarnation uint64 // random, and the same for all the node's shards
	Shard       int
	Inboxes     []*queue.Queue[queue.Delivery] // of each of the node's shards
	Link        *queue.Queue[queue.Message]
	// RequestTimeout is how long other nodes get to answer.
	RequestTimeout time.Duration

	Clock *sched.Clock
	Stats *meter.Stats
	Log   zerolog.Logger

	Players    func() int // counts the node's players; it is called on the first shard only
	OnLeader   func()     // is called when a leading center is heard anew
	OnConflict func()     // is called when the node must stop; see [Membership.Conflict]
}

// A Membership is a shard's view of the nodes. To messages, each shard is as good as a node of its own.
// Only the first shard sends heartbeats.
type Membership struct {
	cfg        Config
	self       Node
	actorKinds []string // that this node can load
	leadUntil  time.Time
	conflict   error

	up            bool // the link is connected
	beats         int  // since the link came up
	nextComplaint int  // the beat at which an incompatible node may be logged again
	troubleAt     time.Time
	peers         map[string]*peer
	term          int64 // the highest that any center has claimed
	leader        *peer // nil unless it is alive, and holds that term

	local []*clusterpb.Envelope // messages to this shard itself that it has not read yet
}

// A peer is another node.
type peer struct {
	Node
	actorKinds  []string
	incarnation uint64
	silence     int // in our heartbeats

	// The least difference seen between our clock and its own, in this beat and the one before.
	// A message that shows a greater difference was held up for that much longer.
	offset, lastOffset int64
}

func (p *peer) alive() bool { return p != nil && p.silence < deadBeats }

func newPeer(id string, e *clusterpb.Envelope) *peer {
	return &peer{
		Node:        Node{ID: id, Center: e.FromCenter, State: Passive, Shards: queue.ShardIDs(id, int(e.Shards))},
		incarnation: e.Incarnation, silence: deadBeats, offset: math.MaxInt64, lastOffset: math.MaxInt64,
	}
}

// NewMembership returns a view that knows only its own node.
func NewMembership(cfg Config) *Membership {
	m := &Membership{cfg: cfg, self: cfg.Self, peers: map[string]*peer{}}
	m.self.State, m.self.Shards = Active, queue.ShardIDs(cfg.Self.ID, len(cfg.Inboxes))
	cfg.Clock.Repeat(heartbeatPause, m.beat)
	return m
}

// Shard returns this shard's id.
func (m *Membership) Shard() string { return m.self.Shards[m.cfg.Shard] }

func (m *Membership) isFirst() bool { return m.cfg.Shard == 0 }

// Self describes this node.
func (m *Membership) Self() Node {
	self := m.self
	self.Term = m.Term()
	if m.isFirst() { // the other shards have the number from its heartbeat
		self.Players = m.cfg.Players()
	}
	return self
}

// Nodes returns every node of the cluster, this one too, in order of id.
func (m *Membership) Nodes() []Node {
	nodes := []Node{m.Self()}
	for _, p := range m.peers {
		n := p.Node
		if !p.alive() {
			n.State, n.Term, n.Players = Dead, 0, 0
		}
		nodes = append(nodes, n)
	}
	slices.SortFunc(nodes, func(a, b Node) int { return cmp.Compare(a.ID, b.ID) })
	return nodes
}

// SetState changes this server's state, and tells the cluster. Call it on the first shard.
func (m *Membership) SetState(state State, pinned bool) {
	m.self.State, m.self.Pinned = state, pinned
	m.heartbeat(queue.ToAll)
}

// SetData changes which version of the game's data this server says that it has.
func (m *Membership) SetData(version string) {
	m.self.Data = version
	m.heartbeat(queue.ToAll)
}

// SetCapacity changes how many players this server says that it takes.
func (m *Membership) SetCapacity(capacity int) {
	m.self.Capacity = capacity
	m.heartbeat(queue.ToAll)
}

// Lead makes this center the leader until the given time, or with term 0 a standby.
func (m *Membership) Lead(term int64, until time.Time) {
	before := m.Term()
	m.self.Term, m.leadUntil = term, until
	if m.Term() != before {
		m.heartbeat(queue.ToAll)
	}
}

// Term returns the term under which this center leads now, or 0. A center that
// does not lead serves no request, and its own CSGS requests are ignored.
func (m *Membership) Term() int64 {
	if m.cfg.Clock.Now().Before(m.leadUntil) && m.self.Term >= m.term {
		return m.self.Term
	}
	return 0
}

// Describe fills in the fields of s that are about the cluster.
func (m *Membership) Describe(s *meter.Stats) {
	for _, p := range m.peers {
		if p.alive() && !p.Center {
			s.Servers++
		}
	}
	if !m.self.Center {
		s.Servers++
	}
	s.LinkUp, s.RoundTrip = m.up, m.self.Delay
	s.Leader = m.leader != nil || m.Term() != 0
	s.Linked = m.up && (m.self.Center || m.leader != nil)
}

// IsShard reports whether id is that of a live game server's shard. Use it to check an id that a client has given.
func (m *Membership) IsShard(id string) bool {
	if p := m.peers[queue.NodeOf(id)]; p != nil && p.Center {
		return false
	}
	return m.alive(id) && slices.Contains(m.shardsAt(queue.NodeOf(id)), id)
}

// IsLocal reports whether id is that of this node, or of one of its shards.
func (m *Membership) IsLocal(id string) bool { return queue.NodeOf(id) == m.self.ID }

// Home returns the one of a server's shards that has a player, whenever the player is on that server.
func Home[Shard any](shards []Shard, player int64) Shard {
	return shards[uint64(player)%uint64(len(shards))]
}

// shardsAt returns the shards that an id stands for: all of a known node's, or else the id itself.
func (m *Membership) shardsAt(id string) []string {
	if id == m.self.ID {
		return m.self.Shards
	}
	if p := m.peers[id]; p != nil {
		return p.Shards
	}
	return []string{id}
}

// alive reports whether a shard's node is this one, or is heard.
func (m *Membership) alive(shard string) bool {
	return m.IsLocal(shard) || m.peers[queue.NodeOf(shard)].alive()
}

// knows reports whether id is that of a node that has been heard, or of one of its shards.
func (m *Membership) knows(id string) bool {
	node := queue.NodeOf(id)
	return (m.IsLocal(id) || m.peers[node] != nil) && (id == node || slices.Contains(m.shardsAt(node), id))
}

func (m *Membership) reachable(shard string) bool {
	return m.knows(shard) && (m.IsLocal(shard) || m.up && m.alive(shard))
}

// otherShards returns the shards of every live game server, except for this shard.
func (m *Membership) otherShards() []string {
	ids := slices.Delete(slices.Clone(m.self.Shards), m.cfg.Shard, m.cfg.Shard+1)
	for _, p := range m.peers {
		if p.alive() && !p.Center {
			ids = append(ids, p.Shards...)
		}
	}
	return ids
}
