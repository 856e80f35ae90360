package page

import (
	"os"
	"strings"
	"testing"

	"github.com/lamina-mmo/lamina/internal/harness/devcluster"
	bt "github.com/lamina-mmo/lamina/internal/testkit/browsertest"
)

// A table is two players, each in a tab and on a server of their own.
type table struct {
	t        *testing.T
	cluster  devcluster.Cluster
	browser  *bt.Browser
	ann, bob *bt.Tab
}

// The steps share one cluster and one browser, which take most of the time.
func TestTwoPlayers(t *testing.T) {
	p := &table{t: t, browser: bt.Start(t)}
	p.cluster = startDev(t, "--set", "server.capacity=2", "--set", "limits.connections=20")
	p.ann, p.bob = p.browser.Open(p.cluster.Page), p.browser.Open(p.cluster.Page)
	for _, tab := range []*bt.Tab{p.ann, p.bob} { // with no GPU, 60 frames a second would starve the servers
		tab.RunAtEachLoad(`window.requestAnimationFrame = (frame) => setTimeout(() => frame(performance.now()), 200)`)
		// A page cannot be told to lose its connection, so its sockets are kept within reach.
		tab.RunAtEachLoad(`window.WebSocket = class extends WebSocket { constructor(url) { super(url); window.socket = this } }`)
	}

	p.logIn()
	p.arena()
	p.walk()
	p.chat()
	p.party()
	p.room()
	p.shop()
	p.trade()
	p.clicks()
	p.social()
	p.markup()
	p.drop()
	p.partyRules()
	p.account()
	p.isle()
	p.serverDies()
	p.queue()
}

func enter(tab *bt.Tab, name, password, server string) {
	tab.Choose("#login select", server)
	tab.Type("#login [name=name]", name)
	tab.Type("#login [name=password]", password+"\r")
}

// signUp is enter for a new name, which the page asks about.
func signUp(tab *bt.Tab, name, server string) {
	enter(tab, name, "", server)
	tab.Click("#question button", "Create a new player")
}

func say(tab *bt.Tab, channel, text string) {
	tab.Choose("#chat select", channel)
	tab.Type("#chat [name=text]", text+"\r")
}

func (p *table) logIn() {
	enter(p.ann, "A", "", "server-1")
	p.ann.See("#login .bad", "2 to 24")
	screenshot(p.ann, "login")
	signUp(p.ann, "Ann", "server-1")
	signUp(p.bob, "Bob", "server-2")
	p.ann.See("#connection", "Connected to server-1")
	p.bob.See("#connection", "Connected to server-2")
	p.ann.See("#gold", "1,000")
	p.ann.See("#hp", "100")
}

func (p *table) chat() {
	say(p.ann, "World", "Anyone up for the crypt?")
	p.bob.See("#chat .world", "Ann Anyone up for the crypt?")
	p.bob.Click("#chat button", "Ann")
	p.bob.Type("#chat [name=text]", "Count me in, but I need a shield.\r")
	p.ann.See("#chat .whisper", "Bob Count me in")
}

func (p *table) party() {
	p.ann.Type("#party input", "Bob\r")
	p.bob.See("#notices", "Ann invites you")
	p.bob.Click("#party button", "Accept")
	p.ann.See("#roster", "Bob")
	p.bob.See("#roster", "Ann")
	say(p.ann, "Party", "I have a spare. 250 gold?")
	p.bob.See("#chat .party", "I have a spare")
}

func (p *table) shop() {
	for _, deal := range []string{"Buy 300", "Buy 300", "Buy 20", "Buy 20", "Buy 20", "Sell 10"} {
		p.ann.Click("#shop button", deal)
	}
	p.ann.See("#gold", "350")
	p.ann.See("#inventory", "2 × potion")
	p.ann.See("#inventory", "2 × shield")
}

func (p *table) trade() {
	p.ann.Choose("#trade [name=give-item]", "shield")
	p.ann.Type("#trade [name=give-count]", "1")
	p.ann.Type("#trade [name=get-count]", "250")
	p.ann.Type("#trade [name=to]", "Bob\r")
	p.bob.See("#trade .card", "Give Ann 250 gold for 1 shield.")
	p.bob.See("#notices", "A trade with Ann is open")
	p.bob.Click("#trade button", "Confirm")
	p.ann.See("#trade .card", "They have confirmed")
	screenshot(p.ann, "page")
	p.ann.Click("#trade button", "Confirm")
	p.ann.See("#gold", "600")
	p.bob.See("#inventory", "1 × shield")

	p.bob.Type("#trade [name=get-count]", "5")
	p.bob.Type("#trade [name=to]", "Ann\r")
	p.bob.See("#trade .card", "nothing for 5 gold")
	p.ann.Click("#trade button", "Cancel")
	p.bob.SeeNo("#trade .card", "")

	p.bob.Click("#shop button", "Buy 1,000")
	p.bob.See("#notices .bad", "gold")
	p.ann.Type("#hero [name=to]", "Bob")
	p.ann.Type("#hero [name=amount]", "7\r")
	p.bob.See("#gold", "757")
	p.bob.See("#notices", "Ann gave you 7 gold")
}

