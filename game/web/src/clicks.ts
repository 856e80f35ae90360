// Makes a click do only what the player meant, although the panels change under the pointer.

import { notify } from "./notices.js";

/** A player cannot react to a change in less time than this, so a click within it was aimed at what was there before. */
const reactionMs = 500;

/** Guards the buttons in the columns of panels. Clicks from the keyboard follow the focus, so they need no guard. */
export function guardClicks(...columns: HTMLElement[]): void {
  const places = new WeakMap<Element, { top: number; sinceMs: number }>();
  let lastClicked: Element | undefined;

  function measure(): void {
    for (const column of columns) {
      for (const button of column.querySelectorAll("button")) {
        const top = Math.round(button.getBoundingClientRect().top + column.scrollTop + scrollY);
        const before = places.get(button);
        if (!before || Math.abs(before.top - top) > 2) places.set(button, { top, sinceMs: performance.now() });
      }
    }
  }

  function check(event: MouseEvent): void {
    const button = event.target instanceof Element ? event.target.closest("button") : null;
    if (!button || event.detail === 0) return;
    const strayed = event.detail > 1 && button !== lastClicked;
    const moved = performance.now() - (places.get(button)?.sinceMs ?? -Infinity) < reactionMs;
    if (!strayed && !moved) {
      lastClicked = button;
      return;
    }
    event.preventDefault();
    event.stopPropagation();
    if (event.detail === 1) notify("That button has just moved. Click it again if you meant it.", "bad");
  }

  const changes = new MutationObserver(measure);
  const sizes = new ResizeObserver(measure);
  for (const column of columns) {
    changes.observe(column, { childList: true, subtree: true, attributeFilter: ["hidden", "open"] });
    sizes.observe(column);
    column.addEventListener("click", check, { capture: true });
  }
}

/** Takes the focus off a button that the pointer has clicked, so that Space does not press it again. */
export function releaseButtons(screen: HTMLElement): void {
  const release = ({ detail, target }: MouseEvent): void => {
    if (detail > 0 && target instanceof Element) target.closest("button")?.blur();
  };
  screen.addEventListener("click", release, { capture: true });
}
