package server

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"strings"

	"github.com/rs/zerolog"

	"github.com/lamina-mmo/lamina/internal/base/address"
	"github.com/lamina-mmo/lamina/internal/base/settings"
	"github.com/lamina-mmo/lamina/internal/base/version"
	"github.com/lamina-mmo/lamina/internal/node"
	"github.com/lamina-mmo/lamina/internal/node/flags"
	"github.com/lamina-mmo/lamina/layers/network"
	"github.com/lamina-mmo/lamina/layers/queue"
)

// configureEdge turns settings into the network layer's terms. It comes before
// the database is opened, so that a mistake is told at once.
func configureEdge(game Game, s settings.Settings, log zerolog.Logger) (network.Config, error) {
	listen := map[queue.Transport]string{
		queue.TCP: s.Server.Listen, queue.TLS: s.Server.ListenTLS,
		queue.WebSocket: s.Server.ListenWS, queue.SecureWebSocket: s.Server.ListenWSS, queue.QUIC: s.Server.ListenQUIC,
	}
	maps.DeleteFunc(listen, func(_ queue.Transport, hostPort string) bool { return hostPort == "" })
	if err := checkListeners(s); err != nil {
		return network.Config{}, err
	}
	if err := checkPublicAddresses(s.Server); err != nil {
		return network.Config{}, err
	}
	connections, lingering, err := connectionLimit(s, log)
	return network.Config{
		ServerID: s.Server.ID, Game: game.Name, Listen: listen, Loops: s.Network.Loops,
		Certificate: s.Network.Certificate, Key: s.Network.Key,
		Origins: s.Network.Origins, Proxies: settings.Prefixes(s.Network.Proxies),
		Limits: network.Limits{
			Connections: connections, Lingering: lingering, TLSHandshakes: s.Limits.TLSHandshakes,
			ConnectionsPerAddress: s.Limits.ConnectionsPerAddress, Exempt: settings.Prefixes(s.Limits.Exempt),
			RequestsPerSecond: s.Limits.RequestsPerSecond, BytesPerSecond: s.Limits.BytesPerSecond,
			FrameBytes: s.Limits.FrameBytes, BacklogBytes: s.Limits.BacklogBytes, BufferBytes: s.Limits.BufferBytes,
			HandshakeTimeout: s.Limits.HandshakeTimeout, IdleTimeout: s.Limits.IdleTimeout,
		},
		Log: log,
	}, err
}

// oldestClient returns the highest of the minimums that the game, the settings and an operator have set.
func oldestClient(game Game, s settings.Clients, stored map[string]any) network.OldestClient {
	live, _ := stored[flags.MinClient].(string)
	message, _ := stored[flags.OutdatedMessage].(string)
	least := slices.MaxFunc([]string{live, s.MinVersion, game.MinClientVersion}, version.Compare)
	return network.OldestClient{
		Version: least,
		Message: cmp.Or(message, s.OutdatedMessage, "This version of the game is out of date. Please update it to "+least+" or later."),
	}
}

func checkListeners(s settings.Settings) error {
	const exposed = "%s (%s) is not loopback and has no TLS, so passwords would cross the network unencrypted: use %s, or set network.allow_plaintext"
	switch server, secure := s.Server, s.Server.ListenTLS+s.Server.ListenWSS+s.Server.ListenQUIC != ""; {
	case !secure && server.Listen+server.ListenWS == "":
		return errors.New("clients have nowhere to connect: set server.listen, server.listen_tls, server.listen_ws, server.listen_wss or server.listen_quic")
	case secure && (s.Network.Certificate == "" || s.Network.Key == ""):
		return errors.New("server.listen_tls, server.listen_wss and server.listen_quic need network.certificate and network.key")
	case s.Network.AllowPlaintext:
	case beyondLoopback(server.Listen):
		return fmt.Errorf(exposed, "server.listen", server.Listen, "server.listen_tls")
	case beyondLoopback(server.ListenWS):
		return fmt.Errorf(exposed, "server.listen_ws", server.ListenWS, "server.listen_wss")
	}
	return nil
}

