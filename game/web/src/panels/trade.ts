import { LaminaError } from "@lamina-mmo/client";
import { button, countInput, countOf, fill, form, h, hint, panel, playerName, row, submit, textInput } from "../dom.js";
import { notify } from "../notices.js";
import * as pb from "../pb/packets.js";
import type { Player } from "../player.js";
import { goodsInWords } from "../words.js";

export function tradePanel(player: Player): HTMLElement {
  const to = textInput("to", "Trade with");
  const give = side(player, "give");
  const get = side(player, "get");
  const offer = () => player.client.call(pb.CLGS_TRADE_OFFER_REQ, { to: to.value.trim(), give: give.goods(), get: get.goods() });
  return panel("trade", "Trade", openTrades(player), form(offer, give.element, get.element, row(to, submit("Offer"))));
}

/** One side of an offer: an amount of gold or of one item. */
function side(player: Player, verb: "give" | "get") {
  const count = countInput(`${verb}-count`, `Amount to ${verb}`, { min: "0", required: false, placeholder: "0" });
  const item = h("select", { name: `${verb}-item`, ariaLabel: `What to ${verb}`, className: "grow" });
  player.wares.watch((wares = []) => {
    // The wares are loaded again after a reconnect, which must not change what the player has picked.
    const picked = item.value || "gold";
    const names = new Set(["gold", ...wares.map((ware) => ware.item), picked]);
    fill(item, ...Array.from(names, (name) => h("option", {}, name)));
    item.value = picked;
  });
  return {
    element: row(h("span", { className: "verb" }, `You ${verb}`), count, item),
    goods() {
      if (item.value === "gold" || countOf(count) === 0n) return { gold: countOf(count) };
      return { items: [{ item: item.value, count: countOf(count) }] };
    },
  };
}

function openTrades(player: Player): HTMLElement {
  const list = h("ul");
  /** A trade expires without a push, so the page keeps a timer for each. */
  const timers = new Map<bigint, number>();
  function stopTimer(tradeId: bigint): void {
    clearTimeout(timers.get(tradeId));
    timers.delete(tradeId);
  }
  function expire(trade: pb.GSCL_TRADE_NOT): void {
    stopTimer(trade.tradeId);
    const shown = list.children.namedItem(cardId(trade));
    if (shown?.isConnected) notify(`The trade with ${trade.partner} has expired.`, "bad");
    shown?.remove();
  }

  player.onEnter(() => fill(list)); // the server pushes the open ones afresh
  player.client.on(pb.GSCL_TRADE_SHORT_NOT, ({ partner }) => notify(`${partner} confirmed your trade, but you no longer have your side of it.`, "bad"));
  player.client.on(pb.GSCL_TRADE_NOT, (trade) => {
    const shown = list.children.namedItem(cardId(trade));
    if (trade.state === pb.TradeState.OPEN) {
      if (shown) shown.replaceWith(card(player, trade));
      else list.append(card(player, trade));
      if (trade.expiresInMs === 0) return;
      if (!timers.has(trade.tradeId)) notify(`A trade with ${trade.partner} is open: you give ${goodsInWords(trade.give)} for ${goodsInWords(trade.get)}.`);
      stopTimer(trade.tradeId);
      timers.set(trade.tradeId, setTimeout(() => expire(trade), trade.expiresInMs));
      return;
    }
    stopTimer(trade.tradeId);
    shown?.remove();
    if (trade.state === pb.TradeState.DONE) notify(`You traded with ${trade.partner}, and got ${goodsInWords(trade.get)}.`);
    else notify(`The trade with ${trade.partner} was cancelled.`, "bad");
  });
  return list;
}

const cardId = (trade: pb.GSCL_TRADE_NOT) => `trade-${trade.tradeId}`;

function card({ client }: Player, trade: pb.GSCL_TRADE_NOT): HTMLElement {
  const { tradeId } = trade;
  const confirm = () => client.call(pb.CLGS_TRADE_CONFIRM_REQ, { tradeId }).catch(refused);
  const cancel = () => client.call(pb.CLGS_TRADE_CANCEL_REQ, { tradeId }).catch(refused);
  function refused(error: unknown): never {
    if (error instanceof LaminaError && error.code === "NOT_FOUND") element.remove();
    throw error;
  }
  const element = h(
    "li",
    { id: cardId(trade), className: "card" },
    h("p", {}, "Give ", playerName(trade.partner), ` ${goodsInWords(trade.give)} for ${goodsInWords(trade.get)}.`),
    trade.youConfirmed && hint("You have confirmed. Waiting for them."),
    trade.partnerConfirmed && hint("They have confirmed."),
    row(!trade.youConfirmed && button("Confirm", confirm, "primary"), button("Cancel", cancel)),
  );
  return element;
}
