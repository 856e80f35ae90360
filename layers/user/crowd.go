package user

import (
	"fmt"
	"slices"
	"time"

	"github.com/lamina-mmo/lamina/internal/clusterpb"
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
	id uint64
	at time.Time
}

func (b *broadcasts) trim(now time.Time) {
	for len(b.latest) > maxKeptBroadcasts || len(b.latest) > 0 && now.Sub(b.latest[0].at) > keepBroadcasts {
		b.latest[0], b.latest = broadcast{}, b.latest[1:]
	}
}

func (l *Layer) openBroadcast(e *clusterpb.Envelope) *packets.Error {
	all, b := &l.cluster.broadcasts, broadcast{e, messageID(e.Origin), l.now}
	if _, repeat := all.seen.get(b.id); repeat {
		return nil
	}
	all.seen.put(b.id, struct{}{})
	if !forClient(e.Frame) {
		switch j, refusal := l.unpack(e.Frame, packets.NOT, members, players); {
		case refusal != nil:
			return refusal
		case j.handler.audience == members:
			return l.listen(j)
		}
	}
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
	switch {
	case p.phase == loading || p.arrival.had(b.id) || p.ignores(b.Sender) || (identity{b.Player, b.Name}).is(p):
	case !forClient(b.Frame):
		if p.phase == playing {
			_ = l.hand(p, b.Frame) // one full mailbox is no reason to fail the crowd
		}
	case p.conn != nil:
		p.notePush(b.Frame)
		l.depart(queue.Departure{Conn: p.conn.id, Frames: b.Frame, Bulk: true})
	}
}
