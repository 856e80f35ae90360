package chaos

import (
	"bufio"
	"context"
	"io"
	"net"
	"time"

	"github.com/lamina-mmo/lamina/internal/base/version"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

// A rawConn is a connection that sends raw frames, for doing what the client library never would. It
// sends no heartbeat and no acknowledgement, and reads only when it is told to.
type rawConn struct {
	net.Conn
	reader   *bufio.Reader
	seq      uint32 // the last that call used
	token    []byte
	whispers []string // that have been read
}

// dialRaw returns a connection that has exchanged HELLO. It closes when ctx ends.
func dialRaw(ctx context.Context, addr string) (*rawConn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", addr)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	c := &rawConn{Conn: conn, reader: bufio.NewReader(conn)}
	_, err = callAs(c, 0, &pb.CLGS_HELLO_REQ{Protocol: packets.Protocol, ClientVersion: version.Newest})
	return c, err
}

// call sends a request under the next seq, and waits for its answer.
func call[A packets.Packet](c *rawConn, req packets.Request[A]) (A, error) {
	c.seq++
	return callAs(c, c.seq, req)
}

func callAs[A packets.Packet](c *rawConn, seq uint32, req packets.Request[A]) (A, error) {
	_ = c.SetDeadline(time.Now().Add(roguePatience)) // if that fails, so does the write
	if _, err := c.Write(packets.AppendFrame(nil, req, seq)); err != nil {
		return req.NewAck(), err
	}
	return answer(c, seq, req)
}

// answer reads up to the answer to a request. A refusal is a *packets.Error.
func answer[A packets.Packet](c *rawConn, seq uint32, req packets.Request[A]) (A, error) {
	ack, refusal, said := req.NewAck(), new(pb.GSCL_ERROR_ACK), new(pb.GSCL_CHAT_NOT)
	for header := make([]byte, packets.HeaderSize); ; said.Reset() {
		if _, err := io.ReadFull(c.reader, header); err != nil {
			return ack, err
		}
		h, _ := packets.ParseHeader(header)
		body := make([]byte, min(h.Length, packets.MaxBody))
		switch _, err := io.ReadFull(c.reader, body); {
		case err != nil:
			return ack, err
		case h.ID == ack.PacketInfo().ID && h.Seq == seq:
			return ack, packets.Decode(ack, body)
		case h.ID == refusal.PacketInfo().ID && h.Seq == seq && packets.Decode(refusal, body) == nil:
			return ack, &packets.Error{Code: refusal.Code, Message: refusal.Message}
		case h.ID == said.PacketInfo().ID && packets.Decode(said, body) == nil && said.Channel == pb.Channel_WHISPER:
			c.whispers = append(c.whispers, said.Text)
		}
	}
}
