package gametest

import (
	"testing"

	"github.com/lamina-mmo/lamina/internal/testkit/clustertest"
	"github.com/lamina-mmo/lamina/packets"
)

// A Player is a client that does nothing unasked: it neither reconnects nor resends, and it
// keeps each push until [Push] takes it.
//
// A wait that lasts 45 s fails the test. On a [Server] the limit is 10 s of the fake clock,
// which the wait moves no further than it must.
type Player struct {
	ID   int64
	Name string

	t    testing.TB
	conn *clustertest.Player
}

func newPlayer(t testing.TB, conn *clustertest.Player) *Player {
	return &Player{ID: conn.ID, Name: conn.Name, t: t, conn: conn}
}

func (p *Player) resume(on func(*clustertest.Player) *clustertest.Player) {
	p.t.Helper()
	p.Drop()
	p.conn = on(p.conn)
}

// Send sends a packet, and waits for no answer.
func (p *Player) Send(packet packets.Packet) { p.conn.Send(packet) }

// Drop closes the connection without a word, as a lost network does.
func (p *Player) Drop() { p.conn.Drop() }

// Call sends req and returns its answer. Anything else fails the test.
func Call[A packets.Packet](p *Player, req packets.Request[A]) A {
	p.t.Helper()
	return clustertest.Call(p.conn, req)
}

// Refused sends req, and fails the test unless it is refused with code.
func Refused[A packets.Packet](p *Player, code string, req packets.Request[A]) {
	p.t.Helper()
	clustertest.Refused(p.conn, code, req)
}

// Try is [Call] for a request that may fail. [packets.CodeOf] gives a refusal's code.
func Try[A packets.Packet](p *Player, req packets.Request[A]) (A, error) {
	return clustertest.Try(p.conn, req)
}

// Push returns the oldest push of type T that it has not yet returned, and waits if there is none.
func Push[T any, P packets.Pointer[T]](p *Player) P {
	p.t.Helper()
	return clustertest.Push[T, P](p.conn)
}