// checkPublicAddresses refuses a listener on all interfaces that has no public address.
// Redirects and the list of servers would send clients to an address such as [::].
func checkPublicAddresses(s settings.Server) error {
	for _, l := range []struct{ suffix, listen, public string }{
		{"", s.Listen, s.Public}, {"_tls", s.ListenTLS, s.PublicTLS}, {"_ws", s.ListenWS, s.PublicWS},
		{"_wss", s.ListenWSS, s.PublicWSS}, {"_quic", s.ListenQUIC, s.PublicQUIC},
	} {
		host, port, err := net.SplitHostPort(l.listen)
		if err == nil && l.public == "" && (host == "" || net.ParseIP(host).IsUnspecified()) {
			return fmt.Errorf("server.listen%s (%s) binds every interface, so clients cannot be told where to find it: set server.public%[1]s, such as game.example.com:%[3]s",
				l.suffix, l.listen, port)
		}
	}
	return nil
}

// beyondLoopback leaves a name that does not resolve for the listener to report.
func beyondLoopback(hostPort string) bool {
	addr, err := net.ResolveTCPAddr("tcp", hostPort)
	return hostPort != "" && err == nil && !addr.IP.IsLoopback()
}

// publicAddresses returns what a client dials to reach each transport that is served.
func publicAddresses(edge *network.Layer, s settings.Server) map[queue.Transport]string {
	addresses := make(map[queue.Transport]string)
	for transport, public := range map[queue.Transport]string{
		queue.TCP: s.Public, queue.TLS: s.PublicTLS, queue.WebSocket: s.PublicWS, queue.SecureWebSocket: s.PublicWSS,
		queue.QUIC: s.PublicQUIC,
	} {
		switch bound := edge.Addr(transport); {
		case bound == nil:
		case strings.Contains(public, "://"):
			addresses[transport] = public
		default:
			addresses[transport] = clientForm(transport, cmp.Or(public, bound.String()))
		}
	}
	return addresses
}

// boundAddresses lists the listeners, for the log.
func boundAddresses(edge *network.Layer) (list []string) {
	bound := publicAddresses(edge, settings.Server{})
	for _, transport := range slices.Sorted(maps.Keys(bound)) {
		list = append(list, bound[transport])
	}
	return list
}

func clientForm(transport queue.Transport, hostPort string) string {
	return address.Address{
		TLS:       transport == queue.TLS || transport == queue.SecureWebSocket,
		WebSocket: transport == queue.WebSocket || transport == queue.SecureWebSocket,
		QUIC:      transport == queue.QUIC,
		HostPort:  hostPort,
	}.String()
}

// connectionLimit returns how many connections to allow, and how many more sockets
// may linger over their goodbyes. It leaves descriptors for the database, the link
// and the operator, whatever the clients do.
func connectionLimit(s settings.Settings, log zerolog.Logger) (connections, lingering int, err error) {
	const mostLingering = 256
	wanted := cmp.Or(s.Limits.Connections, s.Server.Capacity+max(s.Server.Capacity/4, 1000))
	reserve := 32 + 2*s.Database.Workers + 2*s.Network.Loops + network.SpareDescriptors
	limit := node.DescriptorLimit()
	room := max(0, limit-reserve)
	lingering = min(mostLingering, room/16)
	room -= lingering
	if room >= wanted {
		return wanted, lingering, nil
	}
	cause := fmt.Sprintf("the limit on open file descriptors is %d, which leaves room for %d of %d connections: raise it to %d (ulimit -n, or LimitNOFILE), or lower server.capacity",
		limit, room, wanted, wanted+mostLingering+reserve)
	if room < min(wanted, 16) {
		return 0, 0, errors.New(cause)
	}
	log.Warn().Msg(cause)
	return room, lingering, nil
}
