package user

import (
	"fmt"
	"hash/fnv"
	"slices"
	"time"

	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/packets"
)

const (
	maxChannels = 256  // that one player is in
	maxIgnored  = 4096 // by one player

	// The latest broadcasts are kept, for players who were between servers.
	keepBroadcasts    = 10 * time.Second
	maxKeptBroadcasts = 1024
)

// Join puts the turn's player in a [Channel] for its stay on this server, so a
// feature joins when it loads. A player can be in 256.
func (t *Turn) Join(channel string) {
	p, r := t.mustPlayer(), &t.layer.roll
	if slices.Contains(p.channels, channel) {
		return
	}
	if len(p.channels) == maxChannels {
		panic(fmt.Sprintf("user: a player can be in at most %d channels", maxChannels))
	}
	if r.channels[channel] == nil {
		r.channels[channel] = map[int64]*player{}
	}
	r.channels[channel][p.Player] = p
	p.channels = append(p.channels, channel)
}

// Part undoes Join.
func (t *Turn) Part(channel string) { t.layer.roll.part(t.mustPlayer(), channel) }

func (r *roll) part(p *player, channel string) {
	p.channels = slices.DeleteFunc(p.channels, func(name string) bool { return name == channel })
	if members := r.channels[channel]; members[p.Player] == p {
		if delete(members, p.Player); len(members) == 0 {
			delete(r.channels, channel)
		}
	}
}

// Ignore sets the players whose packets (see [Address.From]) the turn's player
// does not get during its stay on this server. There can be 4,096.
func (l *Layer) Ignore(t *Turn, players []int64) {
	if len(players) > maxIgnored {
		panic(fmt.Sprintf("user: a player can ignore at most %d others", maxIgnored))
	}
	t.mustPlayer().ignored = slices.Sorted(slices.Values(players))
}

func (p *player) ignores(sender int64) bool {
	_, found := slices.BinarySearch(p.ignored, sender)
	return found
}

// broadcasts is what this server has heard that was for a crowd.
type broadcasts struct {
	seen   recent[uint64, struct{}]
	latest []broadcast
}

type broadcast struct {
	*clusterpb.Envelope
	id uint64 // identifies the message together with its broadcast address
	at time.Time
}

func (b *broadcasts) trim(now time.Time) {
	for len(b.latest) > maxKeptBroadcasts || len(b.latest) > 0 && now.Sub(b.latest[0].at) > keepBroadcasts {
		b.latest[0], b.latest = broadcast{}, b.latest[1:]
	}
}

func (l *Layer) openBroadcast(e *clusterpb.Envelope) *packets.Error {
	all, b := &l.cluster.broadcasts, broadcast{e, crowdID(e), l.now}
	if !forClient(e.Frame) {
		switch j, refusal := l.unpack(e.Frame, packets.NOT, members, players); {
		case refusal != nil:
			return refusal
		case j.handler.audience == members:
			return l.listenOnce(messageID(e.Origin), j)
		}
	}
	if _, repeat := all.seen.get(b.id); repeat {
		return nil
	}
	all.seen.put(b.id, struct{}{})
	all.latest = append(all.latest, b)
	all.trim(l.now)
	crowd := l.roll.byID
	if e.Channel != "" {
		crowd = l.roll.channels[e.Channel]
	}
	for _, p := range crowd {
		l.show(p, b)
	}
	return nil
}

// crowdID tells apart the broadcast addresses that one SendAll sends its packet to.
func crowdID(e *clusterpb.Envelope) uint64 {
	crowd := fnv.New64a()
	_, _ = crowd.Write([]byte(e.Channel + "\x00" + e.Name)) // it never fails
	return mix(int64(messageID(e.Origin)), int64(crowd.Sum64()), e.Player)
}

// listenOnce is listen for a message that may be a repeat. A message that is refused may be sent again.
func (l *Layer) listenOnce(id uint64, j job) *packets.Error {
	seen := &l.cluster.broadcasts.seen
	if _, repeat := seen.get(id); repeat {
		return nil
	}
	refusal := l.listen(j)
	if refusal == nil {
		seen.put(id, struct{}{})
	}
	return refusal
}

// listen starts the turn of a handler registered with Listen.
func (l *Layer) listen(j job) *packets.Error {
	if l.parked >= l.cfg.Capacity+maxServing {
		l.stats.Shed++
		return errClusterBusy
	}
	l.wake(&Turn{layer: l, job: j})
	return nil
}

// show gives a broadcast to one of its crowd. A push goes out unnumbered, and
// shares its bytes with all the others.
func (l *Layer) show(p *player, b broadcast) {
	if p.phase == loading || p.arrival.had(b.id) || p.ignores(b.Sender) || (identity{b.Player, b.Name}).is(p) {
		return
	}
	push := forClient(b.Frame)
	if push && b.Channel != "" {
		p.noteChannel(l.uptime())
	}
	if push && p.conn == nil || !push && p.phase != playing {
		return
	}
	if b.Overlapping {
		if p.received.has(messageID(b.Origin)) {
			return
		}
		p.received.add(messageID(b.Origin))
	}
	if !push {
		_ = l.hand(p, b.Frame) // one full mailbox must not fail the whole broadcast
		return
	}
	p.notePush(b.Frame)
	l.depart(queue.Departure{Conn: p.conn.id, Frames: b.Frame, Bulk: true})
}

// noteChannel remembers that a channel has a push for p. Such a push is not kept, so a
// resume after it may not be complete.
func (p *player) noteChannel(now time.Duration) {
	p.pushes.channelAt = max(now, 1)
	if p.exit != nil && p.conn == nil && p.exit.missedChannelAt == 0 {
		p.exit.missedChannelAt = p.pushes.channelAt
	}
}
