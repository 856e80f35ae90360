import { button, fill, h, row } from "../dom.js";
import type { Player } from "../player.js";
import { views } from "./views.js";

/** Shows how the last match has ended, until the player closes it or enters another room. */
export function resultCard(player: Player): HTMLElement {
  const card = h("section", { id: "result", className: "panel", role: "status", hidden: true });
  const close = button("Close", () => (card.hidden = true), "quiet");
  player.room.watch((room) => {
    if (room) card.hidden = true;
    room?.onEnd(() => {
      if (!room.result) return;
      const details = views.get(room.info.kind)?.describeResult?.(room, room.result) ?? [];
      fill(card, row(h("h2", { className: "grow" }, "The match is over"), close), ...details);
      card.hidden = false;
    });
  });
  return card;
}
