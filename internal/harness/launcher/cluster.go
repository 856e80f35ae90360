// Package launcher runs the nodes of a cluster as child processes on this machine. It owns their
// ports, settings and logs, and knows when they are ready. `lamina dev`, `lamina chaos`, the tests'
// clusters and the benchmarks all start their nodes with it.
//
// Only one goroutine at a time may start or configure a node. Any goroutine may read its pages.
package launcher

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/lamina-mmo/lamina/internal/harness/wait"
)

// A Cluster is nodes that belong together.
type Cluster struct {
	Centers, Servers []*Node

	dir  string // for the logs
	link string // the setting by which nodes find the centers' NATS servers
}

// LayOut returns nodes that have free ports, and the settings to find one another. It starts none.
// The caller adds the database and the cluster's secret. The logs go to dir.
func LayOut(dir string, centers, servers int) (*Cluster, error) {
	c := &Cluster{dir: dir}
	var routes, links []string
	for i := range centers {
		n, err := c.newNode("center", i+1)
		if err == nil {
			n.Routes, err = FreeAddr()
		}
		if err != nil {
			return nil, err
		}
		c.Centers, routes, links = append(c.Centers, n), append(routes, n.Routes), append(links, n.Addr)
	}
	c.link = LinkSetting(links)
	for _, n := range c.Centers {
		n.Set(c.link)
		if centers > 1 {
			n.Set("center.listen_routes="+n.Routes, "center.peers="+strings.Join(routes, ","))
		}
	}
	for range servers {
		if _, err := c.AddServer(); err != nil {
			return nil, err
		}
	}
	return c, nil
}

// AddServer lays out one more game server, and does not start it.
func (c *Cluster) AddServer() (*Node, error) {
	n, err := c.newNode("server", len(c.Servers)+1)
	if err != nil {
		return nil, err
	}
	n.Set(c.link)
	c.Servers = append(c.Servers, n)
	return n, nil
}

func (c *Cluster) newNode(role string, number int) (*Node, error) {
	id := fmt.Sprintf("%s-%d", role, number)
	addr, addrErr := FreeAddr()
	admin, adminErr := FreeAddr()
	n := &Node{Program: Program{ID: id, LogFile: filepath.Join(c.dir, id+".log")}, Role: role, Addr: addr, Admin: admin}
	n.Set(role+".id="+id, role+".listen="+addr, role+".admin="+admin)
	return n, cmp.Or(addrErr, adminErr)
}

// LinkSetting returns the setting that makes a node connect to NATS at these addresses.
func LinkSetting(addrs []string) string {
	return "cluster.urls=nats://" + strings.Join(addrs, ",nats://")
}

// Nodes returns the centers, and then the game servers.
func (c *Cluster) Nodes() []*Node { return slices.Concat(c.Centers, c.Servers) }

func (c *Cluster) checkJoined(ctx context.Context) error {
	for _, n := range c.Nodes() {
		if err := n.CheckReady(ctx); err != nil {
			return err
		}
		metrics, err := n.Metrics(ctx)
		if err != nil {
			return err
		}
		if heard := int(metrics["lamina_servers"]); heard != len(c.Servers) {
			return fmt.Errorf("%s hears %d of %d servers", n.ID, heard, len(c.Servers))
		}
	}
	return nil
}

// AwaitJoined waits until each node is ready, and hears every game server. It gives up at once
// if a node that this process started has ended.
func (c *Cluster) AwaitJoined(ctx context.Context, patience time.Duration) error {
	var died error
	err := wait.Until(ctx, patience, func() error {
		for _, n := range c.Nodes() {
			if n.Process != nil && n.Ended() {
				died = n.CheckAlive()
				return nil
			}
		}
		return c.checkJoined(ctx)
	})
	return cmp.Or(died, err)
}

// AwaitLeader waits until exactly one center leads, and returns it. A center that does not answer does not lead.
func (c *Cluster) AwaitLeader(ctx context.Context, patience time.Duration) (leader *Node, err error) {
	err = wait.Until(ctx, patience, func() error {
		leaders := 0
		for _, n := range c.Centers {
			if metrics, _ := n.Metrics(ctx); metrics["lamina_center_term"] > 0 {
				leader, leaders = n, leaders+1
			}
		}
		if leaders != 1 {
			return fmt.Errorf("%d centers lead", leaders)
		}
		return nil
	})
	return leader, err
}
