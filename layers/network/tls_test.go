package network_test

import (
	"bufio"
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"github.com/lamina-mmo/lamina/layers/network"
	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/packets"
)

// An identity is a self-signed certificate and its key, in a folder of their own.
type identity struct {
	certificate, key string
	roots            *x509.CertPool
}

func newIdentity(t *testing.T) *identity {
	key, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1), net.IPv6loopback}}
	template.Subject.CommonName = "test"
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	must(t, err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	must(t, err)
	dir, chain := t.TempDir(), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
	id := &identity{filepath.Join(dir, "cert.pem"), filepath.Join(dir, "key.pem"), x509.NewCertPool()}
	id.roots.AppendCertsFromPEM(chain)
	must(t, os.WriteFile(id.certificate, chain, 0o600))
	must(t, os.WriteFile(id.key, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}), 0o600))
	return id
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (id *identity) trusted() *tls.Config {
	return &tls.Config{RootCAs: id.roots, ServerName: "127.0.0.1", MinVersion: tls.VersionTLS12}
}

func (c *client) secure(config *tls.Config) *client { return c.secureOver(c.TCPConn, config) }

func (c *client) secureOver(socket net.Conn, config *tls.Config) *client {
	c.t.Helper()
	conn := tls.Client(socket, config)
	must(c.t, conn.Handshake())
	c.in, c.out = bufio.NewReader(conn), conn
	return c
}

// clientHello returns the first record of a handshake.
func clientHello(id *identity) []byte {
	ours, theirs := net.Pipe()
	defer func() { _ = theirs.Close() }()
	go func() { _ = tls.Client(ours, id.trusted()).Handshake() }()
	record := make([]byte, 16<<10)
	n, _ := theirs.Read(record)
	return record[:n]
}

// A dribble writes three bytes at a time, each after the server has read the last.
type dribble struct {
	net.Conn
	r *rig
}

func (d dribble) Write(p []byte) (int, error) {
	for i := 0; i < len(p); i += 3 {
		before := d.r.counter("received_bytes_total", "")
		if _, err := d.Conn.Write(p[i:min(i+3, len(p))]); err != nil {
			return i, err
		}
		for end := time.Now().Add(patience); d.r.counter("received_bytes_total", "") == before && time.Now().Before(end); {
			runtime.Gosched()
		}
	}
	return len(p), nil
}

// This fails if crypto/tls stops carrying on after an error that is Temporary.
func TestRecordsInTinyPieces(t *testing.T) {
	for _, version := range []uint16{tls.VersionTLS12, tls.VersionTLS13} {
		r, id := startAll(t)
		r.echo()
		c, config := r.socket(queue.TLS), id.trusted()
		config.MaxVersion, config.CurvePreferences = version, []tls.CurveID{tls.X25519}
		c.secureOver(dribble{c.TCPConn, r}, config).greet()
		c.send(ping(2, 100))
		c.expectBytes(ping(2, 100))
	}
}

func TestOpenSSLAsTheClient(t *testing.T) {
	if _, err := exec.LookPath("openssl"); err != nil && os.Getenv("CI") != "true" {
		t.Skip("openssl is not installed")
	}
	for _, version := range []string{"-tls1_2", "-tls1_3"} {
		t.Run(version, func(t *testing.T) {
			r, id := startAll(t)
			r.echo()
			trace := filepath.Join(t.TempDir(), "trace")
			c, notes := openssl(t, "-connect", r.Addr(queue.TLS).String(), version, "-CAfile", id.certificate, "-msg", "-msgfile", trace)
			c.greet()
			if version == "-tls1_3" {
				c.send([]byte("K\n")) // a KeyUpdate that asks for one in return
				for notes.Scan() {
					if strings.Contains(notes.Text(), "KEYUPDATE") {
						break
					}
				}
			}
			c.send(ping(2, 1000))
			c.expectBytes(ping(2, 1000))
			r.Stop()
			c.expectGoodbye(packets.ShuttingDown)
			text, _ := os.ReadFile(trace)
			if updates := bytes.Count(text, []byte("KeyUpdate")); version == "-tls1_3" && updates != 2 {
				t.Errorf("the trace shows %d KeyUpdates, want one each way", updates)
			}
		})
	}
}

