package page

import (
	"testing"

	bt "github.com/lamina-mmo/lamina/internal/testkit/browsertest"
)

// pressInCrypt clicks on a place. The window must be large enough for the whole crypt, which then stands still in the middle of the canvas.
func pressInCrypt(tab *bt.Tab, x, y, z float64) {
	const middleX, middleY, lift, pixelsPerUnit = 6.5, 7.45, 0.7, 22
	tab.Press("#world canvas", int((x-middleX)*pixelsPerUnit), int((y-z*lift-middleY)*pixelsPerUnit))
}

// The page drops its route when the server corrects a move, so a walk that arrives after one click had no correction.
func TestCrypt(t *testing.T) {
	browser, cluster := bt.Start(t), startDev(t)
	ann, bob := browser.Open(cluster.Page), browser.Open(cluster.Page)
	party := []*bt.Tab{ann, bob}
	for _, tab := range party {
		tab.Resize(1600, 1000)
		// With no GPU, 60 frames a second would starve the servers.
		tab.Run(`window.requestAnimationFrame = (frame) => setTimeout(() => frame(performance.now()), 125)`)
	}
	signUp(ann, "Ann", "server-1")
	signUp(bob, "Bob", "server-2")
	bob.See("#place", "meadow")
	ann.Type("#party input", "Bob\r")
	bob.Click("#party button", "Accept")
	ann.See("#roster", "Bob")
	for _, tab := range party {
		tab.Click("#world button", "Enter the crypt")
	}
	ann.Until(sighted("Bob at 4, 16"))
	bob.Until(sighted("lich at -8, 5, height 3"))
	ann.SeeNo("#world button", "Enter the crypt")

	pressInCrypt(ann, 2, 6, 0)
	bob.Hold("KeyW", func() { bob.Until(sighted(`Bob at 4, [0-7](, under a floor)?`)) })
	bob.Until(sighted("Ann at 2, 6, under a floor"))
	screenshot(ann, "under-bridge")

	for _, tab := range party {
		pressInCrypt(tab, -8, 4, 3) // This is the lich's chest.
	}
	bob.Until(sighted(`Ann at 1?\d, [3-7], height 3`))
	screenshot(ann, "on-bridge")
	for _, tab := range party {
		tab.See("#cleared", "You get 200 gold.")
		tab.See("#cleared", "The crypt closes in")
		tab.See("#gold", "1,200")
	}
	screenshot(ann, "cleared")
}
