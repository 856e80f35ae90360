import type { World } from "@lamina-mmo/client/world";
import { button, fill, h } from "../dom.js";
import { notify } from "../notices.js";
import * as pb from "../pb/packets.js";
import type { Player } from "../player.js";
import { goodsInWords, mapOf } from "../words.js";

/** What lies over the canvas for the dungeon: the button that leads into it, and the card that announces its end. */
export function cryptPanel({ client }: Player): { elements: HTMLElement[]; follow(world?: World): void } {
  const enter = button("Enter the crypt", () => client.call(pb.CLGS_DUNGEON_REQ), "primary");
  Object.assign(enter, { id: "enter-crypt", title: "Your party shares one crypt", hidden: true });
  const card = h("div", { id: "cleared", className: "card", role: "status", hidden: true });
  let zone: string | undefined;
  let timer = 0;

  client.on(pb.GSCL_CLEARED_NOT, ({ loot, closesInMs }) => {
    const prize = `You get ${goodsInWords(loot)}.`;
    if (!zone || mapOf(zone) !== "crypt") return notify(`The lich is dead. ${prize}`);
    const closesAtMs = performance.now() + closesInMs;
    const countdown = h("p", { className: "hint", role: "timer" });
    const count = () => fill(countdown, `The crypt closes in ${Math.max(0, Math.ceil((closesAtMs - performance.now()) / 1000))} s.`);
    count();
    clearInterval(timer);
    timer = setInterval(count, 250);
    fill(card, h("p", {}, h("strong", {}, "The lich is dead."), " ", prize), countdown);
    card.hidden = false;
  });

  /** A resume names the same zone again, and leaves the card as it is. */
  function arrive(latest?: string): void {
    if (latest === zone) return;
    zone = latest;
    enter.hidden = !zone || mapOf(zone) === "crypt";
    card.hidden = true;
    clearInterval(timer);
  }
  client.onState(({ status }) => status === "ended" && arrive());

  return {
    elements: [enter, card],
    follow(world) {
      arrive(world?.zone.zone);
      world?.onZone(({ zone }) => arrive(zone));
    },
  };
}
