package browsertest

import "fmt"

// Hold keeps a key down, by its code such as "KeyW", while during runs.
func (tab *Tab) Hold(code string, during func()) {
	tab.t.Helper()
	const send = `document.activeElement.dispatchEvent(new KeyboardEvent(%q, {code: %q, bubbles: true}))`
	tab.Run(fmt.Sprintf(send, "keydown", code))
	during()
	tab.Run(fmt.Sprintf(send, "keyup", code))
}

// Press presses the pointer on the first match of selector, this many CSS pixels from its middle.
func (tab *Tab) Press(selector string, right, down int) {
	tab.t.Helper()
	tab.See(selector, "")
	tab.Run(fmt.Sprintf(`const target = %s, {x, y, width, height} = target.getBoundingClientRect();
		target.focus();
		target.dispatchEvent(new PointerEvent("pointerdown", {clientX: x + width/2 + %d, clientY: y + height/2 + %d}))`,
		element(selector, ""), right, down))
}
