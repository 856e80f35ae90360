import type * as pb from "@lamina-mmo/client/pb";
import type { Room } from "@lamina-mmo/client/room";
import { button, fill, form, h, hint, panel, playerName, row, submit, textInput } from "../dom.js";
import { notify } from "../notices.js";
import type { Player } from "../player.js";
import { views } from "../rooms/views.js";

const listEveryMs = 3000;
const maxListed = 20;
/** The server holds an invited player's place for this long. */
const invitationMs = 15_000;

const label = ({ kind }: pb.Room): string => views.get(kind)?.label ?? kind;
const title = (room: pb.Room): HTMLElement => playerName(room.title || label(room));

/** The lobby, and the room that the player is in. */
export function roomsPanel(player: Player): HTMLElement {
  const { lobby } = player;
  const kind = h("select", { ariaLabel: "Kind of room", className: "grow" }, ...[...views].map(([value, view]) => h("option", { value }, view.label)));
  const name = textInput("title", "Title of a new room", { required: false });
  const id = textInput("room", "Room's id");
  const party = h("input", { type: "checkbox", name: "party" });
  const hidden = h("input", { type: "checkbox", name: "hidden" });

  const enter = (entry: Promise<Room>): Promise<void> => entry.then(() => player.showRoom());
  const join = (room: string, spectate = false): Promise<void> => enter(lobby.join({ room, spectate, party: party.checked && !spectate }));
  const match = (): Promise<void> => enter(lobby.match({ kind: kind.value, party: party.checked }));
  const create = (): Promise<void> => enter(lobby.create({ kind: kind.value, title: name.value.trim(), hidden: hidden.checked, party: party.checked }));

  const outside = h(
    "div",
    { id: "lobby" },
    listing(player, join),
    row(kind, button("Quick match", match, "primary")),
    form(create, row(name, submit("Create"))),
    form(() => join(id.value.trim()), row(id, submit("Join"))),
    row(h("label", { className: "row grow" }, party, "With my party"), h("label", { className: "row", title: "Only its id leads to a new room" }, hidden, "Hidden")),
  );
  const inside = h("div", { id: "stay" });
  player.room.watch((room) => {
    outside.hidden = !!room;
    inside.hidden = !room;
    const show = (): void => fill(inside, ...(room ? stay(room) : []));
    room?.onRoster(show);
    show();
  });
  return panel("rooms", "Rooms", invitation(player, (room) => enter(lobby.join({ room }))), outside, inside);
}

function stay(room: Room): HTMLElement[] {
  const member = ({ name, spectator, away }: pb.RoomMember): HTMLElement =>
    h("li", {}, playerName(name), h("span", { className: "hint" }, away ? " away" : spectator && " watching"));
  return [
    row(h("span", { className: "grow" }, title(room.info)), button("Leave", () => room.leave(), "quiet")),
    h("p", { className: "hint" }, "Id ", h("code", { id: "room-id" }, room.info.id)),
    h("ul", {}, ...room.members.map(member)),
  ];
}

function listing(player: Player, join: (room: string, spectate?: boolean) => Promise<void>): HTMLElement {
  const list = h("ul", { id: "room-list" });
  const entry = (room: pb.Room): HTMLElement =>
    h(
      "li",
      { className: "row" },
      h("span", { className: "grow", title: label(room) }, title(room), h("span", { className: "hint" }, ` ${room.players}/${room.capacity}`)),
      room.players < room.capacity && button("Join", () => join(room.id)),
      views.get(room.kind)?.watchable && button("Watch", () => join(room.id, true), "quiet"),
    );
  let drawn: string | undefined;
  async function refresh(): Promise<void> {
    if (player.client.state.status !== "playing" || player.room.get() || document.hidden) return;
    const rooms = await player.lobby.list().catch(() => undefined); // the next refresh tries again
    const shown = rooms?.filter(({ kind }) => views.has(kind)).slice(0, maxListed);
    // Replacing a button that has not changed would lose its focus, or a click.
    if (!shown || drawn === JSON.stringify(shown)) return;
    drawn = JSON.stringify(shown);
    fill(list, ...shown.map(entry), shown.length === 0 && h("li", {}, hint("No room is open.")));
  }
  let timer = 0;
  player.onEnter(() => {
    timer ||= setInterval(refresh, listEveryMs);
    return refresh();
  });
  player.room.watch(refresh);
  player.client.onState(({ status }) => status === "ended" && clearInterval(timer));
  return list;
}

/** Shows the latest invitation of the player's party, or the latest seat that the game holds. */
function invitation({ lobby }: Player, join: (room: string) => Promise<void>): HTMLElement {
  const list = h("ul");
  function show(room: pb.Room | undefined, holder: string, heldMs: number): void {
    if (!room) return;
    notify(`${holder} holds a place for you in ${room.title || label(room)}.`);
    const card: HTMLElement = h(
      "li",
      { className: "card" },
      h("p", {}, playerName(holder), " holds a place for you in ", title(room), "."),
      row(button("Accept", () => join(room.id).finally(() => card.remove()), "primary"), button("Ignore", () => card.remove())),
    );
    fill(list, card);
    setTimeout(() => card.remove(), heldMs);
  }
  lobby.onInvite(({ room, from }) => show(room, from, invitationMs));
  lobby.onSeat(({ room, heldMs }) => show(room, "The game", heldMs));
  return list;
}
