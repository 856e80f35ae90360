//go:build linux

package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"path/filepath"

	"github.com/lamina-mmo/lamina/bench/peers/internal/driver"
)

// The names of the servers, in reports.
const (
	lamina = "lamina"
	gnet   = "gnet"
	pitaya = "pitaya"
)

// A server is a process under test, with the driver's connections to it.
type server struct {
	*process
	name     string
	fleet    *driver.Fleet
	emptyRSS float64 // when it was ready, and had no connection
	admin    *admin  // only Lamina has one
	pinned   bool
}

// A setup is what a row needs of a server.
type setup struct {
	conns    int
	protocol driver.Protocol
	pinned   bool
}

// startPeer starts gnet, net or pitaya.
func (b *bench) startPeer(ctx context.Context, name string, s setup) (*server, error) {
	addrs, err := freeAddrs(1)
	if err != nil {
		return nil, err
	}
	command := []string{filepath.Join(b.Programs, "echo"), "-kind", name, "-addr", addrs[0]}
	if name == pitaya {
		command, s.protocol = []string{filepath.Join(b.Programs, pitaya), "-addr", addrs[0]}, driver.Pitaya
	}
	listening := func() error {
		conn, err := net.Dial("tcp", addrs[0])
		if err != nil {
			return err
		}
		return conn.Close()
	}
	p, err := b.start(ctx, s.pinned, listening, command...)
	if err != nil {
		return nil, err
	}
	return b.connect(ctx, &server{process: p, name: name}, addrs[0], s)
}

// startLamina starts a center and a server on a new database, and logs players in.
// All settings but the limits on one client's rate and on their number are defaults.
func (b *bench) startLamina(ctx context.Context, binary string, s setup, sets ...string) (*server, error) {
	b.started++
	url, err := b.database.CreateDatabase(ctx, fmt.Sprint("bench", b.started))
	if err != nil {
		return nil, err
	}
	addrs, err := freeAddrs(4)
	if err != nil {
		return nil, err
	}
	token := rand.Text()
	clients, link, center, own := addrs[0], addrs[1], &admin{addrs[2], token}, &admin{addrs[3], token}
	all := append([]string{
		"database.url=" + url, "cluster.secret=" + rand.Text(), "admin.token=" + token,
		"cluster.urls=nats://" + link, "center.listen=" + link, "center.admin=" + center.addr,
		"server.listen=" + clients, "server.admin=" + own.addr,
		fmt.Sprint("server.capacity=", max(s.conns, 10_000)), "limits.exempt=127.0.0.1",
		"limits.requests_per_second=0", "limits.bytes_per_second=0", "chat.per_second=0",
	}, b.Set...)
	var arguments []string
	for _, set := range append(all, sets...) {
		arguments = append(arguments, "--set", set)
	}
	if _, err := b.start(ctx, false, center.ready, append([]string{binary, "center"}, arguments...)...); err != nil {
		return nil, err
	}
	p, err := b.start(ctx, s.pinned, own.ready, append([]string{binary, "server"}, arguments...)...)
	if err != nil {
		return nil, err
	}
	s.protocol = driver.LoggedIn(s.protocol)
	return b.connect(ctx, &server{process: p, name: lamina, admin: own}, clients, s)
}

// startPair starts bare gnet and Lamina for the same load.
func (b *bench) startPair(ctx context.Context, s setup) (bare, ours *server, err error) {
	if bare, err = b.startPeer(ctx, gnet, s); err != nil {
		return nil, nil, err
	}
	ours, err = b.startLamina(ctx, b.Lamina, s)
	return bare, ours, err
}

func (b *bench) connect(ctx context.Context, to *server, addr string, s setup) (_ *server, err error) {
	to.pinned = s.pinned
	if to.emptyRSS, err = to.rss(); err != nil {
		return nil, err
	}
	if to.fleet, err = driver.Dial(ctx, addr, s.conns, s.protocol); err != nil {
		return nil, to.explain(fmt.Errorf("%s: %w", to.name, err))
	}
	b.atEnd(to.fleet.Close)
	return to, nil
}
