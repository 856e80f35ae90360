import { fill, h, hint, panel } from "../dom.js";
import { icon } from "../icons.js";
import type { Player } from "../player.js";
import { amount } from "../words.js";

export function inventoryPanel(player: Player): HTMLElement {
  const slots = h("div", { className: "slots" });
  player.items.watch((items) => {
    if (!items) return fill(slots, hint("Loading your bag…"));
    const held = [...items].filter(([, count]) => count > 0n);
    const tiles = held.map(([item, count]) => h("div", { className: "slot" }, icon(item), `${amount(count)} × ${item}`));
    fill(slots, ...tiles, held.length === 0 && hint("Your bag is empty. The shop is open."));
  });
  return panel("inventory", "Inventory", slots);
}
