import { LaminaError } from "@lamina-mmo/client";
import type { Room } from "@lamina-mmo/client/room";
import { forgetRoom, keepRoom, type KeptRoom, takeRoom } from "../device.js";
import { button, fill, h, row } from "../dom.js";
import { notify } from "../notices.js";
import type { Player } from "../player.js";
import { inWords } from "../words.js";
import { views } from "./views.js";

/** Shows how the last match has ended, until the player closes it or enters another room. */
export function resultCard(player: Player): HTMLElement {
  const card = h("section", { id: "result", className: "panel", role: "status", hidden: true });
  const close = button("Close", () => (card.hidden = true), "quiet");

  function show({ kind, capacity, names }: KeptRoom, result: Uint8Array, unknownName: string): void {
    const details = views.get(kind)?.describeResult?.(result, capacity, (id) => names[String(id)] ?? unknownName) ?? [];
    fill(card, row(h("h2", { className: "grow" }, "The match is over"), close), ...details);
    card.hidden = false;
  }

  /** The server's ending may be of an earlier match, or one that the player has seen. The tab keeps only a room whose end it has not seen. */
  function showMissedEnding(): void {
    const [room, { ending }] = [takeRoom(), player.lobby];
    if (!room || ending?.room !== room.id) return;
    // A player whose name is unknown may have left, or may have joined during the reload.
    if (ending.code === "MATCH_OVER") show(room, ending.result, "Another player");
    else notify(inWords(new LaminaError(ending.code, ending.message)), "bad");
  }

  player.room.watch((room) => {
    if (!room) return;
    card.hidden = true;
    const keep = (): void => keepRoom(summarize(room));
    keep();
    room.onRoster(keep);
    room.onEnd(() => {
      forgetRoom();
      if (room.result) show(summarize(room), room.result, "Somebody who left");
    });
  });
  player.placed.watch((placed) => placed && !player.room.get() && showMissedEnding());
  return card;
}

function summarize({ info: { id, kind, capacity }, members }: Room): KeptRoom {
  return { id, kind, capacity, names: Object.fromEntries(members.map(({ player, name }) => [String(player), name])) };
}
