package engine

import (
	"cmp"
	"slices"
	"time"

	"github.com/lamina-mmo/lamina/packets"
)

// SwitchPrefix and a packet's name make the flag that, while false, switches the packet off.
const SwitchPrefix = "packet."

// Flag returns the value of a feature flag, or nil.
func (t *Turn) Flag(name string) any { return t.shard.flags[name] }

// SetFlags replaces the flags on every shard, and so which packets are switched
// off. Nobody may change the map afterwards.
func (t *Turn) SetFlags(flags map[string]any) {
	for _, shard := range t.shard.shards {
		t.shard.Hand(shard, func() { shard.useFlags(flags) })
	}
	// Waiting only now keeps an older map from overtaking a newer one.
	Gather(t, func(*Shard) any { return nil })
}

// PresetFlags is [Turn.SetFlags] for a node that has all its handlers and does not run yet.
func (s *Shard) PresetFlags(flags map[string]any) {
	for _, shard := range s.shards {
		shard.useFlags(flags)
	}
}

func (s *Shard) useFlags(flags map[string]any) {
	s.flags = flags
	for _, h := range s.registry.switchable() {
		h.off = flags[SwitchPrefix+h.Info.Name] == false
	}
}

// switchable returns the handlers that a flag can switch off. It leaves out the framework's packets
// between nodes. Without them no player could be saved, and no switch could be put back.
func (r *Registry) switchable() []*Handler {
	all := slices.DeleteFunc(slices.Clone(r.handlers), func(h *Handler) bool {
		return h == nil || h.Info.Route != packets.CLGS && h.Info.ID < packets.FirstGameID
	})
	for _, k := range r.shard.Actors.kinds {
		for _, h := range k.handlers {
			if h.Info.Route == packets.GSGS && h.Info.ID >= packets.FirstGameID { // a client's request is refused in its player's turn
				all = append(all, h)
			}
		}
	}
	return all
}

// Switchable returns the packets that a flag can switch off, in order of id.
func (r *Registry) Switchable() (infos []packets.Info) {
	for _, h := range r.switchable() {
		infos = append(infos, h.Info)
	}
	slices.SortFunc(infos, func(a, b packets.Info) int { return cmp.Compare(a.ID, b.ID) })
	return slices.Compact(infos)
}

// SetLimits changes four fields of every shard's [Config]. Players and requests
// that are over a lowered limit stay.
func (t *Turn) SetLimits(capacity, mailbox, bytesPerSecond int, loginTimeout time.Duration) {
	Gather(t, func(s *Shard) any {
		s.cfg.Capacity, s.cfg.Mailbox, s.cfg.LoginTimeout = capacity, mailbox, loginTimeout
		s.costs.limitAnswers(bytesPerSecond)
		s.Cluster.SetCapacity(capacity)
		return nil
	})
}
