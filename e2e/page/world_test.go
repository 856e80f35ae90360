package page

import (
	"fmt"

	bt "github.com/lamina-mmo/lamina/internal/testkit/browsertest"
)

// sighted is an expression for whether the canvas describes something that matches a pattern.
func sighted(pattern string) string {
	return fmt.Sprintf(`[...document.querySelectorAll("#world canvas p")].some((p) => /^%s$/.test(p.textContent))`, pattern)
}

// walk stays near where players start, which monsters leave alone.
func (p *table) walk() {
	p.ann.Until(sighted("Bob at 48, 48"))
	p.bob.Until(sighted("Ann at 48, 48"))

	p.ann.Choose("#chat select", "Nearby")
	p.ann.Type("#chat [name=text]", "Follow me")
	p.ann.Hold("KeyS", func() {
		p.bob.Press("#world canvas", -66, 0) // a unit is 22 pixels
		p.ann.Until(sighted("Bob at 45, 48"))
	})
	if !bt.Eval[bool](p.ann, sighted("Ann at 48, 48")) {
		p.t.Error("a key moved the avatar of a player who was typing")
	}
	say(p.ann, "Nearby", "Follow me!")
	p.bob.See("#chat .nearby", "Ann Follow me!")

	p.ann.Run(`document.querySelector("#world canvas").focus()`)
	p.ann.Hold("KeyD", func() { p.bob.Until(sighted(`Ann at [5-9]\d, 48`)) })
	screenshot(p.bob, "world")
}

func (p *table) social() {
	p.ann.Type("#social [name=blocks]", "Bob\r")
	p.ann.See("#blocks", "Bob")
	p.ann.Click("#blocks button", "Unblock")
	p.ann.SeeNo("#blocks", "Bob")

	p.ann.Type("#social [name=friend]", "Bob\r")
	p.bob.See("#notices", "Ann asks to be your friend")
	p.bob.Click("#friends button", "Accept")
	p.ann.See("#friends", "Bob online")

	for _, tab := range []*bt.Tab{p.ann, p.bob} {
		tab.Type("#social [name=channels]", "traders\r")
		tab.See("#channels", "traders")
	}
	p.ann.Choose("#chat select", "Channel")
	p.ann.Type("#chat [name=to]", "traders")
	p.ann.Type("#chat [name=text]", "Shields for sale\r")
	p.bob.See("#chat .channel", "#traders Ann Shields for sale")
}
