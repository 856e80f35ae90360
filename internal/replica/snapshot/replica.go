package snapshot

// maxHandle keeps a faulty sender from making a receiver allocate without bound.
const maxHandle = 1 << 20

// A Copy is an entity in a Replica.
type Copy struct {
	State
	// Shifted says that its last record put it somewhere new, and was no mere repeat.
	Shifted bool
	// Host is for the caller to use.
	Host any
}

// A Replica is the receiving end of a View.
type Replica struct {
	Format *Format
	// Handles, if set, is the most that the sender may use. Set it for a sender that is not trusted.
	Handles int
	// Changed, if set, is told of each record once it has been applied: Create for a
	// new entity, Remove for one that is gone, and otherwise which fields were sent.
	// Those may have had the same values already.
	Changed func(c *Copy, op Op, mask Mask)

	seq    uint32
	copies []*Copy // by handle
}

// Seq returns the seq of the last snapshot that was applied, which is to be acknowledged.
func (r *Replica) Seq() uint32 { return r.seq }

// All yields every entity.
func (r *Replica) All(yield func(*Copy) bool) {
	for _, c := range r.copies {
		if c != nil && !yield(c) {
			return
		}
	}
}

// Apply takes a snapshot, and reports false for one that a later one has overtaken.
// After an error the replica is of no more use.
func (r *Replica) Apply(seq uint32, records []byte) (applied bool, err error) {
	if seq <= r.seq {
		return false, nil
	}
	for in := (reader{rest: records}); len(in.rest) > 0; {
		if !r.applyRecord(&in) {
			return false, ErrMalformed
		}
	}
	r.seq = seq
	return true, nil
}

func (r *Replica) applyRecord(in *reader) bool {
	head := in.uvarint()
	in.handle += head >> 2
	handle, op := in.handle, Op(head&3)
	if in.failed || handle > maxHandle || r.Handles != 0 && handle >= uint64(r.Handles) {
		return false
	}
	if missing := int(handle) + 1 - len(r.copies); missing > 0 {
		r.copies = append(r.copies, make([]*Copy, missing)...)
	}
	c, mask := r.copies[handle], Position
	switch {
	case op == Remove:
		r.remove(handle)
		return true
	case op == Create:
		return r.create(in, handle)
	case c == nil:
		return false
	case op == Change:
		mask = Mask(in.uvarint())
	}
	x, y := c.X, c.Y
	if !r.readFields(in, &c.State, mask) {
		return false
	}
	c.Shifted = c.X != x || c.Y != y
	r.tell(c, op, mask)
	return true
}

func (r *Replica) create(in *reader, handle uint64) bool {
	id, class := in.uvarint(), in.uvarint()
	if class >= uint64(len(r.Format.Classes)) {
		return false
	}
	s := State{ID: id, Class: r.Format.Classes[class], Owner: int64(in.uvarint()), Stamp: int64(in.uvarint())}
	s.Values = make([]Value, s.Class.Variables)
	if !r.readFields(in, &s, Mask(in.uvarint())) {
		return false
	}
	// A create is repeated until it is acknowledged.
	if c := r.copies[handle]; c != nil && c.ID == s.ID && c.Class == s.Class && c.Stamp == s.Stamp {
		c.State, c.Shifted = s, c.X != s.X || c.Y != s.Y
		r.tell(c, Change, Variable(s.Class.Variables)-1)
		return true
	}
	r.remove(handle)
	r.copies[handle] = &Copy{State: s}
	r.tell(r.copies[handle], Create, Variable(s.Class.Variables)-1)
	return true
}

func (r *Replica) readFields(in *reader, s *State, mask Mask) bool {
	if mask == Position { // by far the most frequent
		s.X, s.Y, s.Z = in.position(r.Format)
		return !in.failed
	}
	if mask >= Variable(s.Class.Variables) {
		return false
	}
	if mask&Position != 0 {
		s.X, s.Y, s.Z = in.position(r.Format)
	}
	for i := range mask.Variables {
		s.Values[i] = in.value(s.Class.Texts&Variable(i) != 0)
	}
	return !in.failed
}

func (r *Replica) remove(handle uint64) {
	if c := r.copies[handle]; c != nil {
		r.copies[handle] = nil
		r.tell(c, Remove, 0)
	}
}

func (r *Replica) tell(c *Copy, op Op, mask Mask) {
	if r.Changed != nil {
		r.Changed(c, op, mask)
	}
}
