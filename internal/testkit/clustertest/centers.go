package clustertest

import (
	"context"
	"net/netip"
	"slices"

	natsd "github.com/nats-io/nats-server/v2/server"

	"github.com/lamina-mmo/lamina/internal/harness/launcher"
)

// startNATS runs a NATS cluster of two in this process. Its token is Secret.
func (c *Cluster) startNATS() {
	routes := []string{FreeAddr(c.t), FreeAddr(c.t)}
	for _, route := range routes {
		addr := FreeAddr(c.t)
		server, err := natsd.NewServer(&natsd.Options{
			Host: "127.0.0.1", Port: port(addr), Authorization: Secret, NoSigs: true, NoLog: true,
			// Nodes that learned these addresses would get around a test's proxy.
			Cluster: natsd.ClusterOpts{Name: "external", Host: "127.0.0.1", Port: port(route), NoAdvertise: true},
			Routes:  natsd.RoutesFromStr("nats://" + routes[0]),
		})
		check(c.t, err)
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
	awake := launcher.Cluster{Centers: nodesOf(c.Centers, func(m *Member) bool { return m.running && !m.frozen })}
	leader, err := awake.AwaitLeader(context.Background(), patience)
	check(c.t, err)
	return c.Centers[slices.Index(c.layout.Centers, leader)]
}

// Term returns the term under which a center leads, 0 on a standby, or NaN.
func (m *Member) Term() float64 { return m.Metric("lamina_center_term") }
