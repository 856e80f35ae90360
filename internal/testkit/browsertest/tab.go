package browsertest

import (
	"context"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
)

// patience bounds every wait. Only a failing test sits it out.
const patience = 45 * time.Second

// A Tab is one page. Its methods take CSS selectors, wait for what they need,
// and fail the test if that never comes.
type Tab struct {
	t   testing.TB
	ctx context.Context
}

// Open loads url in a new tab. An uncaught error or a breach of the page's
// Content-Security-Policy from then on fails the test.
func (b *Browser) Open(url string) *Tab {
	b.t.Helper()
	// In a window of its own, a tab is never in the background.
	ctx, closeTab := chromedp.NewContext(b.ctx, chromedp.WithNewWindow(true))
	b.t.Cleanup(closeTab)
	if err := chromedp.Do(ctx, chromedp.EmulateViewport(1200, 720)); err != nil {
		b.t.Fatalf("open a tab: %v", err)
	}
	tab := &Tab{b.t, ctx}
	run(tab, "load "+url, chromedp.Navigate(url))
	tab.RunAtEachLoad(`window.faults = [];
		addEventListener("error", (e) => faults.push(e.message));
		addEventListener("unhandledrejection", (e) => faults.push(String(e.reason)));
		addEventListener("securitypolicyviolation", (e) => faults.push(e.violatedDirective + " " + e.blockedURI))`)
	b.t.Cleanup(func() {
		if faults := Eval[[]string](tab, "window.faults ?? []"); len(faults) > 0 {
			b.t.Errorf("the page had faults: %q", faults)
		}
	})
	return tab
}

func run[T any](tab *Tab, what string, action chromedp.Action[T]) T {
	tab.t.Helper()
	ctx, cancel := context.WithTimeout(tab.ctx, patience)
	defer cancel()
	result, err := chromedp.Run(ctx, action)
	if err != nil {
		tab.t.Fatalf("%s: %v", what, err)
	}
	return result
}

