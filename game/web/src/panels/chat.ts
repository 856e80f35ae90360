import { Channel, CLGS_CHANNEL_HISTORY_REQ, CLGS_CHAT_REQ, GSCL_CHAT_NOT } from "@lamina-mmo/client/pb";
import { type Child, h, panel, playerName, row, submit, textInput } from "../dom.js";
import { attempt } from "../notices.js";
import { CLGS_SAY_REQ, GSCL_SAY_NOT } from "../pb/packets.js";
import type { Player } from "../player.js";

const maxLines = 300;
const historyLines = 20;
/** Speech in the world is the game's own packet, and none of the framework's channels. */
const nearby = -1;
const channels = new Map<number, string>([
  [nearby, "Nearby"],
  [Channel.ROOM, "Room"],
  [Channel.WORLD, "World"],
  [Channel.PARTY, "Party"],
  [Channel.WHISPER, "Whisper"],
  [Channel.NAMED, "Channel"],
]);

export function chatPanel(player: Player): HTMLElement {
  const { client } = player;
  const log = h("div", { className: "log", role: "log", tabIndex: 0 });
  function addLine(label: string, ...content: Child[]): void {
    const following = log.scrollHeight - log.scrollTop - log.clientHeight < 40;
    log.append(h("p", { className: label.toLowerCase() }, h("span", { className: "tag" }, label), h("span", {}, ...content)));
    if (log.childElementCount > maxLines) log.firstElementChild?.remove();
    if (following) log.scrollTop = log.scrollHeight;
  }
  new ResizeObserver(() => (log.scrollTop = log.scrollHeight)).observe(log);
  const said = (words: string) => h("bdi", { className: "said" }, words);

  const channel = h("select", { name: "channel", ariaLabel: "Channel" });
  channel.append(...Array.from(channels, ([value, label]) => h("option", { value: String(value) }, label)));
  const to = textInput("to", "To", { hidden: true, required: false });
  const text = textInput("text", "Say something");
  channel.onchange = () => {
    to.required = [Channel.WHISPER, Channel.NAMED].includes(Number(channel.value));
    to.hidden = !to.required;
  };

  // A player in a room has no avatar in the world, so the room's chat takes the place of nearby chat.
  player.room.watch((room) => {
    const [offered, withdrawn] = room ? [Channel.ROOM, nearby] : [nearby, Channel.ROOM];
    if (channel.value === String(withdrawn)) channel.value = String(offered);
    for (const option of channel.options) option.hidden = option.disabled = option.value === String(withdrawn);
  });

  /** A name that starts a whisper when it is clicked. */
  function sender(name: string): HTMLElement {
    const onclick = () => {
      channel.value = String(Channel.WHISPER);
      channel.dispatchEvent(new Event("change"));
      to.value = name;
      text.focus();
    };
    return h("button", { type: "button", className: "link", title: "Whisper", onclick }, playerName(name));
  }

  async function onsubmit(event: Event): Promise<void> {
    event.preventDefault();
    const message = { channel: Number(channel.value), to: to.hidden ? "" : to.value.trim(), text: text.value };
    text.value = ""; // at once, so that the next line can be typed
    const send = () => (message.channel === nearby ? client.call(CLGS_SAY_REQ, { text: message.text }) : client.call(CLGS_CHAT_REQ, message));
    if (!(await attempt(send))) text.value ||= message.text;
    else if (message.channel === Channel.WHISPER) addLine("Whisper", "to ", sender(message.to), " ", said(message.text));
  }

  /** The ids of the latest lines of named channels, as a line may come both live and in a history. */
  const shown = new Set<bigint>();
  function addMessage({ channel, from, text, to, id, kept, sentMs }: GSCL_CHAT_NOT, old = false): void {
    if (channel === Channel.NAMED) {
      if (shown.has(id)) return;
      shown.add(id);
      if (shown.size > maxLines) shown.delete(shown.values().next().value!);
    }
    const when = (kept || old) && ` (${new Date(Number(sentMs)).toLocaleString()})`;
    if (from) addLine(channels.get(channel) ?? "Chat", to !== "" && `#${to} `, sender(from), " ", said(text), when);
    else addLine("Notice", said(text));
  }

  async function showHistory(name: string): Promise<void> {
    const { messages } = await client.call(CLGS_CHANNEL_HISTORY_REQ, { name, limit: historyLines });
    for (const message of messages.toReversed()) addMessage(message, true);
  }
  let joined: readonly string[] = [];
  player.channels.watch((names) => {
    for (const name of names) if (!joined.includes(name)) void attempt(() => showHistory(name));
    joined = names;
  });

  client.on(GSCL_CHAT_NOT, (message) => addMessage(message));
  client.on(GSCL_SAY_NOT, ({ from, text }) => addLine("Nearby", sender(from), " ", said(text)));
  client.onResume((complete) => {
    addLine("Notice", `Reconnected to ${client.serverId}.`, !complete && " You may have missed messages.");
  });
  addLine("Notice", "Nearby chat reaches all in sight, and World chat everybody. Click a name to whisper.");
  return panel("chat", "Chat", log, h("form", { onsubmit }, row(channel, to, text, submit("Send"))));
}
