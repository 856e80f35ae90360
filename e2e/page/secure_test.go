package page

import (
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/chromedp/chromedp"

	bt "github.com/lamina-mmo/lamina/internal/testkit/browsertest"
	ct "github.com/lamina-mmo/lamina/internal/testkit/clustertest"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

func TestSecureWebSocketServesOnlyListedOrigins(t *testing.T) {
	browser := bt.Start(t, chromedp.Flag("ignore-certificate-errors", true))
	site, otherSite := startSite(t), startSite(t)
	addr, identity := ct.FreeAddr(t), writeIdentity(t, site)
	startDev(t, "--servers", "1", "--set", "server.listen_wss="+addr, "--set", "network.origins="+site.URL,
		"--set", "network.certificate="+identity, "--set", "network.key="+identity)

	hello, _ := json.Marshal(packets.AppendFrame(nil, &pb.CLGS_HELLO_REQ{Protocol: packets.Protocol}, 1))
	greet := fmt.Sprintf(`{
		const socket = new WebSocket("wss://%s/")
		socket.onopen = () => socket.send(Uint8Array.from(atob(%s), (c) => c.charCodeAt(0)))
		socket.onmessage = async ({ data }) => { window.heard = await data.text() }
		socket.onerror = () => { window.refused = true }
	}`, addr, hello)
	listed, other := browser.Open(site.URL), browser.Open(otherSite.URL)
	listed.Run(greet)
	listed.Until(`window.heard?.includes("server-1")`)
	other.Run(greet)
	other.Until(`window.refused`)
}

func startSite(t *testing.T) *httptest.Server {
	site := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("<p>game")) }))
	t.Cleanup(site.Close)
	return site
}

// writeIdentity returns a PEM file with the site's certificate and key.
func writeIdentity(t *testing.T, site *httptest.Server) string {
	key, err := x509.MarshalPKCS8PrivateKey(site.TLS.Certificates[0].PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	text := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: site.Certificate().Raw})
	text = append(text, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	file := filepath.Join(t.TempDir(), "identity.pem")
	if err := os.WriteFile(file, text, 0o600); err != nil {
		t.Fatal(err)
	}
	return file
}
