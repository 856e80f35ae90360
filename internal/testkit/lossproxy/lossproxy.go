// Package lossproxy is a UDP proxy for tests, which loses the packets that it is
// told to. It has a goroutine for each direction, which end with the test.
package lossproxy

import (
	"net"
	"sync"
	"sync/atomic"
	"testing"
)

// A Proxy stands between a server and the client that spoke last. Any goroutine may use it.
type Proxy struct {
	Addr string // for the client to dial

	near, far *net.UDPConn
	client    atomic.Pointer[net.UDPAddr]
	lose      atomic.Pointer[func(size int) bool]
	lost      atomic.Int64
	largest   atomic.Int64 // 0 for no limit
}

// Start returns a proxy on loopback that loses nothing yet.
func Start(t testing.TB, server string) *Proxy {
	t.Helper()
	near, err := net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	far, err := net.Dial("udp", server)
	if err != nil {
		_ = near.Close()
		t.Fatal(err)
	}
	p := &Proxy{Addr: near.LocalAddr().String(), near: near, far: far.(*net.UDPConn)}
	var running sync.WaitGroup
	running.Go(p.toServer)
	running.Go(p.toClient)
	t.Cleanup(func() {
		_, _ = near.Close(), far.Close()
		running.Wait()
	})
	return p
}

// LoseIf chooses the packets to lose on their way to the client. nil is none.
func (p *Proxy) LoseIf(lose func(size int) bool) { p.lose.Store(&lose) }

// SetMTU makes the proxy lose, in both directions, the packets that would not fit an
// IPv6 path with this MTU.
func (p *Proxy) SetMTU(mtu int) {
	const headers = 40 + 8 // IPv6 and UDP
	p.largest.Store(int64(mtu - headers))
}

func (p *Proxy) fits(size int) bool {
	largest := p.largest.Load()
	return largest == 0 || int64(size) <= largest
}

// Lost returns how many packets were lost so far.
func (p *Proxy) Lost() int { return int(p.lost.Load()) }

func (p *Proxy) toServer() {
	for packet := make([]byte, 2048); ; {
		n, from, err := p.near.ReadFromUDP(packet)
		if err != nil {
			return
		}
		p.client.Store(from)
		if p.fits(n) {
			_, _ = p.far.Write(packet[:n])
		}
	}
}

func (p *Proxy) toClient() {
	for packet := make([]byte, 2048); ; {
		n, err := p.far.Read(packet)
		if err != nil {
			return
		}
		if lose := p.lose.Load(); !p.fits(n) || lose != nil && *lose != nil && (*lose)(n) {
			p.lost.Add(1)
			continue
		}
		_, _ = p.near.WriteToUDP(packet[:n], p.client.Load())
	}
}
