package client

import (
	"fmt"
	"slices"

	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

// maxWhisperIDs is how many ids of whispers a client remembers.
// It equals the most unacknowledged whispers that a server allows for one player.
const maxWhisperIDs = 4096

var (
	errorID    = (*pb.GSCL_ERROR_ACK)(nil).PacketInfo().ID
	closeID    = (*pb.GSCL_CLOSE_NOT)(nil).PacketInfo().ID
	redirectID = (*pb.GSCL_REDIRECT_NOT)(nil).PacketInfo().ID
	queueID    = (*pb.GSCL_QUEUE_NOT)(nil).PacketInfo().ID
	listAckID  = (*pb.GSCL_SERVERS_ACK)(nil).PacketInfo().ID
	listID     = (*pb.GSCL_SERVERS_NOT)(nil).PacketInfo().ID
	chatID     = (*pb.GSCL_CHAT_NOT)(nil).PacketInfo().ID
	pingAckID  = (*pb.GSCL_PING_ACK)(nil).PacketInfo().ID
)

// read handles conn's frames, and returns why there are no more.
func (c *Client) read(conn *connection) error {
	for {
		h, body, err := conn.next()
		if err == nil {
			err = c.receive(h, body)
		}
		if err != nil {
			return err
		}
	}
}

// receive handles one frame. An error ends the connection.
func (c *Client) receive(h packets.Header, body []byte) error {
	switch {
	case h.ID == closeID:
		var goodbye pb.GSCL_CLOSE_NOT
		if err := decode(&goodbye, body); err != nil {
			return err
		}
		return &packets.Error{Code: goodbye.Code, Message: goodbye.Message}
	case h.ID == redirectID && !c.options.NoReconnect:
		var moved pb.GSCL_REDIRECT_NOT
		if err := decode(&moved, body); err != nil {
			return err
		}
		return c.redirected(&moved)
	case h.ID == listID || h.ID == listAckID && h.Seq == unnumbered:
		var list pb.GSCL_SERVERS_NOT // the ACK has the same fields
		if err := decode(&list, body); err != nil {
			return err
		}
		c.directory.setList(list.Servers)
		return c.receivePush(h, body)
	case h.Seq == unnumbered && (h.ID == pingAckID || h.ID == errorID):
		return nil // the answer to a heartbeat, or the refusal of a NOT
	case c.isAnswer(h):
		return c.receiveAnswer(h, body)
	default:
		return c.receivePush(h, body)
	}
}

// isAnswer tells an ACK from a push. A frame does not state its kind, but an
// ACK has an id that one of this client's requests has called for.
func (c *Client) isAnswer(h packets.Header) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return h.ID == errorID || slices.Contains(c.ackIDs, h.ID)
}

func (c *Client) receiveAnswer(h packets.Header, body []byte) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	r := c.requests.find(h.Seq)
	if r == nil {
		c.stats.StrayAnswers++
		return nil
	}
	err := decodeAnswer(r.ack, h, body)
	if login, ok := r.ack.(*pb.GSCL_LOGIN_ACK); ok {
		if packets.CodeOf(err) == packets.ServerFull && len(c.others) > 0 {
			return redirect(c.others)
		}
		c.redirects, c.others = 0, nil
		if err == nil {
			c.token = slices.Clone(login.ResumeToken)
			if !c.options.NoReconnect {
				c.conn.send(serversFrame)
			}
		}
	}
	if err == nil {
		c.credentials.note(r)
	}
	c.requests.answered(r)
	c.finish(r, r.outcome(err))
	c.sendWaiting()
	return nil
}

// decodeAnswer fills ack, or returns the refusal that came in its place.
func decodeAnswer(ack packets.Packet, h packets.Header, body []byte) error {
	if h.ID == errorID {
		var refusal pb.GSCL_ERROR_ACK
		if err := decode(&refusal, body); err != nil {
			return err
		}
		return &packets.Error{Code: refusal.Code, Message: refusal.Message}
	}
	if want := ack.PacketInfo(); h.ID != want.ID {
		return fault(fmt.Sprintf("the server answered with packet %d in place of %s", h.ID, want.Name))
	}
	return decode(ack, body)
}

func (c *Client) receivePush(h packets.Header, body []byte) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if h.Seq != unnumbered {
		if h.Seq <= c.lastPush {
			if h.Seq > c.overlap {
				c.stats.StrayPushes++
			}
			return nil
		}
		c.lastPush = h.Seq
		if id, ok := whisperID(h, body); ok {
			c.reportPushes(c.conn) // otherwise the server would store the whisper, and show it again at the next login
			if !c.noteWhisper(id) && !c.options.KeepRepeatedWhispers {
				return nil
			}
		}
	}
	i := slices.IndexFunc(c.handlers, func(known handler) bool { return known.id == h.ID })
	if i < 0 {
		return nil
	}
	callback, err := c.handlers[i].decode(body)
	if err != nil {
		return malformed(err)
	}
	if c.callbacks.add(callback) > maxCallbacks {
		return fault(fmt.Sprintf("more than %d callbacks wait: a handler is blocked or too slow", maxCallbacks))
	}
	return nil
}

// whisperID reports whether a push is a whisper, and returns its id.
func whisperID(h packets.Header, body []byte) (id int64, ok bool) {
	if h.ID != chatID {
		return 0, false
	}
	var said pb.GSCL_CHAT_NOT
	err := said.UnmarshalVT(body)
	return said.Id, err == nil && said.Channel == pb.Channel_WHISPER
}

// noteWhisper remembers a whisper's id, and reports whether it is new. A server sends a whisper again
// if it cannot tell whether the whisper has arrived. A whisper that game code pushes directly may have
// the id 0, and then never counts as a repeat.
func (c *Client) noteWhisper(id int64) (isNew bool) {
	if id != 0 && slices.Contains(c.whisperIDs, id) {
		return false
	}
	c.whisperIDs = append(c.whisperIDs[max(0, len(c.whisperIDs)+1-maxWhisperIDs):], id)
	return true
}

// A fault is a failure that reconnecting would not fix.
type fault string

func (f fault) Error() string { return string(f) }

func decode(p packets.Packet, body []byte) error {
	if err := packets.Decode(p, body); err != nil {
		return malformed(err)
	}
	return nil
}

// malformed drops the code of a decoding error, which callers would mistake for a refusal by the server.
func malformed(err error) error {
	return fault("the server's " + packets.RefusalOf(err).Message)
}
