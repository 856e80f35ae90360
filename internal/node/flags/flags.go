// Package flags keeps the user layer's feature flags equal to the stored ones.
// It runs in the user layer's turns.
package flags

import (
	"encoding/json"
	"maps"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/lamina-mmo/lamina/internal/database/procs"
	"github.com/lamina-mmo/lamina/internal/engine"
	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
)

const (
	// reloadPause is how long a server that missed the word keeps an old value.
	reloadPause   = 5 * time.Second
	maxNameBytes  = 200
	maxValueBytes = 16 << 10
)

// Flags is the flags of one node. They belong to its first shard.
type Flags struct {
	// OnChange, if set, is given the flags each time that they have been read. It must not change them.
	OnChange func(map[string]any)

	layer           *engine.Shard
	values          map[string]any
	started, newest int // counts of loads, so that a slow one cannot undo a later one
}

// Register starts following the stored flags. Call Preset or Load before players come.
func Register(l *engine.Shard) *Flags {
	f := &Flags{layer: l}
	r := builtin.Registry(l)
	r.OnLinked(f.Load)
	r.Every(reloadPause, f.Load)
	user.Listen(r, func(t *user.Turn, _ *clusterpb.GSGS_FLAGS_NOT) error { return f.Load(t) })
	user.Serve(r, f.switchableAsked)
	return f
}

// Parse reads a result of [procs.AllFlags].
func Parse(text string) (values map[string]any, err error) {
	err = json.Unmarshal([]byte(text), &values)
	return values, err
}

// Preset gives a layer that does not run yet its first flags.
func (f *Flags) Preset(values map[string]any) {
	f.values = values
	f.layer.PresetFlags(values)
}

// Load reads the stored flags.
func (f *Flags) Load(t *user.Turn) error {
	f.started++
	mine := f.started
	text, err := user.Await(t, procs.AllFlags{})
	if err != nil || mine < f.newest {
		return err
	}
	values, err := Parse(text)
	if err != nil {
		return err
	}
	f.values, f.newest = values, mine
	if f.OnChange != nil {
		f.OnChange(values)
	}
	builtin.Turn(t).SetFlags(values)
	return nil
}

// All returns a copy of the flags.
func (f *Flags) All() map[string]any { return maps.Clone(f.values) }

// Set stores a flag for the whole cluster. A nil value removes it.
func (f *Flags) Set(t *user.Turn, name string, value any) error {
	if name == "" || len(name) > maxNameBytes || !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) {
		return packets.Errorf(packets.BadRequest, "a flag's name is 1 to %d bytes of text", maxNameBytes)
	}
	switch value.(type) {
	case nil, bool, int64, float64, string:
	default:
		return packets.Errorf(packets.BadRequest, "a flag is a boolean, a number or a string")
	}
	text, err := json.Marshal(value)
	if err != nil || len(text) > maxValueBytes {
		return packets.Errorf(packets.BadRequest, "a flag's number is finite, and its string has at most %d bytes", maxValueBytes)
	}
	if err := CheckMinClient(value); name == MinClient && err != nil {
		return err
	}
	if err := f.checkSwitch(t, name, value); err != nil {
		return err
	}
	if _, err := user.Await(t, procs.SetFlag{Name: name, Value: string(text)}); err != nil {
		return err
	}
	user.Notify(t, user.AllServers(), &clusterpb.GSGS_FLAGS_NOT{})
	return f.Load(t)
}
