import * as pb from "@lamina-mmo/client/pb";
import { button, fill, form, h, panel, playerName, row, submit, textInput } from "../dom.js";
import { notify } from "../notices.js";
import type { Player } from "../player.js";

export function socialPanel(player: Player): HTMLElement {
  const { client } = player;
  const channels = nameList(player, {
    id: "channels",
    label: "Channel to enter",
    verbs: ["Enter", "Exit"],
    async list() {
      const ack = await client.call(pb.CLGS_CHANNEL_LIST_REQ);
      player.channels.set(ack.names);
      return ack;
    },
    add: (name) => client.call(pb.CLGS_CHANNEL_JOIN_REQ, { name }),
    remove: (name) => client.call(pb.CLGS_CHANNEL_LEAVE_REQ, { name }),
  });
  const blocks = nameList(player, {
    id: "blocks",
    label: "Player to block",
    verbs: ["Block", "Unblock"],
    list: () => client.call(pb.CLGS_BLOCK_LIST_REQ),
    add: (name) => client.call(pb.CLGS_BLOCK_REQ, { name }),
    remove: (name) => client.call(pb.CLGS_UNBLOCK_REQ, { name }),
  });
  return panel("social", "Friends", ...friendList(player), h("h2", {}, "Channels"), ...channels, h("h2", {}, "Blocked"), ...blocks);
}

function friendList(player: Player): HTMLElement[] {
  const { client } = player;
  const list = h("ul", { id: "friends" });
  const friends = new Map<bigint, pb.Friend>();

  function entry({ name, friendship, online }: pb.Friend): HTMLElement {
    const asking = friendship === pb.Friendship.RECEIVED;
    const status = asking ? "asks you" : friendship === pb.Friendship.SENT ? "asked" : online ? "online" : "offline";
    const removal = asking ? "Decline" : friendship === pb.Friendship.SENT ? "Withdraw" : "Remove";
    return h(
      "li",
      { className: "row" },
      h("span", { className: "grow" }, playerName(name), " ", h("span", { className: "hint" }, status)),
      asking && button("Accept", () => client.call(pb.CLGS_FRIEND_ACCEPT_REQ, { name }), "primary"),
      button(removal, () => client.call(pb.CLGS_FRIEND_REMOVE_REQ, { name }), "quiet"),
    );
  }
  function show(changed: pb.Friend[], whole: boolean): void {
    const asking = changed.filter(({ playerId, friendship }) => friendship === pb.Friendship.RECEIVED && friends.get(playerId)?.friendship !== friendship);
    if (asking.length > 0) notify(asking.length === 1 ? `${asking[0]!.name} asks to be your friend.` : `${asking.length} players ask to be your friend.`);
    if (whole) friends.clear();
    for (const friend of changed) {
      if (friend.friendship === pb.Friendship.NONE) friends.delete(friend.playerId);
      else friends.set(friend.playerId, friend);
    }
    fill(list, ...Array.from(friends.values(), entry));
  }
  client.on(pb.GSCL_FRIENDS_NOT, (news) => show(news.friends, news.whole));
  player.onEnter(() => show([], true)); // the server pushes the list afresh, unless it is empty

  const name = textInput("friend", "Friend to add");
  return [list, form(() => client.call(pb.CLGS_FRIEND_ADD_REQ, { name: name.value.trim() }), row(name, submit("Add")))];
}

interface Names {
  id: string;
  label: string;
  verbs: [add: string, remove: string];
  list(): Promise<{ names: string[] }>;
  add(name: string): Promise<unknown>;
  remove(name: string): Promise<unknown>;
}

/** A stored list of names, and a form that adds one. */
function nameList(player: Player, { id, label, verbs, list, add, remove }: Names): HTMLElement[] {
  const shown = h("ul", { id });
  function entry(name: string): HTMLElement {
    const removal = button(verbs[1], () => remove(name).then(refresh), "quiet");
    return h("li", { className: "row" }, h("span", { className: "grow" }, playerName(name)), removal);
  }
  async function refresh(): Promise<void> {
    fill(shown, ...(await list()).names.map(entry));
  }
  player.load(refresh);

  const name = textInput(id, label);
  return [shown, form(() => add(name.value.trim()).then(refresh), row(name, submit(verbs[0])))];
}
