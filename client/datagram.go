package client

import "github.com/lamina-mmo/lamina/packets"

// SendUnreliable sends a NOT that may be lost or overtaken, and so delays nothing
// else. Over QUIC it goes as a datagram if it fits one, and is dropped if the
// connection is congested. Otherwise this is [Client.Send].
func (c *Client) SendUnreliable(p packets.Packet) error {
	if err := sendable(p, packets.NOT); err != nil {
		return err
	}
	if c.sendDatagram(p) {
		return nil
	}
	return c.Send(p)
}

// sendDatagram reports false if p must take the stream instead.
func (c *Client) sendDatagram(p packets.Packet) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.conn == nil || c.held || c.life.Err() != nil {
		return false
	}
	socket, ok := c.conn.socket.(*quicConn)
	if !ok {
		return false
	}
	frame := packets.AppendFrame(nil, p, unnumbered)
	if !socket.datagrams.Fits(frame) {
		return false
	}
	socket.datagrams.Send(frame)
	return true
}

// readDatagrams runs beside the reading goroutine, until conn's connection ends.
func (c *Client) readDatagrams(conn *connection, socket *quicConn) {
	for {
		frames, err := socket.session.ReceiveDatagram(c.life)
		if err != nil {
			return
		}
		conn.heard.Store(true)
		if err := c.receiveDatagram(frames); err != nil {
			conn.close(err)
			return
		}
	}
}

func (c *Client) receiveDatagram(frames []byte) error {
	for len(frames) > 0 {
		h, body, rest, whole := packets.CutFrame(frames)
		if !whole || h.Seq != unnumbered {
			return fault("the server sent a datagram that holds more than whole, unnumbered pushes")
		}
		if err := c.receivePush(h, body); err != nil {
			return err
		}
		frames = rest
	}
	return nil
}
