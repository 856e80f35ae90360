package world

import (
	"maps"
	"slices"
	"time"

	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/internal/replica/snapshot"
	"github.com/lamina-mmo/lamina/layers/user"
)

const (
	// linkBytes is the budget of one tick's snapshot for another server.
	linkBytes = 256 << 10
	// silenceTime is how long another server's entities outlast word from it.
	silenceTime = 2 * time.Second
	// quietTime is the longest that a link with nothing to say stays quiet.
	quietTime = 250 * time.Millisecond
)

// A link joins our copy of a zone to another server's. Each side is to the other
// a viewer of all its own entities, so loss and delay are made up for as they are
// for clients. Whoever starts afresh takes a new end, and the other follows.
type link struct {
	zone             *Zone
	server           string
	ourEnd, theirEnd int64

	dialect  *dialect // theirs; nil until they have described it
	describe bool     // they have asked for ours
	view     snapshot.View
	replica  snapshot.Replica
	ackDue   bool
	silence  time.Duration // counted in our ticks, so that our own stall drops nobody
	sentAt   time.Time
	puzzled  bool // we have asked for their dialect
}

// link returns the link to a server, made if need be.
func (z *Zone) link(server string) *link {
	l := z.links[server]
	if l == nil {
		l = &link{zone: z, server: server, ourEnd: z.world.sequence.next()}
		l.reset()
		z.links[server] = l
	}
	return l
}

func (l *link) reset() {
	for c := range l.replica.All {
		l.copied(c, snapshot.Remove, 0)
	}
	l.view, l.replica = snapshot.View{}, snapshot.Replica{Changed: l.copied}
}

func (z *Zone) unlink(l *link) {
	l.reset()
	delete(z.links, l.server)
}

func (z *Zone) dropSilent() {
	for _, l := range z.links {
		l.silence += z.TickTime()
		if l.silence > max(silenceTime, 4*z.TickTime()) {
			z.unlink(l)
		}
	}
}

// sync sends each other server in the zone our own changes.
func (z *Zone) sync(t *user.Turn) {
	w := z.world
	z.sendChanges(t)
	if authority := z.assignment.Server; authority != "" && authority != w.shard.ID() && !z.closed {
		z.link(authority)
	}
	for _, l := range z.links {
		message := &clusterpb.GSGS_ZONE_SYNC_NOT{
			Server: w.shard.ID(), Assignment: z.assignment, Schema: z.own.schema, MyEnd: l.ourEnd, YourEnd: l.theirEnd, Ack: l.replica.Seq(),
			WantsDescription: l.puzzled, Events: z.unsent,
		}
		if l.describe {
			message.Description = z.own.description
		}
		if l.theirEnd != 0 {
			w.records, message.Seq = l.view.Encode(z.scene.Source(), w.records[:0], linkBytes)
			message.Records = w.records
		}
		if message.Seq == 0 && !l.ackDue && len(z.unsent) == 0 && t.Now().Sub(l.sentAt) < quietTime {
			continue
		}
		if z.term != 0 {
			message.Servers = z.heardServers()
		}
		l.ackDue, l.sentAt = false, t.Now()
		user.Post(t, l.server, message)
		w.metrics.syncBytesOut.Add(float64(message.SizeVT()))
	}
}

func (z *Zone) heardServers() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(z.links)), func(server string) bool { return z.links[server].theirEnd == 0 })
}

func (w *World) synced(t *user.Turn, message *clusterpb.GSGS_ZONE_SYNC_NOT) error {
	w.metrics.syncBytesIn.Add(float64(message.SizeVT()))
	id := message.Assignment.GetZone()
	z := w.zone(id)
	if w.named[id] == nil && homeOf(id) == t.Shard() && (z == nil || z.closed) {
		user.Post(t, message.Server, &clusterpb.GSGS_COPY_CLOSED_NOT{Id: id, Successor: w.ended[id].successor})
	}
	if z == nil {
		return nil
	}
	z.learn(message.Assignment)
	if z.scene == nil {
		return nil
	}
	for _, server := range message.Servers {
		if server != w.shard.ID() {
			z.link(server)
		}
	}
	for _, e := range message.Events {
		z.addEvent(e)
	}
	return z.link(message.Server).hear(message)
}

func (l *link) hear(message *clusterpb.GSGS_ZONE_SYNC_NOT) error {
	if overtaken(message.MyEnd, l.theirEnd) {
		return nil
	}
	theirs := l.zone.dialectOf(message)
	l.describe, l.puzzled = message.WantsDescription, theirs == nil
	l.ackDue = l.ackDue || l.describe || l.puzzled
	switch {
	case theirs == nil:
		l.silence = 0
		return nil
	case message.MyEnd != l.theirEnd:
		l.reset()
		l.theirEnd, l.dialect, l.replica.Format, l.ackDue = message.MyEnd, theirs, theirs.format, true
	}
	l.silence = 0
	if message.YourEnd != l.ourEnd {
		return nil
	}
	l.view.Ack(message.Ack)
	if message.Seq == 0 {
		return nil
	}
	l.ackDue = true
	_, err := l.replica.Apply(message.Seq, message.Records)
	if err != nil {
		l.zone.unlink(l)
	}
	return err
}

// copied carries a change in the other server's entities over to our zone.
func (l *link) copied(c *snapshot.Copy, op snapshot.Op, mask snapshot.Mask) {
	z := l.zone
	e, _ := c.Host.(*Entity)
	switch {
	case op == snapshot.Create:
		state, known := l.dialect.state(&c.State)
		// What a former authority has spawned has ended with that term, although that server may not have resigned yet.
		if !known || l.server != z.assignment.Server && z.world.classes[state.Class.Index] != z.world.Avatars() {
			return
		}
		// A player who has changed servers has the higher stamp; the other is its ghost.
		if old := z.Entity(c.ID); old == nil || old.home == l.server || old.body.State().Stamp <= c.Stamp {
			c.Host = z.add(state, l.server)
		}
	case e == nil || !e.Exists():
	case op == snapshot.Remove:
		z.remove(e)
	default:
		e.body.Place(l.dialect.position(&c.State))
		for i := range mask.Variables {
			if v, value := l.dialect.value(&c.State, i); v != nil && !e.decidedHere(v) {
				e.body.Store(v.Index, value)
			}
		}
	}
}
