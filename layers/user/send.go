package user

import (
	"github.com/lamina-mmo/lamina/internal/engine"
	"github.com/lamina-mmo/lamina/internal/engine/cluster"
	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/packets"
)

// Ask sends a request and parks the turn until the answer comes. A player answers with a handler
// registered with [Answer], a server with [Serve], and an actor with [ServeOn]. The writes of a server's
// or an actor's handler count as the asking turn's own.
//
// Ask fails with NOT_FOUND if the player is offline. If no answer comes, it fails with UNAVAILABLE
// when nothing was stored for the request, and with OUTCOME_UNKNOWN when a server may have stored
// something.
func Ask[Ack packets.Packet](t *Turn, to Address, req packets.Request[Ack]) (Ack, error) {
	return engine.Ask(t.inner(), to.inner(), req)
}

// Send sends a one-way packet, and parks the turn until the servers concerned
// have it. A GSCL packet is pushed to clients. A GSGS packet goes to each player's
// handler, if it was registered with [Receive], or once to each shard's, if with
// [Listen], or to an actor's, if with [ReceiveOn]. The turn never waits for a handler.
//
// The packet is sent again until it is acknowledged, and arrives once, also if
// the client resends the request that caused it, unless a server crashes meanwhile.
// Send fails with NOT_FOUND if its one player is offline, with UNAVAILABLE if a server does
// not answer, and with the server's own error, such as BUSY, if one refuses the packet.
//
// A broadcast crosses the cluster once for each server, and is encoded
// once. Clients that are between connections miss it.
func Send(t *Turn, to Address, p packets.Packet) error { return t.inner().Send(p, false, to.inner()) }

// SendAll is [Send] to several addresses side by side. It skips players who are
// offline, and a player whom several of the addresses reach gets the packet once.
func SendAll(t *Turn, p packets.Packet, to ...Address) error {
	all := make([]cluster.Address, len(to))
	for i, a := range to {
		all[i] = a.inner()
	}
	return t.inner().Send(p, true, all...)
}

// Notify is [Send] without the wait, and so without the outcome. If one has to be
// sent again, two packets may arrive in either order.
func Notify(t *Turn, to Address, p packets.Packet) { t.inner().Notify(to.inner(), p) }

// Post sends a server or a shard a packet for its handler registered with [Listen], once,
// and it may be lost. It is for state that is sent again and again in any case.
// A packet for an id that no known server or shard has is dropped, and counted as unsent.
func Post(t *Turn, server string, p packets.Packet) { t.inner().Post(server, p) }

// Whereabouts says where a player is online.
type Whereabouts struct {
	Player int64
	Name   string
	Server string
	Shard  string
}

// Locate finds a player on any server. It fails as [Send] does.
func Locate(t *Turn, who Address) (Whereabouts, error) {
	reply, err := t.inner().Locate(who.inner())
	if err != nil {
		return Whereabouts{}, err
	}
	return Whereabouts{Player: reply.Player, Name: reply.Name, Server: queue.NodeOf(reply.From), Shard: reply.From}, nil
}
