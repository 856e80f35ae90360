package loadtest

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

const (
	trickleGap = 500 * time.Millisecond

	// A flood is 5,000 requests a second, ten times a default server's limit.
	floodHabit  = "flood"
	floodGap    = 200 * time.Millisecond
	floodPings  = 990
	floodWrites = 10

	// 256 KiB a second is within the rate limits, so only the backlog's can end it.
	unreadGap   = 125 * time.Millisecond
	unreadBytes = 32 << 10

	// After HELLO, garbage comes in batches that the server has to refuse one by one.
	garbageGap     = 200 * time.Millisecond
	garbageFrames  = 20
	garbageBatches = 5
)

// A habit is one way to misbehave. Its bytes are built once and shared, as the
// offenders compete for the CPU with the server that is being measured.
type habit struct {
	name      string
	deaf      bool // it never reads
	misbehave func(*socket)
}

func newHabits(write *Write) []habit {
	return []habit{
		{name: floodHabit, misbehave: flood(write)},
		{name: "trickle", misbehave: trickle()},
		{name: "never_read", misbehave: neverRead(), deaf: true},
		{name: "garbage", misbehave: garbage()},
	}
}

// trickle sends a HELLO a byte at a time, or a whole HELLO and then a LOGIN a
// byte at a time. Either would take minutes.
func trickle() func(*socket) {
	padding := strings.Repeat("x", 1000)
	hello := packets.AppendFrame(nil, &pb.CLGS_HELLO_REQ{Protocol: packets.Protocol, ClientVersion: padding}, 0)
	login := packets.AppendFrame(nil, &pb.CLGS_LOGIN_REQ{Name: "Trickle", DeviceKey: padding}, 1)
	return func(s *socket) {
		frame := hello
		if !s.even && s.send(helloFrame) {
			frame = login
		}
		for len(frame) > 0 && s.send(frame[:1]) && s.wait(trickleGap) {
			frame = frame[1:]
		}
	}
}

// flood sends pings and the game's write, with or without a login.
func flood(write *Write) func(*socket) {
	pings := bytes.Repeat(packets.AppendFrame(nil, &pb.CLGS_PING_REQ{}, 1), floodPings)
	return func(s *socket) {
		if !s.send(helloFrame) || s.even && (!s.sendLogin() || !s.awaitLogin()) {
			return
		}
		var batch []byte
		for seq, open := uint32(1), true; open; open = s.send(batch) && s.wait(floodGap) {
			// The writes come first, so that the server admits them. Each has a new seq, or
			// it would be answered as a resend, without the database.
			batch = batch[:0]
			for i := 0; i < floodWrites && write != nil; i++ {
				seq++
				batch = packets.AppendFrame(batch, write.Flood, seq)
			}
			batch = append(batch, pings...)
		}
	}
}

// neverRead asks for large answers, with or without a login.
func neverRead() func(*socket) {
	ping := packets.AppendFrame(nil, &pb.CLGS_PING_REQ{Payload: make([]byte, unreadBytes)}, 2)
	return func(s *socket) {
		// So that the answers pile up on the server's side. Without it they do so later.
		_ = s.conn.SetReadBuffer(4096)
		open := s.send(helloFrame) && (!s.even || s.sendLogin())
		for open {
			open = s.send(ping) && s.wait(unreadGap)
		}
	}
}

// garbage sends another kind of nonsense on each connection. A server refuses
// some kinds and stays, so random bytes follow those.
func garbage() func(*socket) {
	noise := make([]byte, 4096)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise) // it does not fail

	chat := packets.AppendFrame(nil, &pb.CLGS_CHAT_REQ{Text: "text"}, 1)
	spoilt := func(at int, with ...byte) []byte {
		frame := slices.Clone(chat)
		copy(frame[at:], with)
		return frame
	}
	const lengthAt, idAt, routeAt = 0, 4, 6
	kinds := [][]byte{
		spoilt(lengthAt, binary.BigEndian.AppendUint32(nil, math.MaxUint32)...),
		spoilt(routeAt, byte(packets.GSCL)),
		bytes.Repeat(spoilt(len(chat)-2, 0xc3, 0x28), garbageFrames), // invalid UTF-8
		bytes.Repeat(spoilt(idAt, 0xff, 0xfe), garbageFrames),
	}
	return func(s *socket) {
		// One round in each cycle has only the random bytes, in place of HELLO.
		if i := s.round % (len(kinds) + 1); i < len(kinds) {
			open := s.send(helloFrame)
			for range garbageBatches {
				open = open && s.send(kinds[i]) && s.wait(garbageGap)
			}
		}
		s.send(noise)
	}
}
