package user

import (
	"reflect"
	"time"

	"github.com/lamina-mmo/lamina/internal/engine"
)

// A Feature is one part of a game, with a state S for each player.
type Feature[S any] struct {
	feature  engine.Feature
	registry *Registry
}

// NewFeature adds a feature. At login, features are loaded
// in the order of adding, and an error fails the login. load runs again when the
// state cannot be trusted: after a panic, or a write whose result is out of date
// or unknown. With a nil load, the state starts as the zero S.
func NewFeature[S any](r *Registry, load func(*Turn) (*S, error)) *Feature[S] {
	f, state := &Feature[S]{registry: r}, reflect.TypeFor[S]()
	f.feature = engine.Feature{Name: state.String(), Typed: f, Empty: state.Size() == 0, New: func() any { return new(S) }}
	if load != nil {
		f.feature.Load = func(t *engine.Turn) (any, error) {
			loaded, err := load((*Turn)(t))
			if loaded == nil {
				return nil, err
			}
			return loaded, err
		}
	}
	r.inner().AddFeature(&f.feature)
	return f
}

// NewLazyFeature is [NewFeature] for a feature that most sessions never use. It adds nothing to a login.
// It is loaded when one of its handlers is first to run, or when a turn that can wait first calls
// [Feature.Of]. An error fails that turn. OnLeave runs only if it has been loaded. With an OnEnter, it is loaded at each login after all.
func NewLazyFeature[S any](r *Registry, load func(*Turn) (*S, error)) *Feature[S] {
	f := NewFeature(r, load)
	f.feature.Lazy = true
	return f
}

// Of returns the state of the turn's player. It lets one feature use another.
func (f *Feature[S]) Of(t *Turn) *S { return t.inner().State(&f.feature).(*S) }

// Peek returns the state of any player who is on the feature's shard, or nil. That player may be in the
// middle of a turn, so only read the state, and do not keep it across a wait. In a load, it returns the state
// that is about to be replaced.
func (f *Feature[S]) Peek(player int64) *S {
	state, _ := f.registry.inner().Shard().Players.State(&f.feature, player).(*S)
	return state
}

// StateIn returns the turn's player's state in the feature whose state is an S. It
// lets a package offer functions of a turn alone.
func StateIn[S any](t *Turn) *S {
	for _, f := range t.inner().Features() {
		if typed, ok := f.Typed.(*Feature[S]); ok {
			return typed.Of(t)
		}
	}
	panic("user: no feature with a " + reflect.TypeFor[S]().String() + " is registered")
}

// OnEnter sets the turn that brings a client up to date with pushes. It runs
// after a login, a move from another server, and a resume that has missed some.
func (f *Feature[S]) OnEnter(fn func(state *S, t *Turn, resumed bool) error) {
	f.feature.OnEnter = func(t *engine.Turn, resumed bool) error { return fn(f.Of((*Turn)(t)), (*Turn)(t), resumed) }
}

// OnLeave sets the feature's part of a player's last turn. Features leave in the
// reverse order of adding. While the database is away, its calls of [Await] wait for it. If
// fn fails with BUSY, UNAVAILABLE or OUTCOME_UNKNOWN all the same, it is run again as by [Retry].
func (f *Feature[S]) OnLeave(fn func(*S, *Turn) error) {
	f.feature.OnLeave = plain(func(t *Turn) error { return fn(f.Of(t), t) })
}

// OnInspect sets what the console's players.inspect shows of the feature's state:
// a value that encoding/json can write. Without it nothing is shown, since a state
// may hold secrets. fn must change nothing.
func (f *Feature[S]) OnInspect(fn func(*S) any) {
	f.feature.OnInspect = func(state any) any { return fn(state.(*S)) }
}

// A Timer is a turn that is yet to come. A player's timer ends with its session on
// this server, and when its feature's state is loaded again.
type Timer engine.Timer

// After runs fn as a turn of t's player once d has passed. A player can have
// 1,024 timers.
func (f *Feature[S]) After(t *Turn, d time.Duration, fn func(*S, *Turn) error) *Timer {
	return (*Timer)(t.inner().After(&f.feature, d, plain(func(t *Turn) error { return fn(f.Of(t), t) })))
}

// Stop cancels the timer, which may be nil, and reports whether it had yet to run.
func (t *Timer) Stop() bool { return (*engine.Timer)(t).Stop() }
