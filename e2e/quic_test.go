package e2e

import (
	"context"
	"crypto/tls"
	"io"
	"sync/atomic"
	"testing"
	"time"

	"github.com/quic-go/quic-go"

	"github.com/lamina-mmo/lamina/client"
	"github.com/lamina-mmo/lamina/client/world"
	gamepb "github.com/lamina-mmo/lamina/game/pb"
	"github.com/lamina-mmo/lamina/internal/base/selfsigned"
	ct "github.com/lamina-mmo/lamina/internal/testkit/clustertest"
	"github.com/lamina-mmo/lamina/internal/testkit/lossproxy"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

func TestPlayOverQUIC(t *testing.T) {
	t.Parallel()
	check := func(_ any, err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	certificate, key, err := selfsigned.Keep(t.TempDir())
	check(nil, err)
	trust, err := selfsigned.Trust(certificate)
	check(nil, err)
	c := ct.New(t, ct.Options{Set: []string{"placement.auto=false", "network.certificate=" + certificate, "network.key=" + key}})
	passive, active := c.Servers[0], c.Servers[1]
	passive.Set("server.start=passive", "server.listen_quic="+passive.Addr)
	proxy := lossproxy.Start(t, active.Addr)
	active.Set("server.listen_quic="+active.Addr, "server.public_quic="+proxy.Addr, "limits.idle_timeout=9s")
	c.Start()

	resumed, heard := make(chan bool, 4), make(chan string, 4)
	player, err := client.Dial(ctx, "quic://"+passive.Addr, client.Options{
		TLS: trust, Timeout: 4 * time.Second, OnResume: func(complete bool) { resumed <- complete },
	})
	check(nil, err)
	defer player.Close()
	client.On(player, func(push *pb.GSCL_CHAT_NOT) { heard <- push.Text })
	check(player.Login(ctx, ct.LoginRequest("Quick")))
	want(t, "the server after the redirect", player.ServerID(), active.ID)
	list, err := client.Call(ctx, player, &pb.CLGS_SERVERS_REQ{})
	check(nil, err)
	for _, s := range list.Servers {
		want(t, "the address of "+s.Id, s.Addr, "quic://"+map[string]string{passive.ID: passive.Addr, active.ID: proxy.Addr}[s.Id])
	}
	ct.Call(active.Login(t, "Plain"), &pb.CLGS_CHAT_REQ{Channel: pb.Channel_WHISPER, To: "Quick", Text: "hello"})
	ct.Eventually(t, "the whisper arrives", func() bool { return len(heard) > 0 })
	want(t, "the whisper", <-heard, "hello")
	want(t, "a request in a datagram", answerToDatagram(ctx, t, active.Addr, trust), packets.BadRequest)

	walkInTheWorld(ctx, t, player)

	// This request runs, but nothing comes back until the client has given the connection up.
	proxy.LoseIf(func(int) bool { return true })
	client.Go(player, &gamepb.CLGS_UPDATE_HP_REQ{Delta: -7}, func(*gamepb.GSCL_UPDATE_HP_ACK, error) {})
	ct.Eventually(t, "the client finds the drop", func() bool { return player.SendUnreliable(&pb.CLGS_PUSHES_SEEN_NOT{}) != nil })
	proxy.LoseIf(nil)
	ct.Eventually(t, "the client resumes", func() bool { return len(resumed) > 0 || player.Err() != nil })
	hp, err := client.Call(ctx, player, &gamepb.CLGS_UPDATE_HP_REQ{Delta: -3})
	check(nil, err)
	want(t, "the HP after the resume", hp.Hp, 90)
	want(t, "the resume was complete", <-resumed, true)
}

// walkInTheWorld takes one step, and waits for the snapshot that shows it.
func walkInTheWorld(ctx context.Context, t *testing.T, player *client.Client) {
	var shown atomic.Uint32
	view, err := world.Enter(ctx, player, world.Options{OnSnapshot: func(s world.Snapshot) { shown.Store(s.Input) }})
	if err != nil {
		t.Fatal(err)
	}
	ct.Eventually(t, "the avatar is in sight", func() bool { return len(view.Entities()) > 0 })
	x, y := view.Position()
	input, ok := view.Walk(x+0.1, y)
	if !ok {
		input, _ = view.Walk(x-0.1, y)
	}
	ct.Eventually(t, "a snapshot shows the step", func() bool { return input > 0 && shown.Load() == input })
	if err := view.Exit(ctx); err != nil {
		t.Fatal(err)
	}
}

// answerToDatagram returns the code with which the server refuses a PING in a datagram.
func answerToDatagram(ctx context.Context, t *testing.T, addr string, trust *tls.Config) string {
	trust = trust.Clone()
	trust.NextProtos = []string{"lamina"}
	session, err := quic.DialAddr(ctx, addr, trust, &quic.Config{EnableDatagrams: true})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = session.CloseWithError(0, "") }()
	stream, err := session.OpenStream()
	if err != nil {
		t.Fatal(err)
	}
	read := func(p packets.Packet) {
		head := make([]byte, packets.HeaderSize)
		_, _ = io.ReadFull(stream, head)
		h, _ := packets.ParseHeader(head)
		body := make([]byte, h.Length)
		if _, err := io.ReadFull(stream, body); err != nil || h.ID != p.PacketInfo().ID || packets.Decode(p, body) != nil {
			t.Fatalf("got packet %d (%v), want %s", h.ID, err, p.PacketInfo().Name)
		}
	}
	_, _ = stream.Write(packets.AppendFrame(nil, &pb.CLGS_HELLO_REQ{Protocol: packets.Protocol}, 0))
	read(new(pb.GSCL_HELLO_ACK))
	_ = session.SendDatagram(packets.AppendFrame(nil, &pb.CLGS_PING_REQ{}, 0))
	var refusal pb.GSCL_ERROR_ACK
	read(&refusal)
	return refusal.Code
}
