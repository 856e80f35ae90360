package packets

import (
	"encoding/binary"
	"slices"
)

// A frame is a header and a proto3 body. Numbers are big-endian.
//
//	0          4      6       7       8         12
//	| length   | id   | route | flags | seq     | body ...
//
// length counts the body alone, and flags is 0.

// HeaderSize is the number of bytes before a frame's body.
const HeaderSize = 12

// MaxBody is the largest body that a client accepts from a server.
const MaxBody = 16 << 20

// A Header is the start of a frame. It leaves out the flags, because the compiler
// keeps a struct in registers only if it has at most four fields.
type Header struct {
	Length uint32
	ID     uint16
	Route  Route
	Seq    uint32
}

// ParseHeader reads the header that b starts with. It reports false if b is
// too short to hold one.
func ParseHeader(b []byte) (Header, bool) {
	if len(b) < HeaderSize {
		return Header{}, false
	}
	return Header{
		Length: binary.BigEndian.Uint32(b),
		ID:     binary.BigEndian.Uint16(b[4:]),
		Route:  Route(b[6]),
		Seq:    binary.BigEndian.Uint32(b[8:]),
	}, true
}

// CutFrame splits the first frame off b. If b does not start with a whole
// frame, ok is false and rest is b.
func CutFrame(b []byte) (h Header, body, rest []byte, ok bool) {
	h, ok = ParseHeader(b)
	if !ok || uint64(len(b)-HeaderSize) < uint64(h.Length) {
		return h, nil, b, false
	}
	end := HeaderSize + int(h.Length)
	return h, b[HeaderSize:end:end], b[end:], true
}

// AppendFrame appends p to dst as one frame. It allocates only to grow dst.
//
// A client ends its session at a packet that it cannot decode, so a server never sends
// one. In a server's packet, bytes of a string that are not UTF-8 become U+FFFD. A
// server's packet that is nested more than 100 deep, or is over [MaxBody], causes a panic.
func AppendFrame(dst []byte, p Packet, seq uint32) []byte {
	info := p.PacketInfo()
	fromServer := !info.Route.fromClient()
	if fromServer && !p.ValidUTF8() {
		p = withValidText(p)
	}
	start, size := len(dst), p.SizeVT()
	if fromServer && size > MaxBody {
		panic("packets: " + info.Name + " is larger than the 16 MiB that a client accepts")
	}
	dst = slices.Grow(dst, HeaderSize+size)[:start+HeaderSize+size]
	frame := dst[start:]
	binary.BigEndian.PutUint32(frame, uint32(size))
	binary.BigEndian.PutUint16(frame[4:], info.ID)
	frame[6], frame[7] = byte(info.Route), 0
	binary.BigEndian.PutUint32(frame[8:], seq)
	if _, err := p.MarshalToSizedBufferVT(frame[HeaderSize:]); err != nil {
		// Generated proto3 code has no required field, and so no way to fail.
		panic("packets: encoding " + info.Name + ": " + err.Error())
	}
	if fromServer {
		if tooDeep := checkDepth(p, frame[HeaderSize:]); tooDeep != nil {
			panic("packets: " + tooDeep.Message)
		}
	}
	return dst
}

// Flags returns the flags of the frame that b starts with.
func Flags(b []byte) uint8 { return b[7] }

// SetSeq changes the seq of the frame that b starts with.
func SetSeq(b []byte, seq uint32) { binary.BigEndian.PutUint32(b[8:], seq) }
