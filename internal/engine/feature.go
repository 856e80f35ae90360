package engine

import "fmt"

// maxFeatures is the number of bits in a featureSet.
const maxFeatures = 64

// A featureSet has one bit for each feature, by index.
type featureSet uint64

// A Feature is one part of a game, with a state for each player. Its types are erased.
type Feature struct {
	Name  string
	Typed any        // the user.Feature that it belongs to
	New   func() any // makes a zero state
	Empty bool       // the state has no size, so it need not be kept
	// Load reads a player's state. If it is nil, the state starts as the zero state, and cannot fall behind the database.
	Load      func(*Turn) (any, error)
	OnEnter   func(t *Turn, resumed bool) error
	OnLeave   func(*Turn) error
	OnInspect func(state any) any

	index int
	slot  int // of its state among a player's; all that are empty share the first
}

func (f *Feature) bit() featureSet { return 1 << f.index }

// AddFeature registers a feature.
func (r *Registry) AddFeature(f *Feature) {
	if len(r.features) == maxFeatures {
		panic(fmt.Sprintf("user: a server can have at most %d features", maxFeatures))
	}
	if !f.Empty {
		r.slots++
		f.slot = r.slots
	}
	f.index, r.features = len(r.features), append(r.features, f)
}

// Features returns the features of the turn's shard, in the order of adding.
func (t *Turn) Features() []*Feature { return t.shard.registry.features }

// State returns the state that a feature has for the turn's player.
func (t *Turn) State(f *Feature) any {
	state := t.mustPlayer().state(f)
	if state == nil {
		panic("user: feature " + f.Name + " is not loaded yet; add it before the features that use it")
	}
	t.touched |= f.bit()
	return state
}

// State returns the state that a feature has for any player on the shard, or nil.
func (all *PlayerIndex) State(f *Feature, player int64) any { return all.byID[player].state(f) }

// state returns nil if p is nil, or if f has not been loaded for it.
func (p *player) state(f *Feature) any {
	switch {
	case p == nil || p.loaded&f.bit() == 0:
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
	if f == nil || p.stale&f.bit() == 0 {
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
	state, err := t.load(f)
	if err != nil {
		return fmt.Errorf("loading %s: %w", f.Name, err)
	}
	p.states[f.slot], p.loaded, p.stale = state, p.loaded|f.bit(), p.stale&^f.bit()
	return nil
}

func (t *Turn) load(f *Feature) (state any, err error) {
	if f.Load == nil {
		return nil, nil
	}
	// A load is not part of the request that may follow it, so it has its own keys and outcomes.
	request := t.progress
	t.progress = progress{loading: true}
	defer func() {
		request.touched |= t.touched
		t.progress = request
	}()
	err = t.contain(func(t *Turn) (err error) {
		state, err = f.Load(t)
		return err
	})
	return state, err
}

// refreshAll loads every feature that is not fresh, and stops at the first error.
func (t *Turn) refreshAll() error {
	for _, f := range t.Features() {
		if err := t.refresh(f); err != nil {
			return err
		}
	}
	return nil
}

// distrust has the given features loaded again: before the player's next turn, or,
// should that fail, before the next turn that needs them.
func (p *player) distrust(set featureSet) {
	if set == 0 || p.phase != playing {
		return
	}
	p.stale |= set
	p.mailbox.postFirst(choreItem("reload", nil, (*Turn).refreshAll))
}

// storedFeatures returns the features that have a load function.
func (r *Registry) storedFeatures() (set featureSet) {
	for _, f := range r.features {
		if f.Load != nil {
			set |= f.bit()
		}
	}
	return set
}
