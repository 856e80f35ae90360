package user

import (
	"fmt"
	"reflect"

	"github.com/lamina-mmo/lamina/internal/engine"
)

// A Scope is a [*Turn] or a [*Registry]. Either leads to the game's settings and data.
type Scope interface {
	shard() *engine.Shard
	data() *engine.Data
}

func (t *Turn) shard() *engine.Shard     { return t.inner().Shard() }
func (t *Turn) data() *engine.Data       { return t.inner().Data() }
func (r *Registry) shard() *engine.Shard { return r.inner().Shard() }
func (r *Registry) data() *engine.Data   { return r.shard().Data() }

// Settings returns the game's own settings. S is the type of server.Game's Settings.
// All shards share the result, so do not change it.
func Settings[S any](in Scope) *S { return as[S](in.shard().GameSettings(), "Settings") }

// Data returns the game's tables. T is the type that server.Game's Data reads. All shards share the result, so do not change it.
//
// An operator may load a new version while the server runs. A turn keeps the version that it saw first, also
// across waits. So call Data in each turn, and keep keys rather than rows in a state.
func Data[T any](in Scope) *T {
	var tables any
	if data := in.data(); data != nil {
		tables = data.Tables
	}
	return as[T](tables, "Data")
}

func as[T any](value any, field string) *T {
	typed, ok := value.(*T)
	switch {
	case value == nil:
		panic("user: the server.Game has no " + field)
	case !ok:
		panic(fmt.Sprintf("user: the game's %s is a %s, not a %s", field, reflect.TypeOf(value).Elem(), reflect.TypeFor[T]()))
	}
	return typed
}
