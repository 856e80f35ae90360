import type { Point } from "@lamina-mmo/client/world";
import { watchKeys } from "../world/keys.js";
import { Key } from "./arena.js";

/** A tap may fall between two frames, so a dash is asked for during this long. */
const dashMs = 120;
/** A drag of fewer CSS pixels than this does not steer. */
const deadZone = 10;

/** Follows the keyboard, drags on the table and the dash button until signal aborts. It returns a function that gives the arena's input. */
export function watchControls(table: HTMLElement, dashButton: HTMLElement, signal: AbortSignal): () => Uint8Array {
  const [keys, drag] = [watchKeys(signal), watchDrag(table, signal)];
  let dashUntilMs = 0;
  const dash = (event: Event): void => {
    event.preventDefault();
    dashUntilMs = performance.now() + dashMs;
  };
  const press = (event: KeyboardEvent): void => {
    if (event.code === "Space" && !(event.target instanceof Element && event.target.matches("input, select, button, summary"))) dash(event);
  };
  addEventListener("keydown", press, { signal });
  // A second finger makes no click while the first is steering.
  dashButton.addEventListener("pointerdown", dash, { signal });

  return () => {
    const { x, y } = drag() ?? keys();
    const across = x < 0 ? Key.left : x > 0 ? Key.right : 0;
    const along = y < 0 ? Key.up : y > 0 ? Key.down : 0;
    return Uint8Array.of(across | along | (performance.now() < dashUntilMs ? Key.dash : 0));
  };
}

/** Makes a joystick of the place where a finger comes down. The function gives the nearest of eight directions during a drag. */
function watchDrag(table: HTMLElement, signal: AbortSignal): () => Point | undefined {
  let start: PointerEvent | undefined;
  let way: Point | undefined;
  const move = ({ pointerId, clientX, clientY }: PointerEvent): void => {
    if (pointerId !== start?.pointerId) return;
    const [x, y] = [clientX - start.clientX, clientY - start.clientY];
    const length = Math.hypot(x, y);
    const pull = (part: number): number => (Math.abs(part) > length * Math.sin(Math.PI / 8) ? Math.sign(part) : 0);
    way = length < deadZone ? undefined : { x: pull(x), y: pull(y) };
  };
  const release = ({ pointerId }: PointerEvent): void => {
    if (pointerId === start?.pointerId) start = way = undefined;
  };
  table.addEventListener("pointerdown", (event) => event.button === 0 && (start ??= event), { signal });
  addEventListener("pointermove", move, { signal });
  addEventListener("pointerup", release, { signal });
  addEventListener("pointercancel", release, { signal });
  return () => way;
}
