package clustertest

import (
	"fmt"
	"net/netip"
	"strings"

	natsd "github.com/nats-io/nats-server/v2/server"
)

func (c *Cluster) addCenters(count int) {
	var routes []string
	for i := range count {
		m := c.newMember("center", fmt.Sprintf("center-%d", i+1))
		m.Routes = FreeAddr(c.t)
		c.Centers, routes = append(c.Centers, m), append(routes, m.Routes)
	}
	if c.Center = c.Centers[0]; count > 1 {
		for _, m := range c.Centers {
			m.Set("center.listen_routes="+m.Routes, "center.peers="+strings.Join(routes, ","))
		}
	}
}

// layOutLink returns the settings by which members find NATS.
func (c *Cluster) layOutLink(external bool) []string {
	if external {
		c.startNATS()
	} else {
		for _, m := range c.Centers {
			c.NATS = append(c.NATS, m.Addr)
		}
	}
	return []string{fmt.Sprint("cluster.external=", external), "cluster.urls=nats://" + strings.Join(c.NATS, ",nats://")}
}

// startNATS runs a NATS cluster of two in this process. Its token is Secret.
func (c *Cluster) startNATS() {
	routes := []string{FreeAddr(c.t), FreeAddr(c.t)}
	for _, route := range routes {
		addr := FreeAddr(c.t)
		server, err := natsd.NewServer(&natsd.Options{
			Host: "127.0.0.1", Port: port(addr), Authorization: Secret, NoSigs: true, NoLog: true,
			// Members that learned these addresses would get around a test's proxy.
			Cluster: natsd.ClusterOpts{Name: "external", Host: "127.0.0.1", Port: port(route), NoAdvertise: true},
			Routes:  natsd.RoutesFromStr("nats://" + routes[0]),
		})
		if err != nil {
			c.t.Fatal(err)
		}
		server.Start()
		c.t.Cleanup(server.WaitForShutdown)
		c.t.Cleanup(server.Shutdown)
		if !server.ReadyForConnections(patience) {
			c.t.Fatal("NATS did not start")
		}
		c.NATS = append(c.NATS, addr)
	}
}

func port(addr string) int { return int(netip.MustParseAddrPort(addr).Port()) }

// Leader waits until exactly one of the centers that run and are not frozen
// leads, and returns it.
func (c *Cluster) Leader() *Member {
	c.t.Helper()
	var leaders []*Member
	Eventually(c.t, "one center leads", func() bool {
		leaders = nil
		for _, m := range c.Centers {
			if m.running && !m.frozen && m.Term() > 0 {
				leaders = append(leaders, m)
			}
		}
		return len(leaders) == 1
	})
	return leaders[0]
}

// Term returns the term under which a center leads, 0 on a standby, or NaN.
func (m *Member) Term() float64 { return m.Metric("lamina_center_term") }
