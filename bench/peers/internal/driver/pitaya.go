//go:build linux

package driver

import (
	"encoding/binary"
	"fmt"
	"io"
)

// Pitaya's packets, and the messages within those of type data:
//
//	| type | length, 3 bytes | body ...
//	request:  | 0 | seq, a varint | route's length | route | protobuf ...
//	response: | 4 | seq, a varint | protobuf ...
const (
	pitayaHandshake    = 1
	pitayaHandshakeAck = 2
	pitayaData         = 4

	pitayaHeader   = 4
	pitayaRequest  = 0
	pitayaResponse = 4
	pitayaRoute    = "b.Echo"
)

// Pitaya is Echo in Pitaya's protocol.
func Pitaya(conn io.ReadWriter, _ int) (Codec, error) {
	if _, err := conn.Write([]byte{pitayaHandshake, 0, 0, 2, '{', '}'}); err != nil {
		return nil, err
	}
	var head [pitayaHeader]byte
	if _, err := io.ReadFull(conn, head[:]); err != nil {
		return nil, err
	}
	if _, err := io.CopyN(io.Discard, conn, int64(pitayaLength(head[:]))); err != nil {
		return nil, err
	}
	_, err := conn.Write([]byte{pitayaHandshakeAck, 0, 0, 0})
	return pitaya{}, err
}

func pitayaLength(head []byte) int { return int(binary.BigEndian.Uint32(head) & 0xffffff) }

type pitaya struct{}

func (pitaya) Append(dst []byte, seq uint32) []byte {
	start := len(dst)
	dst = binary.AppendUvarint(append(dst, 0, 0, 0, 0, pitayaRequest), uint64(seq))
	dst = appendEcho(append(append(dst, byte(len(pitayaRoute))), pitayaRoute...), seq)
	binary.BigEndian.PutUint32(dst[start:], pitayaData<<24|uint32(len(dst)-start-pitayaHeader))
	return dst
}

func (pitaya) Cut(b []byte) (Reply, int, error) {
	if len(b) < pitayaHeader || len(b) < pitayaHeader+pitayaLength(b) {
		return Reply{}, 0, nil
	}
	size := pitayaHeader + pitayaLength(b)
	if b[0] != pitayaData {
		return Reply{Kind: Unrelated}, size, nil
	}
	message := b[pitayaHeader:size]
	if len(message) > 0 && message[0] == pitayaResponse {
		if seq, n := binary.Uvarint(message[1:]); n > 0 && isEcho(message[1+n:], uint32(seq)) {
			return Reply{Served, uint32(seq)}, size, nil
		}
	}
	return Reply{}, 0, fmt.Errorf("a message that is no echo: %q", message)
}
