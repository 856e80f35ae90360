package server

import (
	"maps"
	"strings"
	"testing"

	"github.com/rs/zerolog"

	"github.com/lamina-mmo/lamina/internal/base/settings"
	"github.com/lamina-mmo/lamina/layers/network"
	"github.com/lamina-mmo/lamina/layers/queue"
)

func edgeSettings(t *testing.T, sets string) settings.Settings {
	t.Helper()
	s, err := settings.Load("", nil, strings.Fields("database.url=postgres://unused cluster.secret=0123456789abcdef "+sets))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestListenersThatAreRefused(t *testing.T) {
	for sets, cause := range map[string]string{
		"server.listen=":             "nowhere to connect",
		"server.listen=0.0.0.0:7000": "network.allow_plaintext",
		"server.listen=:7000":        "network.allow_plaintext",
		"server.listen_ws=[::]:7010": "server.listen_ws ([::]:7010) is not loopback",
		"server.listen_wss=:7443":    "network.certificate",

		"server.listen=:7000 network.allow_plaintext=true":                 "set server.public,",
		"server.listen_quic=[::]:7443 network.certificate=c network.key=k": "set server.public_quic,",

		"server.listen=[::1]:7000": "",
		"server.listen=:7000 server.public=a:1 network.allow_plaintext=true":                "",
		"server.listen_tls=:7443 server.public_tls=a:1 network.certificate=c network.key=k": "",
	} {
		_, err := configureEdge(Game{}, edgeSettings(t, sets), zerolog.Nop())
		if (err == nil) != (cause == "") || err != nil && !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: got %v, want %q", sets, err, cause)
		}
	}
}

func TestPublicAddresses(t *testing.T) {
	s := edgeSettings(t, "server.listen=127.0.0.1:0 server.listen_ws=127.0.0.1:0 server.public_tls=unserved:1")
	config, err := configureEdge(Game{}, s, zerolog.Nop())
	if err != nil {
		t.Fatal(err)
	}
	edge, err := network.Start(config, queue.New[queue.Arrival](1))
	if err != nil {
		t.Fatal(err)
	}
	defer edge.Stop()
	for public, ws := range map[string]string{
		"":                      "ws://" + edge.Addr(queue.WebSocket).String() + "/",
		"example.com:81":        "ws://example.com:81/",
		"wss://example.com/one": "wss://example.com/one",
	} {
		s.Server.PublicWS = public
		want := map[queue.Transport]string{queue.TCP: edge.Addr(queue.TCP).String(), queue.WebSocket: ws}
		if got := publicAddresses(edge, s.Server); !maps.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}
