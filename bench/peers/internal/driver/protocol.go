//go:build linux

package driver

import (
	"encoding/binary"
	"encoding/hex"
	"io"
)

// A Protocol takes the nth connection through its handshake, and reads no further.
type Protocol func(conn io.ReadWriter, n int) (Codec, error)

// A Codec writes one connection's requests, and checks its replies.
type Codec interface {
	Append(dst []byte, seq uint32) []byte
	// Cut reads the reply that b starts with. Its size is 0 if b ends too soon.
	Cut(b []byte) (reply Reply, size int, err error)
}

// A Reply is a frame from the server.
type Reply struct {
	Kind Kind
	Seq  uint32 // of the request that caused it
}

// Kind is what a reply means for a load.
type Kind uint8

// The kinds of reply.
const (
	Served Kind = iota
	Busy
	Push      // a broadcast
	Unrelated // such as a heartbeat
)

// A payload is 32 letters and digits that start with their request's seq, so that
// no answer fits another request.
type payload [32]byte

func payloadOf(seq uint32) (p payload) {
	var number [4]byte
	binary.BigEndian.PutUint32(number[:], seq)
	hex.Encode(p[:], number[:])
	copy(p[8:], "abcdefghijklmnopqrstuvwx")
	return p
}

// seqOf reports whether b is a payload, and whose.
func seqOf(b []byte) (seq uint32, ok bool) {
	if len(b) != len(payload{}) {
		return 0, false
	}
	var number [4]byte
	_, _ = hex.Decode(number[:], b[:8]) // the comparison catches what is not hex
	seq = binary.BigEndian.Uint32(number[:])
	return seq, payload(b) == payloadOf(seq)
}

// echoHead starts a protobuf message whose field 1 is a payload.
const echoHead = "\x0a\x20"

func appendEcho(dst []byte, seq uint32) []byte {
	p := payloadOf(seq)
	return append(append(dst, echoHead...), p[:]...)
}

func isEcho(body []byte, seq uint32) bool {
	return len(body) == len(echoHead)+len(payload{}) && string(body[:len(echoHead)]) == echoHead &&
		payload(body[len(echoHead):]) == payloadOf(seq)
}
