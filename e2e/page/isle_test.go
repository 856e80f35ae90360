package page

import (
	"math"
	"time"

	"github.com/lamina-mmo/lamina/client/hosted"
	"github.com/lamina-mmo/lamina/client/world"
	"github.com/lamina-mmo/lamina/game/isles"
	bt "github.com/lamina-mmo/lamina/internal/testkit/browsertest"
	"github.com/lamina-mmo/lamina/packets/pb"
)

// A beach is Chromium's player, Ann, on an isle that Isa's Go client hosts and watches.
type beach struct {
	ann  *bt.Tab
	isa  *rival
	view *hosted.Guest
}

// nearest returns the entity of a class that is closest to the middle, other than Isa.
func (b beach) nearest(class string) (best world.Entity) {
	for _, e := range b.view.Entities() {
		if e.Class == class && e.Owner != b.isa.id && (best.ID == 0 || math.Hypot(e.X-20, e.Y-20) < math.Hypot(best.X-20, best.Y-20)) {
			best = e
		}
	}
	return best
}

// walkTo clicks along a straight line, never beyond the canvas, until Isa sees Ann there.
func (b beach) walkTo(x, y float64) {
	const unit, farthest = 22, 5 // pixels, and units
	for at := b.nearest("avatar"); math.Hypot(x-at.X, y-at.Y) > 0.6; at = b.nearest("avatar") {
		part := min(1, farthest/math.Hypot(x-at.X, y-at.Y))
		right, down := (x-at.X)*part, (y-at.Y)*part
		b.ann.Press("#room canvas", int(right*unit), int(down*unit))
		// A click that hits a pearl leads there instead, so any place of rest will do.
		last, since := at, time.Now()
		b.isa.until("sees Ann come to rest", func() bool {
			if now := b.nearest("avatar"); now.X != last.X || now.Y != last.Y {
				last, since = now, time.Now()
			}
			return (last.X != at.X || last.Y != at.Y) && time.Since(since) > 250*time.Millisecond
		})
	}
}

// isle has Ann gather a pearl on a map that Isa hosts, outlast her term, and pass a gate.
func (p *table) isle() {
	t, ann, isa := p.t, p.ann, newRival(p.t, p.cluster.Servers[1].Addr, "Isa")
	b := beach{ann: ann, isa: isa}
	host, err := hosted.Volunteer(t.Context(), isa.lobby.Client(), isles.Atlas(), hosted.HostOptions{})
	if err != nil {
		t.Fatal(err)
	}
	in, err := isa.lobby.Create(t.Context(), &pb.CLGS_ROOM_CREATE_REQ{Kind: "isle"})
	if err == nil {
		b.view, err = hosted.Enter(t.Context(), in, hosted.Options{})
	}
	if err != nil {
		t.Fatal(err)
	}
	isa.until("hosts", func() bool { return b.view.Status().Host == isa.id && b.view.Status().Live })

	ann.Type("#lobby [name=room]", in.ID()+"\r")
	ann.See("#host", "Hosted by Isa")
	ann.See("#room canvas", "Isa at 20, 20")
	// The bar may be gone before the test looks, so the page keeps what it said.
	ann.Run(`window.said = new Set(); const loading = document.querySelector(".loading");
		new MutationObserver(() => loading.hidden || said.add(loading.textContent)).observe(loading, { childList: true })`)

	isa.until("sees Ann", func() bool { return b.nearest("avatar").ID != 0 && b.nearest(isles.Pearl).ID != 0 })
	pearl := b.nearest(isles.Pearl)
	b.walkTo(pearl.X, pearl.Y)
	ann.Until(`/598|603|608/.test(document.querySelector("#gold").textContent)`) // she had 593, and may have crossed other pearls
	screenshot(ann, "isle")

	if err := host.Stop(t.Context()); err != nil {
		t.Fatal(err)
	}
	ann.See("#host", "Hosted by the server")
	ann.Until(`said.has("The map is changing hosts…") && document.querySelector(".loading").hidden`)
	isa.until("is back", func() bool { return b.view.Status().Host == 0 && b.view.Status().Live && b.nearest("avatar").ID != 0 })

	b.walkTo(20, 20)
	ann.Hold("KeyD", func() { ann.See("#room .caption", "reef") })
	ann.Until(`said.has("Passing the gate…") && document.querySelector(".loading").hidden`)
	ann.See("#stay", "Reef")
	isa.until("sees Ann go", func() bool { return b.nearest("avatar").ID == 0 })
	screenshot(ann, "reef")

	ann.Click("#stay button", "Leave")
	ann.See("#place", "meadow")
	if err := isa.lobby.Client().Logout(t.Context()); err != nil {
		t.Fatal(err)
	}
}
