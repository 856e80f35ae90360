package user

import (
	"time"

	"github.com/lamina-mmo/lamina/internal/engine/assembly"
	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/packets"
)

// SetFlags replaces what [Flag] reads on every shard, and which packets are switched
// off. Nobody may change the map afterwards.
func (l *Layer) SetFlags(t *Turn, flags map[string]any) {
	for _, shard := range l.shards {
		l.Hand(shard, func() { shard.useFlags(flags) })
	}
	// Waiting only now keeps an older map from overtaking a newer one.
	Gather(l, t, func(*Layer) any { return nil })
}

// PresetFlags is [Layer.SetFlags] for a layer that has all its handlers and does not run yet.
func (l *Layer) PresetFlags(flags map[string]any) {
	for _, shard := range l.shards {
		shard.useFlags(flags)
	}
}

func (l *Layer) useFlags(flags map[string]any) {
	l.flags = flags
	for _, h := range l.registry.handlers {
		if h.switchable() {
			h.off = flags[assembly.SwitchPrefix+h.info.Name] == false
		}
	}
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

// SetLimits changes four fields of every shard's [assembly.Config]. Players and requests
// that are over a lowered limit stay.
func (l *Layer) SetLimits(t *Turn, capacity, mailbox, bytesPerSecond int, loginTimeout time.Duration) {
	Gather(l, t, func(shard *Layer) any {
		shard.cfg.Capacity, shard.cfg.Mailbox, shard.cfg.LoginTimeout = capacity, mailbox, loginTimeout
		shard.limitAnswers(bytesPerSecond)
		shard.cluster.self.Capacity = capacity
		shard.introduce(queue.ToAll)
		return nil
	})
}
