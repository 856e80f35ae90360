package mapactor

import (
	"cmp"
	"errors"
	"fmt"
	"math/bits"
	"slices"

	"github.com/lamina-mmo/lamina/internal/replica/scene"
	"github.com/lamina-mmo/lamina/internal/replica/snapshot"
	"github.com/lamina-mmo/lamina/packets/pb"
)

// maxCheckpoint is the most bytes in a checkpoint.
const maxCheckpoint = 32 << 10

// A Checkpoint is a saved map that has been checked against its kind. The zero value is a new map.
type Checkpoint struct{ saved *pb.MapCheckpoint }

// Bytes returns what [Kind.Parse] takes.
func (c Checkpoint) Bytes() []byte {
	data, _ := c.saved.MarshalVT() // it cannot fail
	return data
}

// Checkpoint returns the map as it is now.
func (a *Actor) Checkpoint() Checkpoint {
	saved := new(pb.MapCheckpoint)
	for _, g := range a.guests {
		saved.Entities = append(saved.Entities, encodeEntity(g.avatar.State(), uint64(g.seat)))
	}
	a.Scene.All(nil, func(e *scene.Entity) bool {
		if !e.IsAvatar() {
			saved.Entities = append(saved.Entities, encodeEntity(e.State(), e.ID()&^scene.SpawnedBit))
		}
		return true
	})
	slices.SortFunc(saved.Entities, func(a, b *pb.MapEntity) int {
		return cmp.Or(cmp.Compare(a.Class, b.Class), cmp.Compare(a.Serial, b.Serial))
	})
	if a.logic.Save != nil {
		saved.Logic = a.logic.Save()
	}
	return Checkpoint{saved}
}

// firstSaved returns the index of a class's first variable that is saved. An avatar's name is not saved: it comes from the server's roster.
func firstSaved(class *snapshot.Class) int {
	if class.Index == 0 {
		return 1
	}
	return 0
}

func encodeEntity(s *snapshot.State, serial uint64) *pb.MapEntity {
	e := &pb.MapEntity{Serial: serial, Class: uint32(s.Class.Index), Owner: s.Owner, X: uint32(s.X), Y: uint32(s.Y)}
	for i := firstSaved(s.Class); i < len(s.Values); i++ {
		if s.Class.Texts&snapshot.Variable(i) != 0 {
			e.Texts = append(e.Texts, s.Values[i].Text)
		} else {
			e.Numbers = append(e.Numbers, s.Values[i].Number)
		}
	}
	return e
}

// Parse reads a checkpoint that a host has made, and trusts nothing in it.
func (k *Kind) Parse(data []byte) (Checkpoint, error) {
	if len(data) > maxCheckpoint {
		return Checkpoint{}, fmt.Errorf("the checkpoint has %d bytes, and can have %d", len(data), maxCheckpoint)
	}
	var read pb.MapCheckpoint
	if err := read.UnmarshalVT(data); err != nil {
		return Checkpoint{}, fmt.Errorf("the checkpoint is malformed: %w", err)
	}
	saved, avatars := &pb.MapCheckpoint{Logic: read.Logic}, 0
	for i, e := range read.Entities {
		if err := k.check(e); err != nil {
			return Checkpoint{}, fmt.Errorf("entity %d of the checkpoint %w", i, err)
		}
		if e.Class == 0 {
			avatars++
		}
		// Only the known fields are copied, so that a host cannot pass unknown ones on to the next host.
		saved.Entities = append(saved.Entities, &pb.MapEntity{Serial: e.Serial, Class: e.Class, Owner: e.Owner, X: e.X, Y: e.Y, Numbers: e.Numbers, Texts: e.Texts})
	}
	if avatars > k.Capacity || len(saved.Entities)-avatars > maxSpawned {
		return Checkpoint{}, fmt.Errorf("the checkpoint has over %d avatars, or over %d other entities", k.Capacity, maxSpawned)
	}
	return Checkpoint{saved}, nil
}

func (k *Kind) check(e *pb.MapEntity) error {
	if int64(e.Class) >= int64(len(k.atlas.classes)) {
		return errors.New("is of no class")
	}
	class := k.atlas.classes[e.Class]
	texts := bits.OnesCount64(uint64(class.Wire.Texts))
	switch {
	case e.Serial >= scene.SpawnedBit:
		return errors.New("has too high a serial number")
	case e.X > uint32(k.Steps(k.Width)) || e.Y > uint32(k.Steps(k.Height)):
		return errors.New("is out of bounds")
	case len(e.Texts) != texts-firstSaved(&class.Wire) || len(e.Numbers) != len(class.Variables)-texts:
		return errors.New("has other variables than its class")
	}
	for i, value := range k.state(e).Values {
		v := class.Variables[i]
		if _, err := v.Value(float64(value.Number)*v.Precision, value.Text); err != nil {
			return fmt.Errorf("has a bad value: %w", err)
		}
	}
	return nil
}

// state undoes encodeEntity, for an entity whose variables fit its class.
func (k *Kind) state(e *pb.MapEntity) snapshot.State {
	class, numbers, texts := &k.atlas.classes[e.Class].Wire, e.Numbers, e.Texts
	s := snapshot.State{ID: scene.SpawnedBit | e.Serial, Class: class, Owner: e.Owner, X: int32(e.X), Y: int32(e.Y), Values: make([]snapshot.Value, class.Variables)}
	for i := firstSaved(class); i < len(s.Values); i++ {
		if class.Texts&snapshot.Variable(i) != 0 {
			s.Values[i].Text, texts = texts[0], texts[1:]
		} else {
			s.Values[i].Number, numbers = numbers[0], numbers[1:]
		}
	}
	return s
}

// find returns a guest's avatar as the checkpoint has it, or else as it has arrived, or nil.
func (k *Kind) find(g *pb.GSCL_HOST_ROSTER_NOT_Guest, in Checkpoint) *pb.MapEntity {
	for _, e := range in.saved.GetEntities() {
		if e.Class == 0 && e.Serial == uint64(g.Seat) {
			return e
		}
	}
	if e := g.Arrival; e != nil && e.Class == 0 && k.check(e) == nil { // its source may have run another release
		return e
	}
	return nil
}

func (k *Kind) avatar(g *pb.GSCL_HOST_ROSTER_NOT_Guest, from Checkpoint) snapshot.State {
	s := k.NewState(0, k.atlas.classes.Avatars(), k.Spawn, 0)
	if e := k.find(g, from); e != nil {
		// An avatar that was saved inside a wall could never move, so it starts at the spawn point.
		if saved := k.state(e); k.Clear(k.Point(saved.X, saved.Y, 0), k.Point(saved.X, saved.Y, 0)) {
			s = saved
		} else {
			s.Values = saved.Values
		}
	}
	s.ID, s.Owner, s.Stamp, s.Values[0].Text = uint64(g.Player), g.Player, int64(g.Seat), g.Name
	return s
}

// Pass returns where a gate leads, and a guest's avatar as it arrives there. It fails
// unless the checkpoint has the avatar in that gate.
func (k *Kind) Pass(g *pb.GSCL_HOST_ROSTER_NOT_Guest, from Checkpoint, name string) (to string, avatar *pb.MapEntity, err error) {
	s := k.avatar(g, from)
	gate, err := k.GateAt(name, k.Point(s.X, s.Y, 0))
	if err != nil {
		return "", nil, err
	}
	target := k.atlas.Kind(gate.To)
	s.X, s.Y, s.Owner = target.Steps(gate.Arrival.X), target.Steps(gate.Arrival.Y), 0
	return gate.To, encodeEntity(&s, 0), nil
}
