package user

import (
	"fmt"
	"reflect"
)

// maxFeatures is the number of bits in a featureSet.
const maxFeatures = 64

// A featureSet has one bit for each feature, by index.
type featureSet uint64

// A feature is a Feature without its type.
type feature struct {
	name    string
	typed   any // the *Feature
	index   int
	slot    int  // of its state among a player's; all that are empty share the first
	stored  bool // it has a load function, so its state can fall behind the database
	load    func(*Turn) error
	onEnter func(t *Turn, resumed bool) error
	onLeave func(*Turn) error

	onInspect func(*player) any
}

func (f *feature) bit() featureSet { return 1 << f.index }

// A Feature is one part of a game, with a state S for each player.
type Feature[S any] struct {
	feature
	registry *Registry
}

// NewFeature adds a feature; a server can have 64. At login, features are loaded
// in the order of adding, and an error fails the login. load runs again when the
// state cannot be trusted: after a panic, or a write whose result is out of date
// or unknown. With a nil load, the state starts as the zero S.
func NewFeature[S any](r *Registry, load func(*Turn) (*S, error)) *Feature[S] {
	if len(r.features) == maxFeatures {
		panic(fmt.Sprintf("user: a server can have at most %d features", maxFeatures))
	}
	f := &Feature[S]{registry: r, feature: feature{
		name:   reflect.TypeFor[S]().String(),
		index:  len(r.features),
		stored: load != nil,
	}}
	if reflect.TypeFor[S]().Size() > 0 {
		r.slots++
		f.slot = r.slots
	}
	if load == nil {
		load = func(*Turn) (*S, error) { return nil, nil } // stateOf makes it, if it is ever needed
	}
	f.load = func(t *Turn) error {
		state, err := load(t)
		if err == nil {
			t.player.states[f.slot], t.player.loaded = state, t.player.loaded|f.bit()
		}
		return err
	}
	f.typed, r.features = f, append(r.features, &f.feature)
	return f
}

// Of returns the state of the turn's player. It lets one feature use another.
func (f *Feature[S]) Of(t *Turn) *S {
	state := f.stateOf(t.mustPlayer())
	if state == nil {
		panic("user: feature " + f.name + " is not loaded yet; add it before the features that use it")
	}
	t.touched |= f.bit()
	return state
}

// StateIn returns the turn's player's state in the feature whose state is an S. It
// lets a package offer functions of a turn alone.
func StateIn[S any](t *Turn) *S {
	for _, f := range t.layer.registry.features {
		if typed, ok := f.typed.(*Feature[S]); ok {
			return typed.Of(t)
		}
	}
	panic("user: no feature with a " + reflect.TypeFor[S]().String() + " is registered")
}

// OnEnter sets the turn that brings a client up to date with pushes. It runs
// after a login, a move from another server, and a resume that has missed some.
func (f *Feature[S]) OnEnter(fn func(state *S, t *Turn, resumed bool) error) {
	f.onEnter = func(t *Turn, resumed bool) error { return fn(f.Of(t), t, resumed) }
}

// OnLeave sets the feature's part of a player's last turn. Features leave in the
// reverse order of adding. While the database is away, its calls of [Await] wait for it. If
// fn fails with BUSY, UNAVAILABLE or OUTCOME_UNKNOWN all the same, it is run again as by [Retry].
func (f *Feature[S]) OnLeave(fn func(*S, *Turn) error) {
	f.onLeave = func(t *Turn) error { return fn(f.Of(t), t) }
}

// StateOf returns a feature's state for any player on this layer, or nil.
func StateOf[S any](l *Layer, f *Feature[S], player int64) *S {
	return f.stateOf(l.roll.byID[player])
}

func (f *Feature[S]) stateOf(p *player) *S {
	switch {
	case p == nil || p.loaded&f.bit() == 0:
		return nil
	case f.slot == 0:
		return new(S)
	}
	state := p.states[f.slot].(*S)
	if state == nil {
		state = new(S)
		p.states[f.slot] = state
	}
	return state
}

// refresh loads f's state for the turn's player, unless it is fresh.
func (t *Turn) refresh(f *feature) error {
	p := t.player
	if f == nil || p.stale&f.bit() == 0 {
		return nil
	}
	if f.stored {
		// What is read must include every write that the player has made.
		if err := t.settle(); err != nil {
			return err
		}
		if err := t.saveBehind(); err != nil {
			return err
		}
	}
	t.layer.stopTimers(p, f)
	// A load is not part of the request that may follow it, so it has its own keys and effects.
	request := t.progress
	t.progress = progress{loading: true}
	defer func() {
		request.touched |= t.touched
		t.progress = request
	}()
	if err := t.contain(f.load); err != nil {
		return fmt.Errorf("loading %s: %w", f.name, err)
	}
	p.stale &^= f.bit()
	return nil
}

// refreshAll loads every feature that is not fresh, and stops at the first error.
func (t *Turn) refreshAll() error {
	for _, f := range t.layer.registry.features {
		if err := t.refresh(f); err != nil {
			return err
		}
	}
	return nil
}

// distrust has the given features of p loaded again: before its next turn, or,
// should that fail, before the next turn that needs them.
func (l *Layer) distrust(p *player, set featureSet) {
	if set == 0 || p.phase != playing {
		return
	}
	p.stale |= set
	l.postFirst(&p.mailbox, job{handler: chore("reload", nil, (*Turn).refreshAll), seq: noSeq})
}

// storedFeatures returns the features that have a load function.
func (r *Registry) storedFeatures() (set featureSet) {
	for _, f := range r.features {
		if f.stored {
			set |= f.bit()
		}
	}
	return set
}
