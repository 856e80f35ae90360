import * as pb from "@lamina-mmo/client/pb";
import { button, fill, form, h, hint, panel, playerName, row, submit, textInput } from "../dom.js";
import { icon } from "../icons.js";
import { notify } from "../notices.js";
import type { Player } from "../player.js";

const maxInvitations = 5;

export function partyPanel(player: Player): HTMLElement {
  const { client } = player;
  const name = textInput("name", "Player to invite");
  async function invite(): Promise<void> {
    await client.call(pb.CLGS_PARTY_INVITE_REQ, { name: name.value.trim() });
    notify(`You invited ${name.value}.`);
  }
  client.on(pb.GSCL_PARTY_DECLINE_NOT, ({ name }) => notify(`${name} declined your invitation.`, "bad"));
  return panel("party", "Party", invitations(player), roster(player), form(invite, row(name, submit("Invite"))));
}

function invitations({ client }: Player): HTMLElement {
  const list = h("ul");
  client.on(pb.GSCL_PARTY_INVITE_NOT, ({ partyId, from }) => {
    const accept = () => client.call(pb.CLGS_PARTY_JOIN_REQ, { partyId }).finally(() => card.remove());
    const decline = () => client.call(pb.CLGS_PARTY_DECLINE_REQ, { partyId }).finally(() => card.remove());
    const card = h(
      "li",
      { id: `invitation-${partyId}`, className: "card" },
      h("p", {}, playerName(from), " invites you to a party."),
      row(button("Accept", accept, "primary"), button("Decline", decline)),
    );
    const shown = list.children.namedItem(card.id);
    if (shown) shown.remove();
    else notify(`${from} invites you to a party.`);
    list.append(card);
    if (list.childElementCount > maxInvitations) list.firstElementChild?.remove();
  });
  client.on(pb.GSCL_PARTY_WITHDRAWN_NOT, ({ partyId }) => list.children.namedItem(`invitation-${partyId}`)?.remove());
  return list;
}

function roster(player: Player): HTMLElement {
  const { client } = player;
  const list = h("ul", { id: "roster" });
  let party: pb.GSCL_PARTY_NOT | undefined;

  function member(name: string): HTMLElement {
    const you = name === player.name.get();
    const yours = !you && party?.leader === player.name.get();
    return h(
      "li",
      { className: "row" },
      h("span", { className: "grow" }, playerName(name), name === party?.leader && h("span", { title: "Leader" }, " ", icon("crown"))),
      yours && button("Promote", () => client.call(pb.CLGS_PARTY_PROMOTE_REQ, { name }), "quiet"),
      yours && button("Kick", () => client.call(pb.CLGS_PARTY_KICK_REQ, { name }), "quiet"),
      you && button("Leave", () => client.call(pb.CLGS_PARTY_LEAVE_REQ), "quiet"),
    );
  }
  function show(latest?: pb.GSCL_PARTY_NOT): void {
    party = latest;
    if (party?.partyId) fill(list, ...party.members.map(member));
    else fill(list, h("li", {}, hint("You are in no party.")));
  }

  client.on(pb.GSCL_PARTY_NOT, show);
  player.onEnter(() => show()); // the server pushes the roster afresh, if there is one
  player.name.watch(() => show(party));
  return list;
}
