package page

import (
	"fmt"
	"testing"

	bt "github.com/lamina-mmo/lamina/internal/testkit/browsertest"
	"github.com/lamina-mmo/lamina/packets/pb"
)

// openSlowly opens a tab whose reloads can be held up by reloadDuring. The page fetches the list of servers before it logs in.
func openSlowly(browser *bt.Browser, url string) *bt.Tab {
	tab := browser.Open(url)
	tab.RunAtEachLoad(`window.requestAnimationFrame = (frame) => setTimeout(() => frame(performance.now()), 200)`)
	tab.RunAtEachLoad(`if (sessionStorage.held) {
		delete sessionStorage.held
		const fetchNow = fetch, released = new Promise((resolve) => (window.release = resolve))
		window.fetch = (url) => released.then(() => fetchNow(url))
	}`)
	return tab
}

// reloadDuring reloads a tab, and lets the new page log in only after during has run.
func reloadDuring(tab *bt.Tab, during func()) {
	tab.Run(`sessionStorage.held = "yes"`)
	tab.Reload()
	during()
	tab.Run(`release()`)
}

// openArena has two rivals play in a new room, and returns its id.
func openArena(first, second *rival) string {
	ctx := first.t.Context()
	first.claim.Store(nil)
	second.claim.Store(nil)
	first.play(first.lobby.Create(ctx, &pb.CLGS_ROOM_CREATE_REQ{Kind: "arena", Title: first.name}))
	id := first.lobby.Current().ID()
	second.play(second.lobby.Join(ctx, &pb.CLGS_ROOM_JOIN_REQ{Room: id}))
	return id
}

func (r *rival) awaitEnd() {
	r.t.Helper()
	r.until("has left the room", func() bool { return r.lobby.Current() == nil })
}

// reloadToNoEnding checks that a reload shows no ending. The page decides that before it enters the world.
func reloadToNoEnding(t *testing.T, tab *bt.Tab, why string) {
	t.Helper()
	tab.Reload()
	tab.See("#place", "meadow")
	if shown := bt.Eval[string](tab, `document.querySelector("#result").textContent + document.querySelector("#notices").textContent`); shown != "" {
		t.Errorf("the page shows %q, although %s", shown, why)
	}
}

func TestAMatchEndsDuringAReload(t *testing.T) {
	browser, cluster := bt.Start(t), startDev(t)
	ann, bob := openSlowly(browser, cluster.Page), openSlowly(browser, cluster.Page)
	signUp(ann, "Ann", "server-1")
	signUp(bob, "Bob", "server-2")
	addr := cluster.Servers[1].Addr

	// A dispute takes 15 s, so Ann's matches are played meanwhile. Bob only watches, because a dispute waits for a player who is away.
	ida, ugo := newRival(t, addr, "Ida"), newRival(t, addr, "Ugo")
	openArena(ida, ugo)
	bob.Click("#room-list button", "Watch")
	bob.See("#stay", "Bob watching")
	reloadDuring(bob, func() {
		for _, r := range []*rival{ida, ugo} {
			r.claim.Store(new(fmt.Sprintf("%d 10\n", r.id)))
		}
		missResults(t, ann, addr)
		ida.awaitEnd()
	})
	bob.See("#notices .bad", "The match is over, but its players do not agree on the result.")
	bob.SeeNo("#result", "")
	reloadToNoEnding(t, bob, "it has told of the dispute before")
}

func missResults(t *testing.T, ann *bt.Tab, addr string) {
	mira, odo := newRival(t, addr, "Mira"), newRival(t, addr, "Odo")
	join := func() {
		ann.Type("#lobby [name=room]", openArena(mira, odo)+"\r")
		ann.See("#scores", "Ann")
	}
	end := func() {
		claim := fmt.Sprintf("%d 10\n%d 4\n", odo.id, mira.id)
		mira.claim.Store(&claim)
		odo.claim.Store(&claim)
		mira.awaitEnd()
		odo.awaitEnd()
	}

	join()
	reloadDuring(ann, end)
	ann.See("#result", "Odo wins.")
	ann.See("#result", "Odo 10 Mira 4")
	ann.See("#place", "meadow")
	screenshot(ann, "result-after-reload")
	reloadToNoEnding(t, ann, "it has shown that result after the last reload")

	join()
	end()
	ann.See("#result", "Odo wins.")
	reloadToNoEnding(t, ann, "it has shown that result as the match ended")

	// The tab's storage still names a room that has no place for Ann, as it does if her place runs out during a reload.
	join()
	ann.Run(`Storage.prototype.removeItem = () => {}`)
	ann.Click("#stay button", "Leave")
	ann.See("#place", "meadow")
	reloadToNoEnding(t, ann, "that result is of an earlier match")
}
