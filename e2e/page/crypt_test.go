package page

import (
	"fmt"
	"testing"

	bt "github.com/lamina-mmo/lamina/internal/testkit/browsertest"
)

// With no GPU, 60 frames a second would starve the servers.
const slowFrames = `window.requestAnimationFrame = (frame) => setTimeout(() => frame(performance.now()), 125)`

// watchCamera keeps the transform from units to pixels with which the page has last drawn the world.
const watchCamera = `const {setTransform} = CanvasRenderingContext2D.prototype
	CanvasRenderingContext2D.prototype.setTransform = function (...matrix) {
		setTransform.apply(this, matrix)
		if (this.canvas.matches?.("#world canvas") && matrix[0] > devicePixelRatio) window.camera = this.getTransform()
	}`

// lift is how far up the picture one unit of height moves a thing.
const lift = 0.7

// pressInCrypt clicks on a place. The window must be large enough for the whole crypt, which then stands still in the middle of the canvas.
func pressInCrypt(tab *bt.Tab, x, y, z float64) {
	const middleX, middleY, pixelsPerUnit = 6.5, 7.45, 22
	tab.Press("#world canvas", int((x-middleX)*pixelsPerUnit), int((y-z*lift-middleY)*pixelsPerUnit))
}

// tapInCrypt waits until a place is on the screen with no button over it, and taps it. The tab must run watchCamera.
func tapInCrypt(tab *bt.Tab, x, y, z float64) {
	spot := fmt.Sprintf(`(() => {
		const canvas = document.querySelector("#world canvas"), {left, top} = canvas.getBoundingClientRect()
		const {x, y} = camera.transformPoint({x: %g, y: %g})
		const spot = [left + x / devicePixelRatio, top + y / devicePixelRatio]
		return document.elementFromPoint(...spot) === canvas && (window.spot = spot)
	})()`, x, y-z*lift)
	tab.Until(spot)
	at := bt.Eval[[2]float64](tab, "spot")
	tab.TapAt(at[0], at[1])
}

func TestCrypt(t *testing.T) {
	cluster := startDev(t)
	t.Run("desktop", func(t *testing.T) { cryptOnDesktops(t, cluster.Page) })
	t.Run("phone", func(t *testing.T) { cryptOnPhones(t, cluster.Page) })
}

// The page drops its route when the server corrects a move, so a walk that arrives after one click had no correction.
func cryptOnDesktops(t *testing.T, url string) {
	browser := bt.Start(t)
	ann, bob := browser.Open(url), browser.Open(url)
	party := []*bt.Tab{ann, bob}
	for _, tab := range party {
		tab.Resize(1600, 1000)
		tab.Run(slowFrames)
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

// A phone shows less than half of the crypt, so its player walks from one visible place to the next.
func cryptOnPhones(t *testing.T, url string) {
	browser := bt.Start(t)
	cy, di := browser.Open(url), browser.Open(url)
	party := []*bt.Tab{cy, di}
	for _, tab := range party {
		tab.EmulatePhone(390, 844)
		tab.Run(slowFrames)
		tab.Run(watchCamera)
	}
	signUp(cy, "Cy", "server-1")
	signUp(di, "Di", "server-2")
	di.See("#world .tools", "Tap to walk")
	cy.Type("#party input", "Di")
	cy.Tap("#party button", "Invite")
	di.Tap("#party button", "Accept")
	cy.See("#roster", "Di")
	cy.Tap("#shop button", "Buy 20")
	cy.See("#inventory", "1 × potion")
	for _, tab := range party {
		tab.Run(`scrollTo(0, 0)`)
		tab.Tap("#world button", "Enter the crypt")
		tab.See("#place", "crypt 4, 16")
	}
	screenshot(cy, "phone-entrance")

	walk := func(x, y, z float64, place string) {
		for _, tab := range party {
			tapInCrypt(tab, x, y, z)
		}
		for _, tab := range party {
			tab.See("#place", "crypt "+place)
		}
	}
	// A monster stands still until somebody is within 5 units, so the party stops short of each before it taps on it.
	walk(11, 16, 0, "11, 16")
	walk(18, 16, 0, "18, 16")
	walk(23, 10, 1.7, "23, 10, height 2")
	walk(17, 4, 3, "17, 4, height 3")
	screenshot(cy, "phone-bridge")
	tapInCrypt(cy, 10, 4, 3) // This is the chest of the skeleton on the bridge.
	cy.Until("!" + sighted("skeleton at .*, height 3"))
	walk(10, 6, 3, "10, 6, height 3")
	walk(3, 5, 3, "3, 5, height 3")
	walk(-2, 5, 3, "-2, 5, height 3")
	for _, tab := range party {
		tapInCrypt(tab, -7.5, 4, 3) // This is the lich's chest, even if it has taken a step towards Cy.
	}

	cy.Until(`Number(document.querySelector("#hp").textContent) <= 85`)
	screenshot(cy, "phone-fight")
	cy.Tap("#world button", "Drink a potion")
	cy.See("#notices", "You drank a potion")
	for _, tab := range party {
		tab.See("#cleared", "You get 200 gold.")
	}
	screenshot(cy, "phone-cleared")
	cy.See("#gold", "1,180")
	di.See("#gold", "1,200")
}
