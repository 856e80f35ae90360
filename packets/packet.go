// Package packets is what every part of Lamina agrees on: what a packet is, how
// it is framed, and how a refusal is named. It holds no state, so any goroutine may call it.
//
// The framework's schema and its generated code are in [github.com/lamina-mmo/lamina/packets/pb].
package packets

// Protocol is the version of the wire format, as sent in HELLO.
const Protocol = 1

// FirstGameID is the lowest id that a game may give a packet.
const FirstGameID = 1000

// A Route names a packet's sender (high four bits) and receiver (low four).
type Route uint8

// The routes, between clients (CL), game servers (GS) and the center (CS).
const (
	CLCL Route = 0x11
	CLGS Route = 0x12
	GSCL Route = 0x21
	GSGS Route = 0x22
	GSCS Route = 0x23
	CSGS Route = 0x32
)

func (r Route) fromClient() bool { return r == CLGS || r == CLCL }

// A Kind says whether a packet expects an answer, is one, or neither.
type Kind uint8

// The kinds, as in the last part of a packet's name.
const (
	REQ Kind = iota + 1
	ACK
	NOT
)

// Info describes one type of packet.
type Info struct {
	ID    uint16
	Route Route
	Kind  Kind
	Name  string
}

// A Packet is a pointer to a message that `lamina gen` wrote.
type Packet interface {
	// PacketInfo describes the type, so it may be called on a nil pointer.
	PacketInfo() Info
	// ValidUTF8 reports whether every string in the packet is valid text.
	ValidUTF8() bool

	SizeVT() int
	MarshalToSizedBufferVT([]byte) (int, error)
	UnmarshalVT([]byte) error
}

// A Request is a packet that is answered by an A, or by an error.
type Request[A Packet] interface {
	Packet
	// NewAck returns an empty answer. It may be called on a nil pointer.
	NewAck() A
}

// A Pointer is the Packet *T. It lets generic code make a new packet.
type Pointer[T any] interface {
	*T
	Packet
}

// Decode fills the empty packet p from a frame's body, and keeps no reference
// to body. It drops fields that p's type does not have. Its error has the code BAD_REQUEST.
func Decode(p Packet, body []byte) error {
	if tooDeep := checkDepth(p, body); tooDeep != nil {
		return tooDeep
	}
	if err := p.UnmarshalVT(body); err != nil {
		return Errorf(BadRequest, "%s is malformed: %v", p.PacketInfo().Name, err)
	}
	// UnmarshalVT does not check this, though proto3 requires it.
	if !p.ValidUTF8() {
		return Errorf(BadRequest, "%s holds a string that is not valid UTF-8", p.PacketInfo().Name)
	}
	return nil
}
