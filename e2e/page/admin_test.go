package page

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/lamina-mmo/lamina/client"
	"github.com/lamina-mmo/lamina/internal/testkit/browsertest"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

const markup = `<img src=x onerror="window.pwned=1">`

func TestAdminPage(t *testing.T) {
	t.Parallel()
	cluster := startDev(t)
	url := "http://" + cluster.Centers[0].Admin + "/admin/"
	browser := browsertest.Start(t, chromedp.Flag("host-resolver-rules", "MAP rebound.test 127.0.0.1"))
	refusesStrangers(t, browser, url, cluster.AdminToken)

	ann := play(t, cluster.Servers[0].Addr, "Anna")
	tab := browser.Open(url + "#token=" + cluster.AdminToken)
	tab.See("#centers .leader", "center-1")
	tab.Until(`location.hash === ""`)
	tab.See(`[data-server="server-1"]`, "1 / ")
	tab.See("#flag-list", "No flag is set") // so no stranger's call got through
	tab.Type("#who", "Olga")

	tab.Type("#search-text", "nna\r")
	tab.See("#found tr", "online server-1")
	tab.Click("#found button", "Kick")
	tab.Click("dialog button", "Cancel")
	tab.Click("#found button", "Anna")
	tab.See("dialog", `"transport": "tcp"`) // and so it was not kicked
	tab.Click("dialog button", "Close")
	act(tab, "#found", "Kick")
	endsWith(t, ann, packets.Kicked)

	ann = play(t, cluster.Servers[1].Addr, "Anna")
	tab.Click("#found button", "Ban")
	tab.Type("dialog input", markup+"\r")
	endsWith(t, ann, packets.Banned)
	tab.See("#found", markup)
	act(tab, "#found", "Unban")
	tab.See("#found tr", "offline")

	tab.Type("#flag-name", "motd")
	tab.Type("#flag-value", markup+"\r")
	tab.Click("dialog button", "Set")
	tab.See("#flag-list", "onerror")
	act(tab, "#flag-list", "Remove")
	tab.See("#flag-list", "No flag is set")
	tab.Run(`document.querySelector("#flag-name").value = "x".repeat(201)`)
	tab.Type("#flag-value", "1\r")
	tab.Click("dialog button", "Set")
	tab.See("dialog .error", "1 to 200 bytes")
	tab.Click("dialog button", "Cancel")

	act(tab, `[data-server="server-2"]`, "Drain")
	tab.See(`[data-server="server-2"]`, "passive")
	act(tab, `[data-server="server-2"]`, "Activate")
	tab.See(`[data-server="server-2"] .badge`, "active")

	tab.Until(`document.querySelector("#refresh-audit").click() ?? [...document.querySelectorAll("#audit tr")].some((row) =>
		["Olga", "admin page", "players.ban", "onerror"].every((text) => row.textContent.includes(text)))`)
	tab.Until(`document.querySelector("#chart-requests path[d*=L]")`)
	if browsertest.Eval[bool](tab, `"pwned" in window || Boolean(document.querySelector("main img"))`) {
		t.Error("an operator's text was read as HTML")
	}
	screenshot(tab, "admin")
}

func refusesStrangers(t *testing.T, browser *browsertest.Browser, url, token string) {
	t.Helper()
	const call = `{"function": "flags.set", "args": ["hacked", true]}`
	tab := browser.Open(url)
	tab.Type("#token", "not-the-token-of-this-center\r")
	tab.See("#sign-in-error", "not this center's admin.token")
	tab.SeeNo("#app", "")
	tab.Type("#token", token+"\r")
	tab.See("#centers", "center-1")

	// Another site, while the operator is signed in.
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprintf(w, `<!doctype html><form method="post" action="%sapi/call" enctype="text/plain"><input name='%s'></form>`, url, call)
	}))
	defer other.Close()
	stranger := browser.Open(strings.Replace(other.URL, "127.0.0.1", "localhost", 1))
	stranger.Run(`setTimeout(() => document.forms[0].submit())`)
	stranger.See("body", "requests from other sites are refused")
	browser.Open(strings.Replace(url, "127.0.0.1", "rebound.test", 1)).See("body", "admin.hosts")

	bearer := "Bearer " + token
	for _, c := range []struct {
		what, method, path, body, authorization, origin string
		status                                          int
	}{
		{"no token", "GET", "api/overview", "", "", "", http.StatusUnauthorized},
		{"a token in the URL", "GET", "api/overview?token=" + token, "", "", "", http.StatusUnauthorized},
		{"a call with no token", "POST", "api/call", call, "", "", http.StatusUnauthorized},
		{"a wrong token", "POST", "api/call", call, bearer + "x", "", http.StatusUnauthorized},
		{"another site with the token", "POST", "api/call", call, bearer, other.URL, http.StatusForbidden},
		{"a function that is not offered", "POST", "api/call", `{"function": "cluster.shutdown", "args": ["0s"]}`, bearer, "", http.StatusForbidden},
		{"no JSON", "POST", "api/call", "{", bearer, "", http.StatusBadRequest},
		{"the page", "GET", "", "", "", "", http.StatusOK},
	} {
		request, _ := http.NewRequestWithContext(t.Context(), c.method, url+c.path, strings.NewReader(c.body))
		request.Header.Set("Authorization", c.authorization)
		request.Header.Set("Origin", c.origin)
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		_ = response.Body.Close()
		if policy := response.Header.Get("Content-Security-Policy"); response.StatusCode != c.status || !strings.Contains(policy, "frame-ancestors 'none'") {
			t.Errorf("%s: status %d, want %d; policy %q", c.what, response.StatusCode, c.status, policy)
		}
	}
}

// act clicks a button, and agrees when the page asks.
func act(tab *browsertest.Tab, within, verb string) {
	tab.Click(within+" button", verb)
	tab.Click("dialog button", verb)
	tab.SeeNo("dialog", "")
}

func play(t *testing.T, addr, name string) *client.Client {
	t.Helper()
	c, err := client.Dial(t.Context(), addr, client.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	if _, err := c.Login(t.Context(), &pb.CLGS_LOGIN_REQ{Name: name, DeviceKey: strings.Repeat("k", 32), Create: true}); err != nil {
		t.Fatal(err)
	}
	return c
}

func endsWith(t *testing.T, c *client.Client, code string) {
	t.Helper()
	select {
	case <-c.Done():
	case <-time.After(time.Minute):
	}
	if packets.CodeOf(c.Err()) != code {
		t.Fatalf("the player's client has the error %v, want %s", c.Err(), code)
	}
}
