package world

import (
	"maps"

	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/internal/replica/snapshot"
	"github.com/lamina-mmo/lamina/layers/user"
)

// This file carries changes to an entity's home, which may run another version of the game.

// A value is a variable's in the game's units, which mean the same in every version of the game.
type value struct {
	Number float64 `json:",omitempty"`
	Text   string  `json:",omitempty"`
}

// A change is a request to an entity's home, which leaves with the next tick.
type change struct {
	home string
	*clusterpb.GSGS_ENTITY_NOT
}

// A version orders the changes to one variable.
type version struct{ epoch, number int64 }

// tellHome queues a change. epoch is that of its writer: the term of the authority, or the epoch of the owner's session.
func (z *Zone) tellHome(e *Entity, epoch int64, c *clusterpb.GSGS_ENTITY_NOT) {
	c.Zone, c.Entity, c.Epoch, c.Sequence = z.ID(), e.ID(), epoch, z.world.sequence.next()
	z.changes = append(z.changes, change{e.home, c})
}

func (z *Zone) sendChanges(t *user.Turn) {
	for _, c := range z.changes {
		user.Notify(t, user.Server(c.home), c.GSGS_ENTITY_NOT)
	}
	z.changes = nil
}

func (w *World) entityChanged(_ *user.Turn, c *clusterpb.GSGS_ENTITY_NOT) error {
	z := w.zone(c.Zone)
	if z == nil {
		return nil
	}
	e := z.Entity(c.Entity)
	if e == nil || !e.body.Local() {
		return nil
	}
	if last := e.versions[c.Variable]; c.Epoch < last.epoch || c.Epoch == last.epoch && overtaken(c.Sequence, last.number) {
		return nil
	}
	if e.versions == nil {
		e.versions = map[string]version{}
	}
	e.versions[c.Variable] = version{c.Epoch, c.Sequence}
	if c.Variable == "" {
		e.place(pointOf(c.To))
	} else {
		e.store(c.Variable, value{c.Number, c.Text})
	}
	return nil
}

// store sets a variable by its name, for another server that may run another version of the game.
func (e *Entity) store(name string, to value) {
	v := e.class.shape.Variable(name)
	if v == nil {
		if e.foreign == nil {
			e.foreign = map[string]value{}
		}
		if _, has := e.foreign[name]; has || len(e.foreign) < snapshot.MaxVariables {
			e.foreign[name] = to
		}
	} else if stored, err := v.Value(to.Number, to.Text); err == nil { // A text may have become a number.
		e.body.Store(v.Index, stored)
	}
}

// values returns all its variables, by name.
func (e *Entity) values() map[string]value {
	values := map[string]value{}
	maps.Copy(values, e.foreign)
	for _, v := range e.class.shape.Variables {
		values[v.Name] = value{v.Number(&e.body), v.Text(&e.body)}
	}
	return values
}
