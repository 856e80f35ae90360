package dev

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"strconv"
	"time"
)

// Ports are offsets from --port. Game server i has i, for TCP and QUIC; the ports after those, from
// 10 at the least, are their WebSocket listeners.
const (
	wsOffset    = 10
	pageOffset  = 80
	adminOffset = 100 // The game servers' admin pages, and then the centers'.
	linkOffset  = 200 // The centers' NATS servers.
	routeOffset = 210 // Where those listen for one another.
	maxPort     = 65535
)

// ports lays out the cluster's addresses, and holds them until the nodes start.
type ports struct {
	base    int
	servers int
	centers int
	held    []io.Closer
}

func (p *ports) address(offset int) string { return fmt.Sprintf("127.0.0.1:%d", p.base+offset) }
func (p *ports) server(i int) string       { return p.address(i) }
func (p *ports) serverWS(i int) string     { return p.address(max(wsOffset, p.servers) + i) }
func (p *ports) serverAdmin(i int) string  { return p.address(adminOffset + i) }
func (p *ports) centerAdmin(i int) string  { return p.address(adminOffset + p.servers + i) }
func (p *ports) link(i int) string         { return p.address(linkOffset + i) }
func (p *ports) route(i int) string        { return p.address(routeOffset + i) }

// portAbove gives game server i its own port, counting from one that --set chose.
func portAbove(address string, i int) string {
	host, port, _ := net.SplitHostPort(address)
	first, err := strconv.Atoi(port)
	if err != nil || first == 0 {
		return address // No listener, or any free port.
	}
	return net.JoinHostPort(host, strconv.Itoa(first+i))
}

// reservePorts takes the ports that follow from base, or from any base if that is 0.
func reservePorts(base, servers, centers int) (*ports, error) {
	// Free ports are sought below the kernel's ephemeral range, where no outgoing
	// connection can take one while its node is dead.
	const lowest, highest, attempts = 10000, 20000, 20
	var err error
	for range attempts {
		p := &ports{base: base, servers: servers, centers: centers}
		if base == 0 {
			p.base = lowest + rand.IntN(highest-lowest)
		}
		err = p.hold()
		if err == nil {
			return p, nil
		}
		p.release()
		// The nodes of a run that was just killed take a moment to let go.
		time.Sleep(25 * time.Millisecond)
	}
	return nil, fmt.Errorf("%w: choose another --port, or 0 for free ports", err)
}

func (p *ports) hold() error {
	var addresses []string
	for i := range p.servers {
		addresses = append(addresses, p.server(i), p.serverWS(i), p.serverAdmin(i))
	}
	for i := range p.centers {
		addresses = append(addresses, p.centerAdmin(i), p.link(i), p.route(i))
	}
	for _, address := range addresses {
		listener, err := net.Listen("tcp", address)
		if err != nil {
			return err
		}
		p.held = append(p.held, listener)
	}
	for i := range p.servers {
		socket, err := net.ListenPacket("udp", p.server(i))
		if err != nil {
			return err
		}
		p.held = append(p.held, socket)
	}
	return nil
}

func (p *ports) release() {
	for _, listener := range p.held {
		_ = listener.Close()
	}
	p.held = nil
}
