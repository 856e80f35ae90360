package e2e

import (
	"net"
	"runtime"
	"strings"
	"testing"

	"github.com/lamina-mmo/lamina/client"
	ct "github.com/lamina-mmo/lamina/internal/testkit/clustertest"
	"github.com/lamina-mmo/lamina/packets/pb"
)

func TestServerWithOnlyWebSocket(t *testing.T) {
	t.Parallel()
	c, addr := ct.New(t, ct.Options{}), ct.FreeAddr(t)
	c.Servers[0].Set("server.listen=", "server.listen_ws="+addr)
	c.Start()
	web, err := client.Dial(t.Context(), "ws://"+addr+"/", client.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer web.Close()
	bob := c.Servers[1].Login(t, "Bob")
	if _, err := client.Call(t.Context(), web, ct.LoginRequest("Ann")); err != nil {
		t.Fatal(err)
	}
	if _, err := client.Call(t.Context(), web, whisper("Bob", "hello")); err != nil {
		t.Fatal(err)
	}
	hears(t, bob, pb.Channel_WHISPER, "Ann", "hello")
}

func TestCrowdCannotUseUpFewDescriptors(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no such limit")
	}
	t.Parallel()
	c := ct.New(t, ct.Options{})
	m := c.Servers[0]
	m.Wrapper = []string{"sh", "-c", `ulimit -n 256 && exec "$@"`, "sh"}
	c.Start()
	ann := m.Login(t, "Ann")
	for i := range 600 {
		conn, err := net.Dial("tcp", m.Addr)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = conn.Close() })
		if i < 200 { // these are dismissed, and linger
			_, _ = conn.Write([]byte(strings.Repeat("garbage", 10)))
		}
	}
	ct.Eventually(t, "the crowd is turned away", func() bool {
		return m.Metric(`lamina_network_closes_total{reason="SERVER_FULL"}`) >= 200
	})
	want(t, "gold", profile(ann).Gold, 1000)
	want(t, "failures to accept", m.Metric("lamina_network_accept_errors_total"), 0)
}
