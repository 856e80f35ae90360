import { fill, h, hint, panel, repeatButton } from "../dom.js";
import { icon } from "../icons.js";
import * as pb from "../pb/packets.js";
import type { Player } from "../player.js";
import { amount } from "../words.js";

export function shopPanel(player: Player): HTMLElement {
  function settle(item: string, { gold, count }: pb.GSCL_BUY_ACK | pb.GSCL_SELL_ACK): void {
    player.gold.set(gold);
    const items = player.items.get();
    if (items) player.items.set(new Map(items).set(item, count));
  }
  const buy = async (item: string) => settle(item, await player.client.call(pb.CLGS_BUY_REQ, { item, count: 1n }));
  const sell = async (item: string) => settle(item, await player.client.call(pb.CLGS_SELL_REQ, { item, count: 1n }));
  const offer = ({ item, price, pays }: pb.Ware) =>
    h(
      "li",
      { className: "row" },
      icon(item),
      h("span", { className: "grow item" }, item),
      repeatButton(`Buy ${amount(price)}`, () => buy(item), "price"),
      repeatButton(`Sell ${amount(pays)}`, () => sell(item), "price quiet"),
    );
  const list = h("ul");
  player.wares.watch((wares) => (wares ? fill(list, ...wares.map(offer)) : fill(list, h("li", {}, hint("Loading the shop…")))));
  return panel("shop", "Shop", list);
}
