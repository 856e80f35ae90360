// Package snapshot keeps copies of a set of entities equal to their source, over
// a connection that may lose, delay and reorder. Servers use it towards clients and
// towards one another. A Source with its Views, and each Replica, belongs to one goroutine.
//
// A snapshot holds, for each entity, the present values of all that has changed
// since a snapshot with that entity was last acknowledged. So a receiver needs no
// history, any later snapshot makes up for a lost one, and viewers who lack the
// same things get the same bytes, which are encoded once.
package snapshot

import (
	"encoding/binary"
	"errors"
	"math"
	"math/bits"

	"github.com/lamina-mmo/lamina/packets/pb"
)

// A snapshot is a run of records, in the order of their handles. Numbers are protobuf varints.
//
//	record    gap << 2 | op, and then
//	  0 move    position
//	  1 change  mask, position if bit 0 is set, values
//	  2 create  id, class, owner, stamp, and then as change; what is left out is zero
//	  3 remove  nothing
//	gap       its handle less that of the record before, if there is one
//	position  (z << ybits | y) << xbits | x, little-endian, in the fewest bytes that the zone needs
//	values    for each set bit i+1 of mask, variable i: a zigzag number, or a length and text
//
// A handle is a short name for an entity. A create replaces whatever had its handle.

// An Op is what a record does.
type Op uint8

// The ops.
const (
	Move Op = iota
	Change
	Create
	Remove
)

// MaxVariables is how many a class can have, beside the position.
const MaxVariables = 48

// A Mask is a set of an entity's fields.
type Mask uint64

// Position is the position's bit.
const Position Mask = 1

// Variable returns the bit of the variable with the given index.
func Variable(i int) Mask { return 2 << i }

// Variables yields the index of each variable in m.
func (m Mask) Variables(yield func(int) bool) {
	for rest := uint64(m >> 1); rest != 0 && yield(bits.TrailingZeros64(rest)); {
		rest &= rest - 1
	}
}

// A Value is a variable's number of steps, or its text.
type Value struct {
	Number int64
	Text   string
}

// A Class says what an entity's variables hold, and who sees them.
type Class struct {
	Index     int
	Variables int
	Texts     Mask // the others are numbers
	// Public is what every viewer sees, and Private what the owner sees too.
	Public, Private Mask
	// Priority weighs its entities against others when not all fit.
	Priority float32
}

// A Format is what sender and receiver must agree on.
type Format struct {
	Classes       []*Class
	Width, Height int32 // the highest x and y
	Rise          int32 // the highest z; 0 in a flat zone
}

// FormatOf returns the format of a zone as a server has described it. It is for reading snapshots.
func FormatOf(zone *pb.GSCL_ZONE_NOT) *Format {
	steps := func(length float64) int32 { return int32(Steps(length, zone.Precision)) }
	f := &Format{Width: steps(zone.Width), Height: steps(zone.Height), Rise: steps(zone.Ground.GetRise())}
	for i, described := range zone.Classes {
		class := &Class{Index: i, Variables: len(described.Variables)}
		for j, variable := range described.Variables {
			if variable.Precision == 0 {
				class.Texts |= Variable(j)
			}
		}
		f.Classes = append(f.Classes, class)
	}
	return f
}

// Steps returns how many steps of the given precision are nearest to value.
func Steps(value, precision float64) int64 { return int64(math.Round(value / precision)) }

func (f *Format) positionLayout() (xBits, yBits, size int) {
	return bits.Len32(uint32(f.Width)), bits.Len32(uint32(f.Height)), (f.PositionBits() + 7) / 8
}

// PositionBits returns how many bits a position takes. A format may have 64 at most.
func (f *Format) PositionBits() int {
	return bits.Len32(uint32(f.Width)) + bits.Len32(uint32(f.Height)) + bits.Len32(uint32(f.Rise))
}

func (f *Format) pack(s *State) uint64 {
	xBits, yBits, _ := f.positionLayout()
	return (uint64(s.Z)<<yBits|uint64(s.Y))<<xBits | uint64(s.X)
}

func appendPosition(dst []byte, packed uint64, size int) []byte {
	return binary.LittleEndian.AppendUint64(dst, packed)[:len(dst)+size]
}

// appendRecord leaves the gap at 0, for each view to fill in.
func (f *Format) appendRecord(dst []byte, e *Entity, op Op, mask Mask) []byte {
	dst = append(dst, byte(op))
	if op == Create {
		for _, n := range [...]uint64{e.ID, uint64(e.Class.Index), uint64(e.Owner), uint64(e.Stamp)} {
			dst = binary.AppendUvarint(dst, n)
		}
	}
	if op != Move {
		dst = binary.AppendUvarint(dst, uint64(mask))
	}
	if mask&Position != 0 {
		_, _, size := f.positionLayout()
		dst = appendPosition(dst, f.pack(&e.State), size)
	}
	for i := range mask.Variables {
		if v := e.Values[i]; e.Class.Texts&Variable(i) != 0 {
			dst = append(binary.AppendUvarint(dst, uint64(len(v.Text))), v.Text...)
		} else {
			dst = binary.AppendVarint(dst, v.Number)
		}
	}
	return dst
}

// ErrMalformed is the error of a snapshot that does not fit its format, or the
// snapshots before it.
var ErrMalformed = errors.New("malformed snapshot")

// A reader takes a snapshot apart. After a fault it gives zeros.
type reader struct {
	rest   []byte
	handle uint64 // of the last record
	failed bool
}

func (r *reader) uvarint() uint64 {
	n, size := binary.Uvarint(r.rest)
	if size <= 0 {
		r.rest, r.failed = nil, true
		return 0
	}
	r.rest = r.rest[size:]
	return n
}

func (r *reader) bytes(n uint64) []byte {
	if n > uint64(len(r.rest)) {
		r.rest, r.failed = nil, true
		return nil
	}
	b := r.rest[:n]
	r.rest = r.rest[n:]
	return b
}

func (r *reader) position(f *Format) (x, y, z int32) {
	xBits, yBits, size := f.positionLayout()
	var all uint64
	for i, b := range r.bytes(uint64(size)) {
		all |= uint64(b) << (8 * i)
	}
	wideX, wideY, wideZ := all&(1<<xBits-1), all>>xBits&(1<<yBits-1), all>>(xBits+yBits)
	if wideX > uint64(f.Width) || wideY > uint64(f.Height) || wideZ > uint64(f.Rise) {
		r.rest, r.failed = nil, true
		return 0, 0, 0
	}
	return int32(wideX), int32(wideY), int32(wideZ)
}

func (r *reader) value(text bool) Value {
	n := r.uvarint()
	if text {
		return Value{Text: string(r.bytes(n))}
	}
	return Value{Number: int64(n>>1) ^ -int64(n&1)}
}
