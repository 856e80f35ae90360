package e2e

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/jwt/v2"
	natsd "github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"

	ct "github.com/lamina-mmo/lamina/internal/testkit/clustertest"
)

// surely unwraps the result of a step of a test's set-up that has no way to fail.
func surely[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func tempFile(t *testing.T, content []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// linkCertificate makes a certificate for loopback that is its own authority.
func linkCertificate(t *testing.T) (certificate, key string) {
	public, private, _ := ed25519.GenerateKey(rand.Reader)
	template := &x509.Certificate{
		NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, IsCA: true, BasicConstraintsValid: true,
	}
	der := surely(x509.CreateCertificate(rand.Reader, template, template, public, private))
	return tempFile(t, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})),
		tempFile(t, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: surely(x509.MarshalPKCS8PrivateKey(private))}))
}

func TestRoutesRefuseAWrongSecret(t *testing.T) {
	t.Parallel()
	const wrongSecret = "not-the-secret-of-this-cluster"
	c := ct.New(t, ct.Options{Centers: 2, Servers: 1, Set: []string{"log.level=trace"}})
	outsider := c.Centers[1]
	outsider.Set("cluster.secret=" + wrongSecret)
	c.Center.Start()
	c.Servers[0].Restart()
	outsider.Start()
	waitForLog(t, c.Center, "authentication error")
	ct.Eventually(t, "the outsider is up", outsider.Ready)
	want(t, "servers that the outsider hears", outsider.Metric("lamina_servers"), 0)
	secrets := regexp.MustCompile(ct.Secret + "|" + wrongSecret + "|[0-9a-f]{64}")
	want(t, "a credential in a log", secrets.FindString(c.Center.Log()+outsider.Log()), "")
}

func TestLinksOverTLS(t *testing.T) {
	t.Parallel()
	certificate, key := linkCertificate(t)
	c := ct.New(t, ct.Options{Centers: 2, Set: []string{"cluster.ca=" + certificate}})
	for i, m := range c.Centers {
		m.Set("cluster.certificate="+certificate, "cluster.key="+key)
		c.Servers[i].Set("cluster.urls=" + m.Addr) // so that chat crosses a route
	}
	c.Start()
	newCouple(t, c).playOn(t, c.Leader())

	other, _ := linkCertificate(t)
	wary := c.AddServer()
	wary.Set("cluster.ca=" + other)
	wary.Start()
	waitForLog(t, wary, "unknown authority")
}

// ownNATS runs one NATS server, and returns its address.
func ownNATS(t *testing.T, options *natsd.Options) string {
	options.Host, options.Port, options.NoSigs, options.NoLog = "127.0.0.1", natsd.RANDOM_PORT, true, true
	server := surely(natsd.NewServer(options))
	server.Start()
	t.Cleanup(server.WaitForShutdown)
	t.Cleanup(server.Shutdown)
	ct.Eventually(t, "NATS is up", func() bool { return server.ReadyForConnections(time.Second) })
	return server.Addr().String()
}

func TestTwoGamesShareOneNATS(t *testing.T) {
	t.Parallel()
	url := "nats://game:hunter2@" + ownNATS(t, &natsd.Options{Username: "game", Password: "hunter2"})
	game := func(prefix string, servers int) *ct.Cluster {
		return ct.Start(t, ct.Options{Servers: servers, Set: []string{"cluster.external=true", "cluster.secret=", "cluster.urls=" + url, "cluster.prefix=" + prefix}})
	}
	one, two := game("one", 2), game("two", 1)
	newCouple(t, one).playOn(t, one.Center)
	want(t, "servers in the second game", two.Center.Metric("lamina_servers"), 1)

	mistyped := two.AddServer()
	mistyped.Set("cluster.urls=nats://game:hunter2%@127.0.0.1")
	mistyped.Start()
	want(t, "a malformed URL is fatal", mistyped.Wait() != 0, true)
	want(t, "a log holds the password", strings.Contains(one.Center.Log()+mistyped.Log(), "hunter2"), false)
}

func TestExternalNATSWithCredentialsAndTLS(t *testing.T) {
	t.Parallel()
	operator, account, person := surely(nkeys.CreateOperator()), surely(nkeys.CreateAccount()), surely(nkeys.CreateUser())
	accounts, accountID := &natsd.MemAccResolver{}, surely(account.PublicKey())
	if err := accounts.Store(accountID, surely(jwt.NewAccountClaims(accountID).Encode(operator))); err != nil {
		t.Fatal(err)
	}
	pass := surely(jwt.NewUserClaims(surely(person.PublicKey())).Encode(account))
	certificate, key := linkCertificate(t)
	addr := ownNATS(t, &natsd.Options{
		TrustedKeys: []string{surely(operator.PublicKey())}, AccountResolver: accounts,
		TLSConfig: &tls.Config{Certificates: []tls.Certificate{surely(tls.LoadX509KeyPair(certificate, key))}},
	})
	c := ct.Start(t, ct.Options{Set: []string{
		"cluster.external=true", "cluster.urls=tls://" + addr, "cluster.ca=" + certificate,
		"cluster.credentials=" + tempFile(t, surely(jwt.FormatUserConfig(pass, surely(person.Seed())))),
	}})
	newCouple(t, c).playOn(t, c.Center)
}

func TestFrozenMembersHoldUpNobody(t *testing.T) {
	t.Parallel()
	c := ct.New(t, ct.Options{Centers: 2, Servers: 3, Set: []string{"chat.per_second=0"}})
	for _, m := range c.Servers {
		m.Set("cluster.urls=" + c.NATS[0])
	}
	_, standby := startInOrder(c)
	p := newCouple(t, c)
	flood := surely(nats.Connect(c.NATS[0], nats.Token(ct.Secret)))
	defer flood.Close()

	standby.Freeze()
	c.Servers[2].Freeze()
	for range 80 { // more than the 64 MiB that NATS keeps for a connection
		for _, m := range []*ct.Member{standby, c.Servers[2]} {
			if err := flood.Publish("lamina."+m.ID, make([]byte, 1<<20)); err != nil {
				t.Fatal(err)
			}
		}
		reaches(t, p.ann, p.bob)
	}
	standby.Thaw()
	c.Servers[2].Thaw()
	c.WaitReady()
}
