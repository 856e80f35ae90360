package user

import (
	"time"

	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/packets"
)

// SwitchPrefix and a packet's name make the flag that, while false, switches it off.
const SwitchPrefix = "packet."

// SetFlags replaces what [Flag] reads on every shard, and which packets are switched
// off. Nobody may change the map afterwards.
func SetFlags(t *Turn, flags map[string]any) {
	for _, l := range t.layer.shards {
		t.layer.Hand(l, func() {
			l.flags = flags
			for _, h := range l.registry.handlers {
				if h.switchable() {
					h.off = flags[SwitchPrefix+h.info.Name] == false
				}
			}
		})
	}
	// Waiting only now keeps an older map from overtaking a newer one.
	Gather(t, func(*Layer) any { return nil })
}

// switchable leaves out the framework's packets between members, without which
// no player could be saved, nor a switch be put back.
func (h *handler) switchable() bool {
	return h != nil && (h.info.Route == packets.CLGS || h.info.ID >= packets.FirstGameID)
}

// Switchable returns the packets that a flag can switch off, in order of id.
func (l *Layer) Switchable() (infos []packets.Info) {
	for _, h := range l.registry.handlers {
		if h.switchable() {
			infos = append(infos, h.info)
		}
	}
	return infos
}

// repeatsWrite reports whether t is for a resent request that has stored
// something. That is owed its first outcome, even if its packet is now off.
func (t *Turn) repeatsWrite() bool {
	return t.player != nil && t.job.seq != noSeq && t.player.requests.hasStored(uint32(t.job.seq))
}

// SetLimits changes three fields of every shard's [Config]. Players and requests
// that are over a lowered limit stay.
func SetLimits(t *Turn, capacity, mailbox int, loginTimeout time.Duration) {
	Gather(t, func(l *Layer) any {
		l.cfg.Capacity, l.cfg.Mailbox, l.cfg.LoginTimeout = capacity, mailbox, loginTimeout
		l.cluster.self.Capacity = capacity
		l.introduce(queue.ToAll)
		return nil
	})
}
