//go:build linux

package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/lamina-mmo/lamina/bench/peers/internal/driver"
	"github.com/lamina-mmo/lamina/internal/harness/launcher"
)

// The names of the servers, in reports.
const (
	lamina = "lamina"
	gnet   = "gnet"
	pitaya = "pitaya"
)

const startLimit = 30 * time.Second

// A server is a process under test, with the driver's connections to it.
type server struct {
	*launcher.Program
	name     string
	fleet    *driver.Fleet
	emptyRSS float64        // when it was ready, and had no connection
	node     *launcher.Node // nil unless it is Lamina
	pinned   bool
}

// A setup is what a row needs of a server.
type setup struct {
	conns    int
	protocol driver.Protocol
	pinned   bool
}

// logDir returns a folder for logs, which is removed when the running part ends.
func (b *bench) logDir() (string, error) {
	dir, err := os.MkdirTemp("", "lamina-bench-")
	b.atEnd(func() { _ = os.RemoveAll(dir) })
	return dir, err
}

// startPeer starts gnet, net or pitaya.
func (b *bench) startPeer(ctx context.Context, name string, s setup) (*server, error) {
	dir, dirErr := b.logDir()
	addr, addrErr := launcher.FreeAddr()
	if err := errors.Join(dirErr, addrErr); err != nil {
		return nil, err
	}
	command := []string{filepath.Join(b.Programs, "echo"), "-kind", name, "-addr", addr}
	if name == pitaya {
		command, s.protocol = []string{filepath.Join(b.Programs, pitaya), "-addr", addr}, driver.Pitaya
	}
	p := &launcher.Program{ID: name, LogFile: filepath.Join(dir, name+".log")}
	if s.pinned {
		b.cores.pin(p)
	}
	if err := p.Run(command...); err != nil {
		return nil, err
	}
	b.atEnd(p.Kill)
	if err := p.AwaitListening(ctx, startLimit, addr); err != nil {
		return nil, launcher.WithLog(err, p.LogFile)
	}
	return b.connect(ctx, &server{Program: p, name: name}, addr, s)
}

// startLamina starts a center and a server on a new database, and logs players in.
// All settings but the limits on one client's rate and on their number are defaults.
func (b *bench) startLamina(ctx context.Context, binary string, s setup, sets ...string) (*server, error) {
	b.started++
	url, databaseErr := b.database.CreateDatabase(ctx, fmt.Sprint("bench", b.started))
	dir, dirErr := b.logDir()
	cluster, layoutErr := launcher.LayOut(dir, 1, 1)
	if err := errors.Join(databaseErr, dirErr, layoutErr); err != nil {
		return nil, err
	}
	own, token := cluster.Servers[0], rand.Text()
	if s.pinned {
		b.cores.pin(&own.Program)
	}
	shared := slices.Concat([]string{
		"database.url=" + url, "cluster.secret=" + rand.Text(), "admin.token=" + token,
		fmt.Sprint("server.capacity=", max(s.conns, 10_000)), "limits.exempt=127.0.0.1",
		"limits.requests_per_second=0", "limits.bytes_per_second=0", "chat.per_second=0",
	}, b.Set, sets)
	for _, n := range cluster.Nodes() {
		n.Binary, n.Token = binary, token
		n.Set(shared...)
		if err := n.Start(); err != nil {
			return nil, err
		}
		b.atEnd(n.Kill)
		if err := n.AwaitReady(ctx, startLimit); err != nil {
			return nil, launcher.WithLog(err, n.LogFile)
		}
	}
	s.protocol = driver.LoggedIn(s.protocol)
	return b.connect(ctx, &server{Program: &own.Program, name: lamina, node: own}, own.Addr, s)
}

func (b *bench) connect(ctx context.Context, to *server, addr string, s setup) (_ *server, err error) {
	to.pinned = s.pinned
	if to.emptyRSS, err = to.rss(); err != nil {
		return nil, err
	}
	if to.fleet, err = driver.Dial(ctx, addr, s.conns, s.protocol); err != nil {
		return nil, launcher.WithLog(fmt.Errorf("%s: %w", to.name, err), to.LogFile)
	}
	b.atEnd(to.fleet.Close)
	return to, nil
}
