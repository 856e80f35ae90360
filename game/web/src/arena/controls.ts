import { watchKeys } from "../world/keys.js";
import { Key } from "./arena.js";

/** A tap may fall between two frames, so a dash is asked for during this long. */
const dashMs = 120;

/** Follows the keyboard until signal aborts, and returns a function that gives the arena's input. */
export function watchControls(signal: AbortSignal): () => Uint8Array {
  const way = watchKeys(signal);
  let dashUntilMs = 0;
  const press = (event: KeyboardEvent): void => {
    if (event.code !== "Space" || (event.target instanceof Element && event.target.matches("input, select, button, summary"))) return;
    event.preventDefault();
    dashUntilMs = performance.now() + dashMs;
  };
  addEventListener("keydown", press, { signal });

  return () => {
    const { x, y } = way();
    const across = x < 0 ? Key.left : x > 0 ? Key.right : 0;
    const along = y < 0 ? Key.up : y > 0 ? Key.down : 0;
    return Uint8Array.of(across | along | (performance.now() < dashUntilMs ? Key.dash : 0));
  };
}
