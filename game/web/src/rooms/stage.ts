import { fill, h } from "../dom.js";
import { attempt, notify } from "../notices.js";
import type { Player } from "../player.js";
import { inWords } from "../words.js";
import { views } from "./views.js";

/** Shows the room that the player is in, in place of the world. */
export function roomStage(player: Player, world: HTMLElement): HTMLElement {
  const stage = h("section", { id: "room" });
  let shown: AbortController | undefined;

  player.room.watch((room) => {
    shown?.abort();
    const { signal } = (shown = new AbortController());
    fill(stage);
    stage.hidden = !room;
    world.hidden = !!room;
    room?.onEnd((reason) => {
      if (reason.code !== "LEFT" && !room.result && player.client.state.status !== "ended") notify(inWords(reason), "bad");
      // A view may have moved the player on to another room.
      player.showRoom();
    });
    void attempt(() => {
      if (room) {
        const view = views.get(room.info.kind);
        if (!view) throw new Error(`this page cannot show a room of the kind ${room.info.kind}`);
        fill(stage, ...view.open(room, player, signal));
      }
      // A match may end while the player is typing. On a phone, the focus also scrolls the stage into view.
      if (room || !document.activeElement?.matches("input")) (room ? stage : world).querySelector("canvas")?.focus();
    });
  });
  return stage;
}
