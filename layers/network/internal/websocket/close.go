package websocket

import (
	"cmp"
	"errors"
	"io"

	"github.com/gobwas/ws"

	"github.com/lamina-mmo/lamina/packets"
)

// statusTryAgainLater is in IANA's registry, and not in RFC 6455 itself.
const statusTryAgainLater ws.StatusCode = 1013

// Close sends the last bytes: a close frame whose reason is the goodbye's code,
// or before the upgrade an HTTP error. reason is nil if the client closed first.
func (c *Conn) Close(reason *packets.Error) {
	c.pending = nil
	switch {
	case !c.upgraded && reason != nil:
		c.refuse(reason)
	case reason != nil:
		status := cmp.Or(ws.StatusCode(c.status), closeStatus(reason.Code))
		_ = c.send(ws.OpClose, ws.NewCloseFrameBody(status, reason.Code))
	case c.upgraded:
		_ = c.send(ws.OpClose, ws.NewCloseFrameBody(cmp.Or(ws.StatusCode(c.status), ws.StatusNormalClosure), ""))
	}
}

func closeStatus(code string) ws.StatusCode {
	switch code {
	case packets.LoggedOut, packets.Replaced:
		return ws.StatusNormalClosure
	case packets.ShuttingDown:
		return ws.StatusGoingAway
	case packets.FrameTooLarge:
		return ws.StatusMessageTooBig
	case packets.Internal:
		return ws.StatusInternalServerError
	case packets.ServerFull, packets.Busy, packets.BuffersFull:
		return statusTryAgainLater
	}
	return ws.StatusPolicyViolation
}

// closedByClient checks a close frame, whose status is then echoed.
func (c *Conn) closedByClient(body []byte) error {
	if len(body) == 0 {
		return io.EOF
	}
	status, reason := ws.ParseCloseFrameData(body)
	checked := status
	if status >= 1012 && status <= 1014 { // registered since the RFC
		checked = ws.StatusNormalClosure
	}
	switch err := ws.CheckCloseFrameData(checked, reason); {
	case errors.Is(err, ws.ErrProtocolInvalidUTF8):
		return c.fail(int(ws.StatusInvalidFramePayloadData), packets.BadRequest, "a close frame's reason must be UTF-8")
	case err != nil || status < ws.StatusNormalClosure || status > ws.StatusRangePrivate.Max:
		return c.fail(int(ws.StatusProtocolError), packets.BadRequest, "a close frame cannot have the status %d", status)
	}
	c.status = int(status)
	return io.EOF
}
