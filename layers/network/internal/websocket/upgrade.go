package websocket

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/gobwas/ws"

	"github.com/lamina-mmo/lamina/internal/base/address"
	"github.com/lamina-mmo/lamina/packets"
)

// maxRequest leaves room for the cookies that a browser sends unasked.
const maxRequest = 16 << 10

var endOfRequest = []byte("\r\n\r\n")

// upgrade gathers the HTTP request and answers it. It returns what follows.
func (c *Conn) upgrade(data []byte) (rest []byte, err error) {
	had := len(c.pending)
	c.pending = append(c.pending, data[:min(len(data), maxRequest-had)]...)
	searched := max(0, had-len(endOfRequest))
	end := bytes.Index(c.pending[searched:], endOfRequest)
	switch {
	case len(c.pending) > 0 && (c.pending[0] < 'A' || c.pending[0] > 'Z'):
		return nil, packets.Errorf(packets.BadRequest, "this port speaks WebSocket, and that is no HTTP request")
	case end < 0 && len(c.pending) == maxRequest:
		return nil, c.fail(http.StatusRequestHeaderFieldsTooLarge, packets.BadRequest, "the request is over the limit of %d bytes", maxRequest)
	case end < 0:
		return nil, nil
	}
	end += searched + len(endOfRequest)
	request := c.pending[:end]
	c.pending = nil
	return data[end-had:], c.answer(request)
}

func (c *Conn) answer(request []byte) error {
	var host string
	var origins []string
	upgrader := ws.Upgrader{
		OnHost: func(value []byte) error {
			host = string(value)
			return nil
		},
		OnHeader: func(key, value []byte) error {
			if bytes.EqualFold(key, []byte("Origin")) {
				origins = append(origins, string(value))
			}
			return nil
		},
		OnBeforeUpgrade: func() (ws.HandshakeHeader, error) {
			for _, origin := range origins {
				if !c.server.Origins.Allow(origin) && !address.SameHost(origin, host) {
					return nil, packets.Errorf(packets.OriginRefused, "network.origins does not list %.100q", origin)
				}
			}
			return nil, nil
		},
	}
	var response bytes.Buffer
	_, err := upgrader.Upgrade(struct {
		io.Reader
		io.Writer
	}{bytes.NewReader(request), &response})
	switch {
	case err == nil:
		c.upgraded = true
		_, _ = c.below.Write(response.Bytes()) // the loop hears of a socket that fails
		return nil
	case packets.RefusalOf(err) != nil:
		return err
	case errors.Is(err, ws.ErrHandshakeBadUpgrade), errors.Is(err, ws.ErrHandshakeUpgradeRequired):
		c.status = http.StatusUpgradeRequired
	case errors.Is(err, ws.ErrHandshakeBadMethod):
		c.status = http.StatusMethodNotAllowed
	}
	return packets.Errorf(packets.BadRequest, "this port speaks only WebSocket: %v", err)
}

// refuse sends an HTTP error, whose body is the goodbye as CODE: message.
func (c *Conn) refuse(reason *packets.Error) {
	status, body := cmp.Or(c.status, httpStatus(reason.Code)), reason.Error()+"\n"
	var hints string
	switch status {
	case http.StatusUpgradeRequired:
		hints = "Upgrade: websocket\r\nSec-WebSocket-Version: 13\r\n"
	case http.StatusMethodNotAllowed:
		hints = "Allow: GET\r\n"
	}
	_, _ = fmt.Fprintf(c.below, "HTTP/1.1 %d %s\r\n%sConnection: close\r\nX-Content-Type-Options: nosniff\r\n"+
		"Content-Type: text/plain; charset=utf-8\r\nContent-Length: %d\r\n\r\n%s",
		status, http.StatusText(status), hints, len(body), body)
}

func httpStatus(code string) int {
	switch code {
	case packets.BadRequest, packets.BadProxyHeader:
		return http.StatusBadRequest
	case packets.OriginRefused:
		return http.StatusForbidden
	case packets.HandshakeTimeout:
		return http.StatusRequestTimeout
	case packets.TooManyConnections, packets.RateLimited:
		return http.StatusTooManyRequests
	}
	return http.StatusServiceUnavailable
}
