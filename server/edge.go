package server

import (
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/rs/zerolog"

	"github.com/lamina-mmo/lamina/internal/address"
	"github.com/lamina-mmo/lamina/internal/member"
	"github.com/lamina-mmo/lamina/internal/settings"
	"github.com/lamina-mmo/lamina/layers/network"
	"github.com/lamina-mmo/lamina/layers/queue"
)

// configureEdge turns settings into the network layer's terms. It comes before
// the database is opened, so that a mistake is told at once.
func configureEdge(game Game, s settings.Settings, log zerolog.Logger) (network.Config, error) {
	listen := map[queue.Transport]string{
		queue.TCP: s.Server.Listen, queue.TLS: s.Server.ListenTLS,
		queue.WebSocket: s.Server.ListenWS, queue.SecureWebSocket: s.Server.ListenWSS,
	}
	maps.DeleteFunc(listen, func(_ queue.Transport, hostPort string) bool { return hostPort == "" })
	connections, err := connectionLimit(s, log)
	return network.Config{
		ServerID: s.Server.ID, Game: game.Name, Listen: listen, Loops: s.Network.Loops,
		Origins: s.Network.Origins,
		Limits: network.Limits{
			Connections: connections, RequestsPerSecond: s.Limits.RequestsPerSecond, BytesPerSecond: s.Limits.BytesPerSecond,
			FrameBytes: s.Limits.FrameBytes, BacklogBytes: s.Limits.BacklogBytes,
			HandshakeTimeout: s.Limits.HandshakeTimeout, IdleTimeout: s.Limits.IdleTimeout,
		},
		Log: log,
	}, err
}

func startEdge(config network.Config, m *member.Member) (*network.Layer, error) {
	config.Metrics = m.Metrics
	return network.Start(config, m.Arrivals)
}

// publicAddresses returns what a client dials to reach each transport that is served.
func publicAddresses(edge *network.Layer, s settings.Server) map[queue.Transport]string {
	addresses := make(map[queue.Transport]string)
	for transport, public := range map[queue.Transport]string{
		queue.TCP: s.Public, queue.TLS: s.PublicTLS, queue.WebSocket: s.PublicWS, queue.SecureWebSocket: s.PublicWSS,
	} {
		switch bound := edge.Addr(transport); {
		case bound == nil:
		case public == "":
			addresses[transport] = clientForm(transport, bound.String())
		case strings.Contains(public, "://"):
			addresses[transport] = public
		default:
			addresses[transport] = clientForm(transport, public)
		}
	}
	return addresses
}

// boundAddresses lists the listeners, for the log.
func boundAddresses(edge *network.Layer) (list []string) {
	bound := publicAddresses(edge, settings.Server{})
	for transport := range queue.SecureWebSocket + 1 {
		if bound[transport] != "" {
			list = append(list, bound[transport])
		}
	}
	return list
}

func clientForm(transport queue.Transport, hostPort string) string {
	return address.Address{
		TLS:       transport == queue.TLS || transport == queue.SecureWebSocket,
		WebSocket: transport == queue.WebSocket || transport == queue.SecureWebSocket,
		HostPort:  hostPort,
	}.String()
}

// connectionLimit returns how many connections to allow. It leaves descriptors
// for the database, the link and the operator, whatever the clients do.
func connectionLimit(s settings.Settings, log zerolog.Logger) (int, error) {
	wanted := s.Limits.Connections
	if wanted == 0 {
		wanted = s.Server.Capacity + max(s.Server.Capacity/4, 1000)
	}
	reserve := 48 + 2*s.Database.Workers + 2*s.Network.Loops
	limit := member.DescriptorLimit()
	if wanted+reserve <= limit {
		return wanted, nil
	}
	room := max(0, limit-reserve)
	cause := fmt.Sprintf("the limit on open file descriptors is %d, which leaves room for %d of %d connections: raise it to %d (ulimit -n, or LimitNOFILE), or lower server.capacity",
		limit, room, wanted, wanted+reserve)
	if room < min(wanted, 16) {
		return 0, errors.New(cause)
	}
	log.Warn().Msg(cause)
	return room, nil
}
