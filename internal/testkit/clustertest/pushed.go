package clustertest

import (
	"slices"

	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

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
