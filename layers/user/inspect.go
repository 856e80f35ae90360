package user

import "github.com/lamina-mmo/lamina/internal/engine/assembly"

// OnInspect sets what the console's players.inspect shows of the feature's state:
// a value that encoding/json can write. Without it nothing is shown, since a state
// may hold secrets. fn must change nothing.
func (f *Feature[S]) OnInspect(fn func(*S) any) {
	f.onInspect = func(p *player) any { return fn(f.stateOf(p)) }
}

// Inspect describes one of [Layer.Players].
func (l *Layer) Inspect(id int64) (_ assembly.Inspection, here bool) {
	stay, here := l.Stay(id)
	if !here {
		return assembly.Inspection{}, false
	}
	p := l.roll.byID[id]
	seen := assembly.Inspection{Stay: stay, Mailbox: len(p.mailbox.jobs), Features: map[string]any{}}
	if running := p.mailbox.turn.job.handler; p.mailbox.busy && running != nil {
		seen.Parked = running.info.Name
	}
	for _, f := range l.registry.features {
		if f.onInspect != nil && p.loaded&f.bit() != 0 {
			seen.Features[f.name] = f.onInspect(p)
		}
	}
	return seen, true
}
