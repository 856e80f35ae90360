package engine

import (
	"slices"

	"github.com/lamina-mmo/lamina/internal/engine/cluster"
	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/internal/engine/writes"
	"github.com/lamina-mmo/lamina/packets"
)

// joinCluster gives the shard its view of the other nodes.
func (s *Shard) joinCluster(incarnation uint64) {
	cfg := &s.cfg
	s.Cluster = cluster.NewMembership(cluster.Config{
		Self:        cluster.Node{ID: cfg.ID, Center: cfg.Center, Capacity: cfg.Capacity, Addresses: cfg.Addresses, Build: cfg.Build},
		Incarnation: incarnation, Shard: s.index, Inboxes: cfg.Deliveries, Link: cfg.Messages, RequestTimeout: cfg.RequestTimeout,
		Clock: s.clock, Stats: &s.stats, Log: cfg.Log, Players: s.Seats.used,
		OnLeader: func() {
			for _, fn := range s.registry.onLinked {
				s.Spawn("linked", fn)
			}
		},
		OnConflict: func() {
			if s.stop.cancel != nil {
				s.stop.cancel()
			}
		},
	})
	s.exchanges = cluster.NewExchanges(s.Cluster, cluster.Local{
		IsHere:    func(who cluster.Identity) bool { return s.Players.find(who) != nil },
		IsMoving:  s.Players.isMoving,
		FindActor: s.Actors.find,
	})
	s.served = cluster.NewServed(s.Cluster)
	s.clock.Repeat(cluster.RecentAge, s.broadcasts.seen.Age)
	s.clock.Repeat(trimBroadcastsEvery, s.broadcasts.trim)
}

// open acts on a message from a shard, which may be this one.
func (s *Shard) open(e *clusterpb.Envelope) {
	switch e.Kind {
	case clusterpb.Envelope_ABSENT, clusterpb.Envelope_LATER, clusterpb.Envelope_MOVED, clusterpb.Envelope_TAKEN, clusterpb.Envelope_DONE:
		s.exchanges.Answered(e)
	case clusterpb.Envelope_RECEIVED:
		s.served.Received(e)
	case clusterpb.Envelope_DEBTS:
		if !s.cfg.Center && cluster.Home(s.shards, e.Player) == s {
			s.rates.Adopt(e.Player, e.DebtsMs)
		}
	case clusterpb.Envelope_POST:
		if e.ActorKind != "" {
			s.Actors.openPost(e)
		} else if it, refusal := s.unpack(e.Frame, packets.NOT, ForShard); refusal == nil {
			_ = s.listen(it) // it may be lost
		}
	case clusterpb.Envelope_BROADCAST:
		if !s.cfg.Center {
			s.Cluster.Reply(e, cluster.Done(s.broadcasts.open(e)))
		}
	case clusterpb.Envelope_MESSAGE, clusterpb.Envelope_REQUEST:
		switch {
		case e.ActorKind != "":
			s.Actors.open(e)
		case !e.ForPlayer:
			s.openRequest(e)
		case !s.cfg.Center:
			s.openForPlayer(e)
		}
	}
}

func forClient(frame []byte) bool {
	h, _ := packets.ParseHeader(frame)
	return h.Route == packets.GSCL
}

// unpack finds the handler for a frame that a shard has sent, and decodes its packet.
func (s *Shard) unpack(frame []byte, kind packets.Kind, whom ...Audience) (item, *packets.Error) {
	h, ok := packets.ParseHeader(frame)
	handler := s.registry.handler(h.ID)
	if !ok || handler == nil || handler.Info.Route != h.Route || handler.Info.Kind != kind || !slices.Contains(whom, handler.Audience) {
		return item{}, packets.Errorf(packets.Unavailable, "%s has no handler of this sort for packet %d", s.cfg.ID, h.ID)
	}
	return handler.decode(frame)
}

func (h *Handler) decode(frame []byte) (item, *packets.Error) {
	_, body, _, whole := packets.CutFrame(frame)
	if !whole {
		return item{}, packets.Errorf(packets.BadRequest, "the frame of %s is cut short", h.Info.Name)
	}
	it := item{handler: h, packet: h.NewPacket(), seq: noSeq, size: int32(len(body))}
	return it, packets.RefusalOf(packets.Decode(it.packet, body))
}

// listen starts the turn for a one-way packet to the shard as a whole.
func (s *Shard) listen(it item) *packets.Error {
	if s.sched.ParkedCount() >= s.cfg.Capacity+maxServing {
		s.stats.Shed++
		return cluster.ErrBusy
	}
	(&Turn{shard: s, item: it}).wake()
	return nil
}

func (s *Shard) openForPlayer(e *clusterpb.Envelope) {
	who := cluster.Identity{ID: e.Player, NameKey: e.Name}
	switch p := s.Players.find(who); {
	// A load may yet fail, and a message that was acknowledged would then be lost.
	case p == nil && s.Players.isMoving(who), p != nil && p.phase == loading:
		s.Cluster.ReplyWith(e, clusterpb.Envelope_LATER)
	case p == nil:
		s.Cluster.ReplyWith(e, clusterpb.Envelope_ABSENT)
	case e.Kind == clusterpb.Envelope_REQUEST:
		p.answerAtOnce(e)
	default:
		lastPush := p.memory.Pushes.Last()
		reply := cluster.Done(p.deliver(e))
		reply.Player, reply.Name = p.Player, p.Name
		if e.Watched && reply.Code == "" {
			p.replyWhenSeen(lastPush, e, reply)
		} else {
			s.Cluster.Reply(e, reply)
		}
	}
}

// answerAtOnce answers a request for the player outside its mailbox, so that no turn waits for another.
func (p *player) answerAtOnce(e *clusterpb.Envelope) {
	s := p.shard
	it, refusal := s.unpack(e.Frame, packets.REQ, ForPlayer)
	if refusal != nil {
		s.Cluster.Reply(e, cluster.Done(refusal))
		return
	}
	s.serving++
	it.envelope = e
	s.runAtOnce(Turn{player: p, item: it})
}

// deliver gives the player the packet in e, if there is one and the player has not had it.
func (p *player) deliver(e *clusterpb.Envelope) *packets.Error {
	id := writes.MessageID(e.Origin)
	if len(e.Frame) == 0 || p.ignores(e.Sender) || p.memory.HasReceived(id) {
		return nil
	}
	if !p.admitSpoken(e) {
		p.shard.stats.Shed++
		return errFlooded
	}
	if forClient(e.Frame) {
		p.push(e.Frame)
	} else if refusal := p.handle(e.Frame); refusal != nil {
		return refusal
	}
	p.memory.MarkReceived(id)
	return nil
}

// handle decodes a one-way frame, and runs or queues the player's handler for it.
func (p *player) handle(frame []byte) *packets.Error {
	it, refusal := p.shard.unpack(frame, packets.NOT, ForPlayer)
	if refusal == nil && it.handler.screen != nil {
		refusal = packets.RefusalOf(it.handler.screen(p.Player, it.packet))
	}
	switch {
	case refusal != nil:
		return refusal
	case p.runsAtOnce(it.handler):
		p.shard.runAtOnce(Turn{player: p, item: it})
	case !p.mailbox.post(&it):
		p.shard.stats.Shed++
		return errMailboxFull
	}
	return nil
}
