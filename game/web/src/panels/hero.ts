import { button, countInput, countOf, form, h, panel, row, submit, textInput } from "../dom.js";
import { icon } from "../icons.js";
import { notify } from "../notices.js";
import * as pb from "../pb/packets.js";
import type { Player } from "../player.js";
import { amount } from "../words.js";

const maxHP = 1000;

/** Hit points, gold and gifts. */
export function heroPanel(player: Player): HTMLElement {
  const { client } = player;
  const hp = h("strong", { id: "hp" });
  const bar = h("progress", { max: maxHP, value: 0, ariaLabel: "Hit points" });
  const showHP = (ack: { hp: number }) => {
    hp.textContent = amount(ack.hp);
    bar.value = ack.hp;
  };
  const changeHP = (delta: number) => async () => showHP(await client.call(pb.CLGS_UPDATE_HP_REQ, { delta }));
  player.onEnter(async () => showHP(await client.call(pb.CLGS_PROFILE_REQ)));

  const gold = h("strong", { id: "gold" });
  player.gold.watch((count) => (gold.textContent = amount(count)));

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
    row(h("span", { className: "grow" }, hp, " HP"), button("Hurt", changeHP(-25)), button("Heal", changeHP(50))),
    bar,
    row(icon("gold"), h("span", {}, gold, " gold")),
    form(give, row(to, count, submit("Give"))),
  );
}
