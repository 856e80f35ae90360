// Package address reads the forms in which a client is told where a server is,
// and the origins of the web pages that may connect. It holds no state, so any goroutine may call it.
package address

import (
	"cmp"
	"errors"
	"net"
	"net/url"
	"strconv"
	"strings"
)

// An Address is a server's listener, as a client sees it.
type Address struct {
	TLS, WebSocket bool
	QUIC           bool
	HostPort       string
	Path           string // of a WebSocket, with any query
}

var errForm = errors.New("must be HOST:PORT, tcp://HOST:PORT, tls://HOST:PORT, quic://HOST:PORT, ws://HOST:PORT/ or wss://HOST:PORT/")

// Parse reads an address. Its error starts with "must be", so that the caller can put a setting's name in front.
func Parse(text string) (Address, error) {
	if !strings.Contains(text, "://") {
		return Address{HostPort: text}, checkPort(text)
	}
	u, err := url.Parse(text)
	if err != nil || u.User != nil {
		return Address{}, errForm
	}
	a := Address{TLS: u.Scheme == "tls" || u.Scheme == "wss", QUIC: u.Scheme == "quic", HostPort: u.Host}
	switch u.Scheme {
	case "tcp", "tls", "quic":
		if u.RequestURI() != "/" {
			return Address{}, errForm
		}
	case "ws", "wss":
		a.WebSocket, a.Path = true, u.RequestURI()
		if u.Port() == "" && u.Hostname() != "" {
			a.HostPort = net.JoinHostPort(u.Hostname(), map[string]string{"ws": "80", "wss": "443"}[u.Scheme])
		}
	default:
		return Address{}, errForm
	}
	return a, checkPort(a.HostPort)
}

func checkPort(hostPort string) error {
	_, port, splitErr := net.SplitHostPort(hostPort)
	if _, err := strconv.ParseUint(port, 10, 16); splitErr != nil || err != nil {
		return errForm
	}
	return nil
}

func (a Address) String() string {
	host := strings.ReplaceAll(a.HostPort, "%", "%25") // an IPv6 zone
	switch {
	case a.WebSocket && a.TLS:
		return "wss://" + host + cmp.Or(a.Path, "/")
	case a.WebSocket:
		return "ws://" + host + cmp.Or(a.Path, "/")
	case a.QUIC:
		return "quic://" + host
	case a.TLS:
		return "tls://" + host
	}
	return a.HostPort
}