// clicks has an offer go away under Bob's pointer, so that the next one takes its place.
func (p *table) clicks() {
	for _, gold := range []string{"1", "2", "3"} {
		p.ann.Type("#trade [name=get-count]", gold)
		p.ann.Type("#trade [name=to]", "Bob\r")
		p.bob.See("#trade .card", gold+" gold")
	}
	click := p.bob.Aim("#trade button", "Cancel")
	// The page's clock stands still, so that the click follows the change at once on a slow machine too.
	p.bob.Run(`const now = performance.now(); performance.now = () => now`)
	p.ann.Click("#trade button", "Cancel")
	p.bob.SeeNo("#trade .card", "1 gold")
	click(1)
	p.bob.See("#notices .bad", "has just moved")
	p.bob.Run(`delete performance.now`)

	click = p.bob.Aim("#trade button", "Cancel")
	click(1)
	p.bob.SeeNo("#trade .card", "2 gold")
	click(2)
	p.bob.Until(`document.activeElement.tagName !== "BUTTON"`)
	p.ann.Click("#trade button", "Confirm")
	p.bob.See("#trade .card", "They have confirmed")
	p.ann.Click("#trade button", "Cancel")
	p.bob.SeeNo("#trade .card", "")
}

func (p *table) markup() {
	const markup = `<img src=x onerror=alert(1)><b>&amp;</b>`
	say(p.ann, "World", markup)
	p.bob.See("#chat .said", markup)
	p.bob.Until(`!document.querySelector("#chat img, #chat b")`)

	const fetched = `fetch("/").then((r) => r.headers.get("Content-Security-Policy"))`
	if policy := bt.Eval[string](p.bob, fetched); !strings.Contains(policy, "default-src 'none'; script-src 'self';") {
		p.t.Errorf("the policy is %q", policy)
	}
}

func (p *table) drop() {
	// The purchase leaves, and its answer finds the socket closed.
	p.bob.Run(`document.querySelector("#shop button").click(); socket.close()`)
	p.bob.See("#chat .notice", "Reconnected to server-2.")
	p.bob.See("#inventory", "1 × potion")
	p.bob.See("#gold", "737")
	screenshot(p.bob, "resumed")
}

func (p *table) partyRules() {
	p.ann.Click("#roster button", "Promote")
	p.bob.Click("#roster button", "Kick")
	p.ann.See("#roster", "no party")
	p.bob.Type("#party input", "Ann\r")
	p.ann.Click("#party button", "Decline")
	p.bob.See("#notices", "Ann declined")
	p.bob.Type("#party input", "Ann\r")
	p.ann.See("#party .card", "invites you")
	screenshot(p.ann, "invited")
	p.bob.Click("#roster button", "Leave")
	p.bob.See("#roster", "no party")
	p.ann.SeeNo("#party .card", "")
}

func (p *table) account() {
	p.ann.Click("#account summary", "")
	p.ann.Type("#account [name=name]", "Annika\r")
	p.ann.See("#who", "Annika")
	p.ann.Type("#account [name=password]", "open sesame\r")
	p.ann.See("#notices", "Your password is set.")
	p.ann.Click("header button", "Log out")
	p.ann.Until(`!sessionStorage["lamina.resume"]`)
	enter(p.ann, "Annika", "open sesame", "server-1")
	p.ann.See("#who", "Annika")
	p.reload()

	// A token that the server refuses leads to the login form, and is removed.
	p.ann.Run(`addEventListener("pagehide", () => {
		const login = JSON.parse(sessionStorage["lamina.resume"])
		login.saved = JSON.stringify({ ...JSON.parse(login.saved), token: btoa("x".repeat(32)) })
		sessionStorage["lamina.resume"] = JSON.stringify(login)
		Storage.prototype.setItem = () => {}
	})`)
	p.ann.Reload()
	p.ann.See("#login", "Type your password to carry on.")
	p.ann.Until(`!sessionStorage["lamina.resume"]`)
	p.ann.Type("#login [name=password]", "open sesame\r")
	p.ann.See("#gold", "593")
	p.ann.See("#friends", "Bob online")
	p.ann.See("#chat .channel", "Shields for sale")
	p.ann.Until(`!JSON.stringify({ ...sessionStorage, ...localStorage }).includes("sesame")`)
}

// reload checks that a player with a password stays logged in, sees the same state, and can play.
func (p *table) reload() {
	p.ann.Type("#party input", "Bob\r")
	p.bob.Click("#party button", "Accept")
	p.ann.See("#roster", "Bob")
	for _, gold := range []string{"592", "591"} {
		if gold == "591" { // This reload is like a crash, as the page stores nothing while it unloads.
			p.ann.Run(`Storage.prototype.setItem = () => {}`)
		}
		p.ann.Reload()
		p.ann.See("#who", "Annika")
		p.ann.See("#roster", "Bob")
		p.ann.See("#friends", "Bob online")
		p.ann.See("#inventory", "1 × shield")
		p.ann.See("#world .tools", "to walk")
		p.ann.Type("#hero [name=to]", "Bob")
		p.ann.Type("#hero [name=amount]", "1\r")
		p.ann.See("#gold", gold)
	}
	p.bob.Type("#hero [name=to]", "Annika")
	p.bob.Type("#hero [name=amount]", "2\r")
	p.ann.See("#gold", "593")
	p.bob.Click("#roster button", "Leave")
	p.ann.Click("#roster button", "Leave")
	p.ann.See("#roster", "no party")
}

func (p *table) serverDies() {
	server, err := os.FindProcess(p.cluster.Servers[1].PID)
	if err == nil {
		err = server.Kill()
	}
	if err != nil {
		p.t.Fatal(err)
	}
	p.bob.See("#connection", "Connected to server-1")
	p.bob.Click("#shop button", "Sell 10")
	p.bob.See("#gold", "747")
}

func (p *table) queue() {
	cy := p.browser.Open(p.cluster.Page)
	signUp(cy, "Cy", "server-1")
	cy.See("#login", "number 1 in the queue")
	p.bob.Click("header button", "Log out")
	cy.See("#who", "Cy")
}
