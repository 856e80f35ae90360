package main

import (
	"github.com/panjf2000/gnet/v2"

	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

var chatID = new(pb.CLGS_CHAT_REQ).PacketInfo().ID

// gnetEcho also passes a chat message on to every connection.
type gnetEcho struct {
	gnet.BuiltinEventEngine
	conns map[gnet.Conn]struct{}
	out   []byte
}

func serveGnet(addr string) error {
	return gnet.Run(&gnetEcho{conns: map[gnet.Conn]struct{}{}}, "tcp://"+addr, gnet.WithTCPNoDelay(gnet.TCPNoDelay))
}

func (e *gnetEcho) OnOpen(c gnet.Conn) ([]byte, gnet.Action) {
	e.conns[c] = struct{}{}
	return nil, gnet.None
}

func (e *gnetEcho) OnClose(c gnet.Conn, _ error) gnet.Action {
	delete(e.conns, c)
	return gnet.None
}

func (e *gnetEcho) OnTraffic(c gnet.Conn) gnet.Action {
	read, _ := c.Peek(-1)
	rest := read
	e.out = e.out[:0]
	for {
		h, body, after, ok := packets.CutFrame(rest)
		if !ok {
			break
		}
		if h.ID == chatID {
			if e.broadcast(body) != nil {
				return gnet.Close
			}
			body = nil
		}
		e.out, rest = appendAck(e.out, h, body), after
	}
	if len(e.out) == 0 {
		return gnet.None
	}
	_, _ = c.Discard(len(read) - len(rest))
	_, _ = c.Write(e.out) // gnet closes a connection whose write fails
	return gnet.None
}

func (e *gnetEcho) broadcast(body []byte) error {
	var req pb.CLGS_CHAT_REQ
	if err := packets.Decode(&req, body); err != nil {
		return err
	}
	frame := packets.AppendFrame(nil, &pb.GSCL_CHAT_NOT{Channel: req.Channel, From: "bench0", Text: req.Text}, 0)
	for c := range e.conns {
		_, _ = c.Write(frame)
	}
	return nil
}
