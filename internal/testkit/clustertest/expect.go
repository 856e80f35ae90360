package clustertest

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

// ErrClosed is wrapped in the error of a wait that the connection's end cut short.
var ErrClosed = errors.New("the connection has closed")

type frame struct {
	packets.Header
	body []byte
}

func (f frame) is(p packets.Packet) bool { return f.ID == p.PacketInfo().ID }

// Call sends req and returns its answer. Anything else fails the test.
func Call[A packets.Packet](p *Player, req packets.Request[A]) A {
	p.t.Helper()
	ack, err := Try(p, req)
	if err != nil {
		p.t.Fatalf("%s: %s: %v", p.Name, req.PacketInfo().Name, err)
	}
	return ack
}

// Refused sends req, and fails the test unless it is refused with code.
func Refused[A packets.Packet](p *Player, code string, req packets.Request[A]) {
	p.t.Helper()
	if _, err := Try(p, req); packets.CodeOf(err) != code {
		p.t.Errorf("%s: %s {%.200v} gave %v, want %s", p.Name, req.PacketInfo().Name, req, err, code)
	}
}

// Try sends req and waits for its answer. A refusal is a *packets.Error.
func Try[A packets.Packet](p *Player, req packets.Request[A]) (A, error) {
	return Answer(p, p.Send(req), req)
}

// Answer waits for the answer to req, which was sent under seq.
func Answer[A packets.Packet](p *Player, seq uint32, req packets.Request[A]) (A, error) {
	ack, refusal := req.NewAck(), new(pb.GSCL_ERROR_ACK)
	f, err := p.take(func(f frame) bool { return f.Seq == seq && (f.is(ack) || f.is(refusal)) })
	switch {
	case err != nil:
		return ack, err
	case f.is(ack):
		return ack, packets.Decode(ack, f.body)
	}
	if err := refusal.UnmarshalVT(f.body); err != nil {
		return ack, err
	}
	return ack, &packets.Error{Code: refusal.Code, Message: refusal.Message}
}

// Push waits for the next push of type T.
func Push[T any, P packets.Pointer[T]](p *Player) P {
	p.t.Helper()
	return PushWhere(p, func(P) bool { return true })
}

// PushWhere passes over pushes of its type until one fits.
func PushWhere[T any, P packets.Pointer[T]](p *Player, fits func(P) bool) P {
	p.t.Helper()
	var passed []P
	for {
		push := P(new(T))
		f, err := p.take(func(f frame) bool { return f.is(push) })
		if err == nil {
			err = packets.Decode(push, f.body)
		}
		if err != nil {
			p.t.Fatalf("%s: waiting for %s, having passed over %v: %v", p.Name, push.PacketInfo().Name, passed, err)
		}
		p.LastPush = max(p.LastPush, f.Seq)
		if said, ok := any(push).(*pb.GSCL_CHAT_NOT); ok && said.Channel == pb.Channel_WHISPER {
			p.Send(&pb.CLGS_PUSHES_SEEN_NOT{LastPush: p.LastPush}) // as the client libraries do
		}
		if fits(push) {
			return push
		}
		passed = append(passed, push)
	}
}

// Pushed takes the pushes of type T that the server has sent so far, without waiting for more. On a
// [Local], the server sends no more until the clock moves.
func Pushed[T any, P packets.Pointer[T]](p *Player) (pushes []P) {
	p.t.Helper()
	Call(p, &pb.CLGS_PING_REQ{})
	for slices.ContainsFunc(p.unread, func(f frame) bool { return f.is(P(new(T))) }) {
		pushes = append(pushes, Push[T, P](p))
	}
	return pushes
}

// Closed waits for the server to say goodbye with code and to close, and returns
// the goodbye's message.
func (p *Player) Closed(code string) string {
	p.t.Helper()
	goodbye := Push[pb.GSCL_CLOSE_NOT](p)
	if goodbye.Code != code {
		p.t.Errorf("%s was closed with {%v}, want %s", p.Name, goodbye, code)
	}
	if _, err := p.take(func(frame) bool { return false }); !errors.Is(err, ErrClosed) {
		p.t.Errorf("%s after the goodbye: %v", p.Name, err)
	}
	return goodbye.Message
}

// take removes and returns the first frame that is wanted.
func (p *Player) take(wanted func(frame) bool) (frame, error) {
	if i := slices.IndexFunc(p.unread, wanted); i >= 0 {
		f := p.unread[i]
		p.unread = slices.Delete(p.unread, i, i+1)
		return f, nil
	}
	_ = p.conn.SetReadDeadline(time.Now().Add(patience))
	for {
		f, err := p.read()
		switch {
		case errors.Is(err, os.ErrDeadlineExceeded):
			return f, fmt.Errorf("it did not come within %v", patience)
		case errors.Is(err, errNeverCame):
			return f, err
		case err != nil:
			return f, p.whyClosed(err)
		case wanted(f):
			return f, nil
		}
		p.unread = append(p.unread, f)
	}
}

func (p *Player) read() (f frame, err error) {
	var header [packets.HeaderSize]byte
	if _, err := io.ReadFull(p.reader, header[:]); err != nil {
		return f, err
	}
	f.Header, _ = packets.ParseHeader(header[:])
	f.body = make([]byte, f.Length)
	_, err = io.ReadFull(p.reader, f.body)
	return f, err
}

func (p *Player) whyClosed(cause error) error {
	goodbye := new(pb.GSCL_CLOSE_NOT)
	if n := len(p.unread); n > 0 && p.unread[n-1].is(goodbye) && goodbye.UnmarshalVT(p.unread[n-1].body) == nil {
		return fmt.Errorf("%w with %s: %s", ErrClosed, goodbye.Code, goodbye.Message)
	}
	return fmt.Errorf("%w: %w", ErrClosed, cause)
}