// Eval returns the value of a JavaScript expression, once any promise has settled.
func Eval[T any](tab *Tab, expression string) T {
	tab.t.Helper()
	return run(tab, expression, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
}

// Run runs JavaScript statements.
func (tab *Tab) Run(statements string) {
	tab.t.Helper()
	Eval[bool](tab, "{"+statements+"}; true")
}

// RunAtEachLoad runs JavaScript statements now, and ahead of the page's own scripts after each reload.
func (tab *Tab) RunAtEachLoad(statements string) {
	tab.t.Helper()
	tab.Run(statements)
	_, err := chromedp.Call(tab.ctx, page.AddScriptToEvaluateOnNewDocument, page.AddScriptToEvaluateOnNewDocumentParams{Source: statements})
	if err != nil {
		tab.t.Fatalf("add a script to each load: %v", err)
	}
}

// Reload loads the page again, and waits until the old one is gone.
func (tab *Tab) Reload() {
	tab.t.Helper()
	if faults := Eval[[]string](tab, "window.faults"); len(faults) > 0 {
		tab.t.Errorf("the page had faults: %q", faults)
	}
	tab.Run(`window.reloading = true; setTimeout(() => location.reload())`)
	tab.Until(`!window.reloading`)
}

// Until waits for a JavaScript expression to be truthy.
func (tab *Tab) Until(condition string) {
	tab.t.Helper()
	ctx, cancel := context.WithTimeout(tab.ctx, patience)
	defer cancel()
	for ; ; time.Sleep(20 * time.Millisecond) {
		// An error may only mean that the tab is between two pages.
		holds, err := chromedp.Run(ctx, chromedp.Evaluate[bool]("Boolean("+condition+")"))
		if holds {
			return
		}
		if ctx.Err() != nil {
			tab.t.Fatalf("gave up waiting for %s (%v)\nThe page says:\n%s", condition, err, Eval[string](tab, "document.body.innerText"))
		}
	}
}

// element is an expression for the first match of selector that shows text.
func element(selector, text string) string {
	return fmt.Sprintf("[...document.querySelectorAll(%q)].find((e) => e.checkVisibility() && e.textContent.includes(%q))", selector, text)
}

// See waits until some match of selector shows text.
func (tab *Tab) See(selector, text string) {
	tab.t.Helper()
	tab.Until(element(selector, text))
}

// SeeNo waits until no match of selector shows text.
func (tab *Tab) SeeNo(selector, text string) {
	tab.t.Helper()
	tab.Until("!" + element(selector, text))
}

// Click clicks the first match of selector that shows text.
func (tab *Tab) Click(selector, text string) {
	tab.t.Helper()
	// In one step, since the page may replace the element at any time.
	tab.Until(fmt.Sprintf("((e) => e && !e.disabled && (e.click(), true))(%s)", element(selector, text)))
}

// Aim waits until the first match of selector that shows text has stood still for a moment, as a person
// does. It returns a function that clicks that spot with the real pointer, whatever is there by then.
// The count is 2 for the second click of a double click.
func (tab *Tab) Aim(selector, text string) (click func(count int)) {
	tab.t.Helper()
	x, y := tab.settle(selector, text)
	return func(count int) {
		tab.t.Helper()
		run(tab, "click "+selector, chromedp.MouseClickXY(x, y, chromedp.ClickCount(count)))
	}
}

// settle scrolls to the first match of selector that shows text, lets it stand for a moment, and returns its middle.
func (tab *Tab) settle(selector, text string) (x, y float64) {
	tab.t.Helper()
	tab.See(selector, text)
	tab.Run(element(selector, text) + `.scrollIntoView({block: "nearest"})`)
	time.Sleep(600 * time.Millisecond)
	at := Eval[[2]float64](tab, fmt.Sprintf(`(({x, y, width, height}) => [x + width/2, y + height/2])(%s.getBoundingClientRect())`, element(selector, text)))
	return at[0], at[1]
}

// Type replaces an input's text, key by key. "\r" is the Enter key.
func (tab *Tab) Type(selector, keys string) {
	tab.t.Helper()
	tab.Until(fmt.Sprintf(`((e) => e && !e.form?.ariaBusy && (e.value = "", e.focus(), true))(%s)`, element(selector, "")))
	run(tab, "type into "+selector, chromedp.KeyEvent(keys))
}

// Choose picks the option with this label in a select.
func (tab *Tab) Choose(selector, label string) {
	tab.t.Helper()
	tab.See(selector, label)
	tab.Run(fmt.Sprintf(`const select = %s;
		select.selectedIndex = [...select.options].findIndex((option) => option.text === %q);
		select.dispatchEvent(new Event("change", {bubbles: true}))`, element(selector, label), label))
}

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

// Resize gives the page a window of this many CSS pixels.
func (tab *Tab) Resize(width, height int64) {
	tab.t.Helper()
	if err := chromedp.Do(tab.ctx, chromedp.EmulateViewport(width, height)); err != nil {
		tab.t.Fatalf("resize a tab: %v", err)
	}
}

// EmulatePhone gives the page a touch screen of this many CSS pixels, with two of its own pixels to each.
func (tab *Tab) EmulatePhone(width, height int64) {
	tab.t.Helper()
	run(tab, "emulate a phone", chromedp.EmulateViewport(width, height, chromedp.EmulateScale(2), chromedp.EmulateMobile, chromedp.EmulateTouch))
}

// Tap is Aim and a touch of a finger, for a tab that emulates a phone.
func (tab *Tab) Tap(selector, text string) {
	tab.t.Helper()
	tab.TapAt(tab.settle(selector, text))
}

// TapAt touches whatever is at a point of the window, in CSS pixels.
func (tab *Tab) TapAt(x, y float64) {
	tab.t.Helper()
	run(tab, "tap", chromedp.TapXY(x, y))
}

// Screenshot writes what the tab shows to a PNG file.
func (tab *Tab) Screenshot(path string) {
	tab.t.Helper()
	if err := os.WriteFile(path, run(tab, "take a screenshot", chromedp.CaptureScreenshot()), 0o644); err != nil {
		tab.t.Fatal(err)
	}
}
