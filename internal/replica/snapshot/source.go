package snapshot

import "math"

// A State is an entity as sender and receiver both see it.
type State struct {
	ID      uint64
	Class   *Class
	Owner   int64 // a player's id, or 0
	Stamp   int64 // of two entities with one id, the higher is the real one
	X, Y, Z int32
	Values  []Value
}

// An Entity is a State in a Source. Change it only through that.
type Entity struct {
	State
	// Local says that this server is its home, which tells the others of it.
	Local bool
	// Host is for the caller to use.
	Host any

	handle  uint32
	listed  bool
	inCell  int32    // its index in its cell of the grid
	valueAt []uint32 // the tick of each variable's last change

	encodedAt uint32 // the tick that encodings are of
	encodings []encoding
}

// Listed reports whether e is in a Source.
func (e *Entity) Listed() bool { return e.listed }

// An encoding is one record of an entity, in its source's arena.
type encoding struct {
	op         Op
	mask       Mask
	start, end int32
}

// A Source is the entities of one zone on one server. Each tick, change them, then
// update and encode the views, and then call Advance, with no change in between.
type Source struct {
	format   *Format
	tick     uint32
	slots    []slot    // by handle
	entities []*Entity // by handle
	owners   []int64   // by handle
	marks    []uint32  // by handle; a mark equals s.looks if the view that is being updated holds the entity, or s.looks+removing if it is removing it
	free     []uint32  // handles
	arena    []byte    // this tick's records
	grid     grid

	looks  uint32 // numbers each update of a view, in steps of 2
	sorted int    // how many of that view's entries are in order; the newer ones follow them
	// These are reused by each update of a view.
	pending   []pending
	ranking   []uint64
	newcomers []newcomer

	Encoded uint64 // how many records it has made
}

// A slot has what every view needs to know of an entity in every tick. The slots of a
// large crowd still fit in the processor's cache, which the entities themselves do not.
type slot struct {
	x, y      int32
	position  uint64 // as a record has it
	bornAt    uint32 // the tick in which it was added, or never if the handle is free
	movedAt   uint32 // the tick of the last move
	changedAt uint32 // the tick of the last change of a variable
	priority  float32
}

// never is later than any tick.
const never = math.MaxUint32

// NewSource returns an empty source, whose viewers see sight steps far.
func NewSource(format *Format, sight int32) *Source {
	return &Source{format: format, tick: 1, grid: newGrid(format, sight)}
}

// Tick returns the number of the tick in progress.
func (s *Source) Tick() uint32 { return s.tick }

// Advance ends the tick.
func (s *Source) Advance() {
	s.tick++
	s.arena = s.arena[:0]
}

// Format returns what its snapshots are written in.
func (s *Source) Format() *Format { return s.format }

// All yields every entity. It may be removed meanwhile.
func (s *Source) All(yield func(*Entity) bool) {
	for i := 0; i < len(s.entities); i++ {
		if e := s.entities[i]; e != nil && !yield(e) {
			return
		}
	}
}

// Add makes an entity. It takes over the state's Values.
func (s *Source) Add(state State, local bool) *Entity {
	e := &Entity{State: state, Local: local, listed: true, valueAt: make([]uint32, len(state.Values))}
	if n := len(s.free); n > 0 {
		e.handle, s.free = s.free[n-1], s.free[:n-1]
	} else {
		e.handle = uint32(len(s.slots))
		s.slots, s.entities, s.marks, s.owners = append(s.slots, slot{}), append(s.entities, nil), append(s.marks, 0), append(s.owners, 0)
	}
	s.entities[e.handle], s.owners[e.handle] = e, e.Owner
	s.slots[e.handle] = slot{x: e.X, y: e.Y, position: s.format.pack(&e.State), bornAt: s.tick, priority: e.Class.Priority}
	s.grid.insert(e)
	return e
}

// Remove takes e out, if it is in.
func (s *Source) Remove(e *Entity) {
	if e.listed {
		s.removeFromGrid(e)
		e.listed, s.slots[e.handle], s.entities[e.handle] = false, slot{bornAt: never}, nil
		s.free = append(s.free, e.handle)
	}
}

// Move puts e at the nearest point within the zone.
func (s *Source) Move(e *Entity, x, y, z int32) {
	x, y, z = min(max(x, 0), s.format.Width), min(max(y, 0), s.format.Height), min(max(z, 0), s.format.Rise)
	if !e.listed || x == e.X && y == e.Y && z == e.Z {
		return
	}
	s.moveInGrid(e, x, y)
	e.Z = z
	own := &s.slots[e.handle]
	own.x, own.y, own.position, own.movedAt = x, y, s.format.pack(&e.State), s.tick
	s.Encoded++
}

// Set changes a variable.
func (s *Source) Set(e *Entity, i int, v Value) {
	if e.listed && e.Values[i] != v {
		e.Values[i], e.valueAt[i], s.slots[e.handle].changedAt = v, s.tick, s.tick
	}
}

// setSince returns the variables that have changed after a tick.
func (e *Entity) setSince(tick uint32) (mask Mask) {
	for i, at := range e.valueAt {
		if at > tick {
			mask |= Variable(i)
		}
	}
	return mask
}

// filled returns which of the given fields a create must carry.
func (e *Entity) filled(among Mask) Mask {
	mask := Position
	for i, v := range e.Values {
		if v != (Value{}) {
			mask |= Variable(i)
		}
	}
	return mask & among
}

// record returns e's record, which is encoded only the first time in a tick.
func (s *Source) record(e *Entity, op Op, mask Mask) []byte {
	if e.encodedAt != s.tick {
		e.encodedAt, e.encodings = s.tick, e.encodings[:0]
	}
	for _, known := range e.encodings {
		if known.op == op && known.mask == mask {
			return s.arena[known.start:known.end]
		}
	}
	start := len(s.arena)
	s.arena = s.format.appendRecord(s.arena, e, op, mask)
	e.encodings = append(e.encodings, encoding{op, mask, int32(start), int32(len(s.arena))})
	s.Encoded++
	return s.arena[start:]
}
