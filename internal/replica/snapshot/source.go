package snapshot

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

	handle    uint32
	listed    bool
	movedAt   uint32   // the tick of the last move
	changedAt uint32   // the latest of valueAt
	valueAt   []uint32 // the tick of each variable's last change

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
	format *Format
	tick   uint32
	slots  []slot   // by handle
	free   []uint32 // handles
	arena  []byte   // this tick's records
	grid   grid

	looks   uint64 // numbers each update of a view
	pending []pending

	Encoded uint64 // how many records it has made
}

type slot struct {
	entity *Entity
	// The view that is being updated has this handle at entries[index], if look is current.
	look  uint64
	index int
}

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
	for i := 0; i < len(s.slots); i++ {
		if e := s.slots[i].entity; e != nil && !yield(e) {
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
		e.handle, s.slots = uint32(len(s.slots)), append(s.slots, slot{})
	}
	s.slots[e.handle].entity = e
	s.grid.insert(e)
	return e
}

// Remove takes e out, if it is in.
func (s *Source) Remove(e *Entity) {
	if e.listed {
		s.grid.remove(e)
		e.listed, s.slots[e.handle].entity = false, nil
		s.free = append(s.free, e.handle)
	}
}

// Move puts e at the nearest point within the zone.
func (s *Source) Move(e *Entity, x, y int32) {
	x, y = min(max(x, 0), s.format.Width), min(max(y, 0), s.format.Height)
	if e.listed && (x != e.X || y != e.Y) {
		s.grid.move(e, x, y)
		e.movedAt = s.tick
	}
}

// Set changes a variable.
func (s *Source) Set(e *Entity, i int, v Value) {
	if e.Values[i] != v {
		e.Values[i], e.valueAt[i], e.changedAt = v, s.tick, s.tick
	}
}

// changedSince returns which of the given fields have changed after a tick.
func (e *Entity) changedSince(tick uint32, among Mask) (mask Mask) {
	if e.movedAt > tick {
		mask = Position
	}
	if e.changedAt > tick {
		for i, at := range e.valueAt {
			if at > tick {
				mask |= Variable(i)
			}
		}
	}
	return mask & among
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
