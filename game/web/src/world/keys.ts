import type { Point } from "@lamina-mmo/client/world";

/** By the keys' places, so that they lie together on any layout. */
const ways = { left: ["KeyA", "ArrowLeft"], right: ["KeyD", "ArrowRight"], up: ["KeyW", "ArrowUp"], down: ["KeyS", "ArrowDown"] };

const isTyping = ({ target }: Event) => target instanceof Element && target.matches("input, select, textarea");

/** Follows the walking keys until signal aborts, and returns a function that says which way they point. Escape leaves a field. */
export function watchKeys(signal: AbortSignal): () => Point {
  const held = new Set<string>();
  const press = (event: KeyboardEvent) => {
    if (event.key === "Escape" && event.target instanceof HTMLElement) event.target.blur();
    if (isTyping(event) || event.ctrlKey || event.metaKey || event.altKey || !Object.values(ways).flat().includes(event.code)) return;
    event.preventDefault();
    held.add(event.code);
  };
  addEventListener("keydown", press, { signal });
  addEventListener("keyup", ({ code }) => held.delete(code), { signal });
  addEventListener("blur", () => held.clear(), { signal });
  addEventListener("focusin", (event) => isTyping(event) && held.clear(), { signal });

  const pull = (codes: string[]) => Number(codes.some((code) => held.has(code)));
  return () => ({ x: pull(ways.right) - pull(ways.left), y: pull(ways.down) - pull(ways.up) });
}
