package e2e

import (
	"context"
	"fmt"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/lamina-mmo/lamina/client"
	gamepb "github.com/lamina-mmo/lamina/game/pb"
	ct "github.com/lamina-mmo/lamina/internal/testkit/clustertest"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

// listed waits until at lists the server as active or not.
func listed(t *testing.T, at, server *ct.Member, active bool) {
	t.Helper()
	asker := at.Connect(t)
	defer asker.Drop()
	ct.Eventually(t, fmt.Sprintf("%s lists %s with active=%v", at.ID, server.ID, active), func() bool {
		for _, s := range ct.Call(asker, &pb.CLGS_SERVERS_REQ{}).Servers {
			if s.Id == server.ID {
				return s.Active == active
			}
		}
		return false
	})
}

func redirectedTo(t *testing.T, p *ct.Player, server *ct.Member) {
	t.Helper()
	want(t, "the redirect", strings.Join(ct.Push[pb.GSCL_REDIRECT_NOT](p).Addrs, " "), server.Addr)
}

func TestAFullServerRedirectsToAPlaceThatIsHeld(t *testing.T) {
	t.Parallel()
	c := ct.Start(t, ct.Options{Set: []string{"server.capacity=1", "server.login_queue=0"}})
	one, two := c.Servers[0], c.Servers[1]
	one.Login(t, "First")
	guest := one.Connect(t)
	ct.Refused(guest, packets.ServerFull, ct.LoginRequest("Second"))
	redirectedTo(t, guest, two)

	ct.Refused(two.Connect(t), packets.ServerFull, ct.LoginRequest("Third"))
	profile(two.Login(t, "Second"))
}

func TestAPassiveServerRedirectsInTheClientsTransport(t *testing.T) {
	t.Parallel()
	c := ct.New(t, ct.Options{Set: []string{"placement.auto=false"}})
	passive, active := c.Servers[0], c.Servers[1]
	ws := []string{ct.FreeAddr(t), ct.FreeAddr(t)}
	passive.Set("server.start=passive", "server.listen_ws="+ws[0])
	active.Set("server.listen_ws=" + ws[1])
	c.Start()

	for i, addrs := range [][2]string{{passive.Addr, active.Addr}, {"ws://" + ws[0] + "/", "ws://" + ws[1] + "/"}} {
		guest, err := client.Dial(t.Context(), addrs[0], client.Options{NoReconnect: true})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(guest.Close)
		offered := make(chan string, 1)
		client.On(guest, func(push *pb.GSCL_REDIRECT_NOT) { offered <- push.Addrs[0] })
		want(t, "the refusal", outcome(guest.Login(t.Context(), ct.LoginRequest(fmt.Sprint("Guest", i)))), packets.ServerFull)
		want(t, "the address offered", <-offered, addrs[1])
		want(t, "a follower's server", dial(t, &ct.Member{Addr: addrs[0]}, fmt.Sprint("Follower", i), client.Options{}).ServerID(), active.ID)
	}
}

func TestARushFillsTheClusterExactly(t *testing.T) {
	t.Parallel()
	const capacity, extra = 20, 5
	c := ct.Start(t, ct.Options{Servers: 3, Set: []string{fmt.Sprint("server.capacity=", capacity)}})
	var rush sync.WaitGroup
	defer rush.Wait()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var (
		mu     sync.Mutex
		placed = map[string]int{}
		queued = map[int]bool{}
	)
	for i := range 3*capacity + extra {
		player, err := client.Dial(ctx, c.Servers[0].Addr, client.Options{})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(player.Close)
		client.On(player, func(*pb.GSCL_QUEUE_NOT) {
			mu.Lock()
			defer mu.Unlock()
			queued[i] = true
		})
		rush.Go(func() {
			_, err := player.Login(ctx, ct.LoginRequest(fmt.Sprint("Rusher", i)))
			mu.Lock()
			defer mu.Unlock()
			if err == nil {
				placed[player.ServerID()]++
			} else if ctx.Err() == nil {
				t.Errorf("login %d: %v", i, err)
			}
		})
	}
	ct.Eventually(t, "every place is taken, and the rest queue", func() bool {
		mu.Lock()
		defer mu.Unlock()
		return placed["server-1"]+placed["server-2"]+placed["server-3"] >= 3*capacity && len(queued) >= extra
	})
	for _, server := range c.Servers {
		want(t, "players on "+server.ID, c.Int(t, `SELECT count(*) FROM lamina.logins WHERE server_id = $1`, server.ID), capacity)
	}
}

// A distantConn delays each write, as a long way does.
type distantConn struct{ net.Conn }

func (c distantConn) Write(p []byte) (int, error) {
	time.Sleep(400 * time.Millisecond)
	return c.Conn.Write(p)
}

func TestClientsRankServersAndFailOverToTheBest(t *testing.T) {
	t.Parallel()
	c := ct.Start(t, ct.Options{Servers: 3})
	home, far, near := c.Servers[0], c.Servers[1], c.Servers[2]
	player := dial(t, home, "Ann", client.Options{Dial: func(ctx context.Context, addr string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", addr)
		if err == nil && addr == far.Addr {
			conn = distantConn{conn}
		}
		return conn, err
	}})
	ranked, err := player.Servers(t.Context())
	if err != nil || len(ranked) != 3 || ranked[2].ID != far.ID || ranked[2].Quality <= 0 {
		t.Fatalf("the ranking was %+v (%v)", ranked, err)
	}

	hit := &gamepb.CLGS_UPDATE_HP_REQ{Delta: -5}
	want(t, "a write", outcome(client.Call(t.Context(), player, hit)), "")
	home.Kill()
	ack, err := client.Call(t.Context(), player, hit)
	want(t, "after the crash", fmt.Sprint(player.ServerID(), " ", ack.GetHp(), err), near.ID+" 90 <nil>")
}
