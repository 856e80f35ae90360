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

	view    snapshot.View
	replica snapshot.Replica
	ackDue  bool
	silence time.Duration // counted in our ticks, so that our own stall drops nobody
	sentAt  time.Time
	warned  bool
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
	l.view, l.replica = snapshot.View{}, snapshot.Replica{Format: l.zone.scene.Source().Format(), Changed: l.copied}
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
	if authority := z.assignment.Server; authority != "" && authority != w.shard.ID() {
		z.link(authority)
	}
	for _, l := range z.links {
		message := &clusterpb.GSGS_ZONE_SYNC_NOT{
			Server: w.shard.ID(), Assignment: z.assignment, Schema: z.schema, MyEnd: l.ourEnd, YourEnd: l.theirEnd, Ack: l.replica.Seq(),
		}
		if l.theirEnd != 0 {
			w.records, message.Seq = l.view.Encode(z.scene.Source(), w.records[:0], linkBytes)
			message.Records = w.records
		}
		if message.Seq == 0 && !l.ackDue && t.Now().Sub(l.sentAt) < quietTime {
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
	z := w.named[message.Assignment.GetZone()]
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
	return z.link(message.Server).hear(t, message)
}

func (l *link) hear(t *user.Turn, message *clusterpb.GSGS_ZONE_SYNC_NOT) error {
	switch {
	case overtaken(message.MyEnd, l.theirEnd):
		return nil
	case message.Schema != l.zone.schema:
		l.silence = 0
		if !l.warned {
			l.warned = true
			t.Log().Warn().Str("zone", l.zone.Map.Name).Str("server", l.server).Msg("that server has other classes or another map, so its players and ours do not see each other")
		}
		return nil
	case message.MyEnd != l.theirEnd:
		l.reset()
		l.theirEnd, l.ackDue = message.MyEnd, true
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
	case op == snapshot.Create && l.server != z.assignment.Server && z.world.classes[c.Class.Index] != z.world.Avatars():
		// A former authority has spawned it. It has ended with that term, although that server may not have resigned yet.
	case op == snapshot.Create:
		// A player who has changed servers has the higher stamp; the other is its ghost.
		if old := z.Entity(c.ID); old == nil || old.home == l.server || old.body.State().Stamp <= c.Stamp {
			state := c.State
			state.Values = slices.Clone(c.Values)
			c.Host = z.add(state, l.server)
		}
	case e == nil || !e.Exists():
	case op == snapshot.Remove:
		z.remove(e)
	default:
		e.body.Place(c.X, c.Y)
		for i := range mask.Variables {
			// What the authority writes comes back as an echo, which may be out of date.
			if !z.inCharge() || e.class.shape.Variables[i].Writer != Authority {
				e.body.Store(i, c.Values[i])
			}
		}
	}
}
