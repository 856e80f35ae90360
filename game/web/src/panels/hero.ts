import { button, countInput, countOf, form, h, panel, row, submit, textInput } from "../dom.js";
import { icon } from "../icons.js";
import { notify } from "../notices.js";
import * as pb from "../pb/packets.js";
import type { Player } from "../player.js";
import { amount } from "../words.js";

const fullHealth = 100;

/** The avatar's health, gold and gifts. */
export function heroPanel(player: Player): HTMLElement {
  const { client } = player;
  const hp = h("strong", { id: "hp" });
  const bar = h("progress", { max: fullHealth, value: 0, ariaLabel: "Health" });
  player.health.watch((health) => {
    hp.textContent = health === undefined ? "…" : amount(health);
    bar.value = health ?? 0;
  });
  client.on(pb.GSCL_DIED_NOT, ({ killer }) => notify(`You were killed by a ${killer}, and wake at the spawn point.`, "bad"));

  const gold = h("strong", { id: "gold" });
  player.gold.watch((count) => (gold.textContent = count === undefined ? "…" : amount(count)));

  const to = textInput("to", "Give gold to", { placeholder: "Player" });
  const count = countInput("amount", "Gold");
  async function give(): Promise<void> {
    const gift = { to: to.value.trim(), amount: countOf(count) };
    player.gold.set((await client.call(pb.CLGS_SEND_GOLD_REQ, gift)).gold);
    notify(`You gave ${gift.to} ${amount(gift.amount)} gold.`);
  }

  return panel(
    "hero",
    "Hero",
    row(h("span", { className: "grow" }, hp, " HP"), potionButton(player)),
    bar,
    row(icon("gold"), h("span", {}, gold, " gold")),
    form(give, row(to, count, submit("Give"))),
  );
}

/** The button is disabled while the player has no potion, or is in a room. */
export function potionButton({ client, items, room }: Player): HTMLElement {
  async function drink(): Promise<void> {
    notify(`You drank a potion, and have ${(await client.call(pb.CLGS_DRINK_REQ)).health} HP.`);
  }
  const potion = button("Drink a potion", drink);
  const offer = () => (potion.disabled = !items.get()?.get("potion") || !!room.get());
  items.watch(offer);
  room.watch(offer);
  return potion;
}
