//go:build linux

package driver

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"

	game "github.com/lamina-mmo/lamina/game/pb"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

const (
	loginSeq  = 1
	deviceKey = "the-device-key-of-every-bench-player"
	firstHP   = 100
	mostHP    = 1000
)

var (
	errorID = new(pb.GSCL_ERROR_ACK).PacketInfo().ID
	closeID = new(pb.GSCL_CLOSE_NOT).PacketInfo().ID
	chatID  = new(pb.CLGS_CHAT_REQ).PacketInfo().ID
	saidID  = new(pb.GSCL_CHAT_NOT).PacketInfo().ID
	echoID  = new(game.CLGS_ECHO_REQ).PacketInfo().ID
	hpID    = new(game.CLGS_UPDATE_HP_REQ).PacketInfo().ID
	goldID  = new(game.CLGS_SEND_GOLD_REQ).PacketInfo().ID

	// busyHead starts the body of every refusal whose code is BUSY.
	busyHead, _ = (&pb.GSCL_ERROR_ACK{Code: packets.Busy}).MarshalVT()
	// chatHead starts the body of a request to tell the world a payload.
	chatHead = string([]byte{1 << 3, byte(pb.Channel_WORLD), 3<<3 | 2, byte(len(payload{}))})
)

// Echo sends 32 bytes in Lamina's frames, and expects them back.
func Echo(io.ReadWriter, int) (Codec, error) { return echo{}, nil }

// Chat says 32 bytes to the world.
func Chat(io.ReadWriter, int) (Codec, error) { return chat{}, nil }

// HP raises and lowers a new player's hit points by one, and follows their value.
func HP(io.ReadWriter, int) (Codec, error) { return &hp{value: firstHP}, nil }

// Gold has each of so many new players give one gold to the next.
func Gold(players int) Protocol {
	return func(_ io.ReadWriter, n int) (Codec, error) {
		return gold{&game.CLGS_SEND_GOLD_REQ{To: nameOf((n + 1) % players), Amount: 1}}, nil
	}
}

func nameOf(n int) string { return fmt.Sprint("bench", n) }

// LoggedIn makes each connection a new player, before it speaks then.
func LoggedIn(then Protocol) Protocol {
	return func(conn io.ReadWriter, n int) (Codec, error) {
		if err := call(conn, &pb.CLGS_HELLO_REQ{Protocol: packets.Protocol}); err != nil {
			return nil, err
		}
		if err := call(conn, &pb.CLGS_LOGIN_REQ{Name: nameOf(n), DeviceKey: deviceKey, Create: true}); err != nil {
			return nil, err
		}
		return then(conn, n)
	}
}

func call(conn io.ReadWriter, req packets.Packet) error {
	_, err := conn.Write(packets.AppendFrame(nil, req, loginSeq))
	for err == nil {
		var head [packets.HeaderSize]byte
		if _, err = io.ReadFull(conn, head[:]); err != nil {
			break
		}
		h, _ := packets.ParseHeader(head[:])
		var body bytes.Buffer
		if _, err = io.CopyN(&body, conn, int64(h.Length)); err != nil {
			break
		}
		switch h.ID {
		case req.PacketInfo().ID + 1:
			return nil
		case errorID, closeID:
			err = refusal(body.Bytes())
		}
	}
	return fmt.Errorf("%s: %w", req.PacketInfo().Name, err)
}

// refusal reads an ERROR or a CLOSE, which have the same fields.
func refusal(body []byte) error {
	var e pb.GSCL_ERROR_ACK
	if err := packets.Decode(&e, body); err != nil {
		return err
	}
	return packets.Errorf(e.Code, "%s", e.Message)
}

func appendHeader(dst []byte, id uint16, length int, seq uint32) []byte {
	dst = binary.BigEndian.AppendUint32(dst, uint32(length))
	dst = binary.BigEndian.AppendUint16(dst, id)
	return binary.BigEndian.AppendUint32(append(dst, byte(packets.CLGS), 0), seq)
}

// cut is Cut for a load whose requests have this id. check, unless it is nil, judges the body of each answer.
func cut(b []byte, id uint16, check func(seq uint32, body []byte) error) (_ Reply, size int, err error) {
	h, body, rest, ok := packets.CutFrame(b)
	size = len(b) - len(rest)
	switch {
	case !ok:
		return Reply{}, 0, nil
	case h.ID == id+1:
		if check != nil {
			err = check(h.Seq, body)
		}
		return Reply{Served, h.Seq}, size, err
	case h.ID == errorID && bytes.HasPrefix(body, busyHead):
		return Reply{Busy, h.Seq}, size, nil
	case h.ID == errorID || h.ID == closeID:
		return Reply{}, 0, refusal(body)
	}
	return Reply{Kind: Unrelated}, size, nil
}

type echo struct{}

func (echo) Append(dst []byte, seq uint32) []byte {
	return appendEcho(appendHeader(dst, echoID, len(echoHead)+len(payload{}), seq), seq)
}

func (echo) Cut(b []byte) (Reply, int, error) {
	return cut(b, echoID, func(seq uint32, body []byte) error {
		if !isEcho(body, seq) {
			return fmt.Errorf("the echo of request %d is %q", seq, body)
		}
		return nil
	})
}

type chat struct{}

func (chat) Append(dst []byte, seq uint32) []byte {
	text := payloadOf(seq)
	return append(append(appendHeader(dst, chatID, len(chatHead)+len(text), seq), chatHead...), text[:]...)
}

func (chat) Cut(b []byte) (Reply, int, error) {
	h, body, rest, ok := packets.CutFrame(b)
	if !ok || h.ID != saidID {
		return cut(b, chatID, nil)
	}
	// The text is the last field of a message to the world.
	seq, ok := seqOf(body[max(len(body)-len(payload{}), 0):])
	if !ok {
		return Reply{}, 0, fmt.Errorf("a message that nobody sent: %q", body)
	}
	return Reply{Push, seq}, len(b) - len(rest), nil
}

type hp struct {
	value int32
	req   game.CLGS_UPDATE_HP_REQ
	ack   game.GSCL_UPDATE_HP_ACK
}

func deltaOf(seq uint32) int32 { return 1 - 2*int32(seq%2) }

func (p *hp) Append(dst []byte, seq uint32) []byte {
	p.req.Delta = deltaOf(seq)
	return packets.AppendFrame(dst, &p.req, seq)
}

func (p *hp) Cut(b []byte) (Reply, int, error) { return cut(b, hpID, p.check) }

func (p *hp) check(seq uint32, body []byte) error {
	p.ack.Hp = 0
	if err := packets.Decode(&p.ack, body); err != nil {
		return err
	}
	if p.value = min(max(p.value+deltaOf(seq), 0), mostHP); p.ack.Hp != p.value {
		return fmt.Errorf("request %d left %d HP, not %d", seq, p.ack.Hp, p.value)
	}
	return nil
}

type gold struct{ req *game.CLGS_SEND_GOLD_REQ }

func (g gold) Append(dst []byte, seq uint32) []byte { return packets.AppendFrame(dst, g.req, seq) }

func (gold) Cut(b []byte) (Reply, int, error) { return cut(b, goldID, nil) }