// openssl returns a client that speaks through s_client, and that program's remarks.
func openssl(t *testing.T, args ...string) (*client, *bufio.Scanner) {
	cmd := exec.Command("openssl", append([]string{"s_client", "-quiet", "-no_ign_eof", "-verify_return_error"}, args...)...)
	in, _ := cmd.StdinPipe()
	out, _ := cmd.StdoutPipe()
	notes, _ := cmd.StderrPipe()
	must(t, cmd.Start())
	limit := time.AfterFunc(patience, func() { _ = cmd.Process.Kill() })
	t.Cleanup(func() {
		_ = in.Close()
		_ = cmd.Wait()
		limit.Stop()
	})
	return &client{t: t, in: bufio.NewReader(out), out: in}, bufio.NewScanner(notes)
}

func TestWhatIsNotTLSIsRefused(t *testing.T) {
	r, id := startAll(t)
	plain, corrupt := r.socket(queue.TLS), r.socket(queue.TLS).secure(id.trusted()).greet()
	plain.send(hello())
	_, err := corrupt.Write(append([]byte{23, 3, 3, 0, 40}, make([]byte, 40)...))
	must(t, err)
	old := id.trusted()
	old.MinVersion, old.MaxVersion = tls.VersionTLS10, tls.VersionTLS11
	if err := tls.Client(r.socket(queue.TLS).TCPConn, old).Handshake(); err == nil || !strings.Contains(err.Error(), "protocol version") {
		t.Errorf("TLS 1.1 got %v", err)
	}
	eventually(t, "all three are closed", func() bool { return r.counter("closes_total", packets.TLSFailed) == 3 })
}

func TestStalledHandshakesGiveWay(t *testing.T) {
	t.Parallel()
	r, id := startAll(t, oneLoop, func(c *network.Config) { c.Limits.TLSHandshakes = 2 })
	for range 10 {
		r.socket(queue.TLS).send(clientHello(id)[:100])
	}
	r.socket(queue.TLS).secure(id.trusted()).greet()
	if r.counter("tls_handshake_waits_total", "") != 0 {
		t.Error("a part of a record took a place")
	}
	for range 2 {
		c := r.socket(queue.TLS)
		c.send(clientHello(id))
		_, err := io.ReadFull(c.in, make([]byte, 1))
		must(t, err)
	}
	r.socket(queue.TLS).secure(id.trusted()).greet()
	if r.counter("tls_handshake_waits_total", "") != 1 || r.counter("closes_total", packets.TLSStalled) == 0 {
		t.Error("want a wait, and TLS_STALLED to end it")
	}
}

func TestManyHandshakesShareFewPlaces(t *testing.T) {
	r, id := startAll(t, func(c *network.Config) { c.Limits.TLSHandshakes = 4 })
	var clients sync.WaitGroup
	for range 100 {
		socket := r.socket(queue.TLS).TCPConn
		clients.Go(func() {
			if _, err := tls.Client(socket, id.trusted()).Write(hello()); err != nil {
				t.Error(err)
			}
		})
	}
	clients.Wait()
	for range 100 {
		r.expect(queue.Opened)
	}
}

func TestCertificateFollowsItsFiles(t *testing.T) {
	t.Parallel()
	var faults atomic.Int32
	first, second, link := newIdentity(t), newIdentity(t), filepath.Join(t.TempDir(), "live")
	must(t, os.Symlink(filepath.Dir(first.key), link))
	r, _ := startAll(t, func(c *network.Config) {
		c.Certificate, c.Key = filepath.Join(link, "cert.pem"), filepath.Join(link, "key.pem")
		c.Log = zerolog.New(io.Discard).Level(zerolog.ErrorLevel).Hook(zerolog.HookFunc(func(*zerolog.Event, zerolog.Level, string) { faults.Add(1) }))
	})
	r.echo()
	early := r.socket(queue.TLS).secure(first.trusted()).greet()

	must(t, os.Rename(newIdentity(t).key, first.key))
	eventually(t, "the broken pair is logged", func() bool { return faults.Load() > 0 })
	r.socket(queue.TLS).secure(first.trusted()).greet()

	must(t, os.Symlink(filepath.Dir(second.key), link+".new"))
	must(t, os.Rename(link+".new", link))
	eventually(t, "the new certificate is served", func() bool {
		socket := r.socket(queue.TLS).TCPConn
		defer func() { _ = socket.Close() }()
		return tls.Client(socket, second.trusted()).Handshake() == nil
	})
	early.send(ping(2, 5))
	early.expectBytes(ping(2, 5))
}
