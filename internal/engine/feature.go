package engine

import "fmt"

// A Feature is one part of a game, with a state for each player. Its types are erased.
type Feature struct {
	Name  string
	Typed any        // the user.Feature that it belongs to
	New   func() any // makes a zero state
	Empty bool       // the state has no size, so it need not be kept
	// Load reads a player's state. If it is nil, the state starts as the zero state, and cannot fall behind the database.
	Load      func(*Turn) (any, error)
	Lazy      bool // it is loaded when a turn first needs it, and not at login
	OnEnter   func(t *Turn, resumed bool) error
	OnLeave   func(*Turn) error
	OnInspect func(state any) any

	index int
	slot  int // of its state among a player's; all that are empty share the first
}

// A featureStatus says how far a feature's state can be used for one player.
type featureStatus uint8

const (
	unloaded featureStatus = iota
	starting               // its first load is running
	stale                  // it has a state, which must be loaded again before a handler of the feature runs
	fresh
)

// A featureSet has a bit for each feature. From the 65th on, features share bits with earlier ones.
// That only makes a few more of them load again after a fault.
type featureSet uint64

const allFeatures = ^featureSet(0)

func (f *Feature) bit() featureSet { return 1 << (f.index % 64) }

// AddFeature registers a feature.
func (r *Registry) AddFeature(f *Feature) {
	if !f.Empty {
		r.slots++
		f.slot = r.slots
	}
	f.index, r.features = len(r.features), append(r.features, f)
}

// Features returns the features of the turn's shard, in the order of adding.
func (t *Turn) Features() []*Feature { return t.shard.registry.features }

// State returns the state that a feature has for the turn's player. A lazy feature is loaded first if need be.
func (t *Turn) State(f *Feature) any {
	p := t.mustPlayer()
	if f.Lazy && p.status[f.index] == unloaded && t.task.CanPark() {
		if err := t.refresh(f); err != nil {
			panic(abort{refusal: t.refusal(err), local: true})
		}
	}
	state := p.state(f)
	if state == nil {
		panic("user: feature " + f.Name + " is not loaded yet; add it before the features that use it, and use a lazy one only where the turn can wait")
	}
	t.touched |= f.bit()
	return state
}

// State returns the state that a feature has for any player on the shard, or nil.
func (all *PlayerIndex) State(f *Feature, player int64) any { return all.byID[player].state(f) }

func (p *player) hasLoaded(f *Feature) bool { return p.status[f.index] >= stale }

// isFresh reports whether a handler of f, which may be nil, can run without a load.
func (p *player) isFresh(f *Feature) bool { return f == nil || p.status[f.index] == fresh }

// state returns nil if p is nil, or if f has not been loaded for it.
func (p *player) state(f *Feature) any {
	switch {
	case p == nil || !p.hasLoaded(f):
		return nil
	case f.Empty:
		return f.New()
	case p.states[f.slot] == nil:
		p.states[f.slot] = f.New()
	}
	return p.states[f.slot]
}

// refresh loads f's state for the turn's player, unless it is fresh.
func (t *Turn) refresh(f *Feature) error {
	p := t.player
	if p.isFresh(f) {
		return nil
	}
	if f.Load != nil {
		// What is read must include every write that the player has made.
		if err := t.settle(); err != nil {
			return err
		}
		if err := t.saveDeferred(); err != nil {
			return err
		}
	}
	p.timers.stopAll(f)
	before := p.status[f.index]
	p.status[f.index] = max(before, starting)
	state, err := t.load(f)
	if err != nil {
		p.status[f.index] = before
		return fmt.Errorf("loading %s: %w", f.Name, err)
	}
	p.states[f.slot], p.status[f.index] = state, fresh
	return nil
}

func (t *Turn) load(f *Feature) (state any, err error) {
	if f.Load == nil {
		return nil, nil
	}
	err = t.Detached(func(t *Turn) (err error) {
		state, err = f.Load(t)
		return err
	})
	return state, err
}

// refreshAll loads every feature that is not fresh, except for lazy ones that are not in use. It stops at the first error.
func (t *Turn) refreshAll() error {
	for _, f := range t.Features() {
		if f.Lazy && !t.player.hasLoaded(f) {
			continue
		}
		if err := t.refresh(f); err != nil {
			return err
		}
	}
	return nil
}

// distrust has some features loaded again: before the player's next turn, or, should that fail, before
// the next turn that needs them. With storedOnly, it leaves out those that have no load function.
func (p *player) distrust(set featureSet, storedOnly bool) {
	if p.phase != playing {
		return
	}
	found := false
	for _, f := range p.shard.registry.features {
		if set&f.bit() != 0 && p.hasLoaded(f) && (f.Load != nil || !storedOnly) {
			p.status[f.index], found = stale, true
		}
	}
	if found {
		p.mailbox.postFirst(choreItem("reload", nil, (*Turn).refreshAll))
	}
}
