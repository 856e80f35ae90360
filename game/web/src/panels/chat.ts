import { Channel, CLGS_CHAT_REQ, GSCL_CHAT_NOT } from "@lamina-mmo/client/pb";
import { type Child, h, panel, playerName, row, submit, textInput } from "../dom.js";
import { attempt } from "../notices.js";
import { CLGS_SAY_REQ, GSCL_SAY_NOT } from "../pb/packets.js";
import type { Player } from "../player.js";

const maxLines = 300;
/** Speech in the world is the game's own packet, and none of the framework's channels. */
const nearby = -1;
const channels = new Map<number, string>([
  [nearby, "Nearby"],
  [Channel.WORLD, "World"],
  [Channel.PARTY, "Party"],
  [Channel.WHISPER, "Whisper"],
  [Channel.NAMED, "Channel"],
]);

export function chatPanel({ client }: Player): HTMLElement {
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

  client.on(GSCL_CHAT_NOT, ({ channel, from, text, to, kept, sentMs }) => {
    const when = kept && ` (${new Date(Number(sentMs)).toLocaleString()})`;
    if (from) addLine(channels.get(channel) ?? "Chat", to !== "" && `#${to} `, sender(from), " ", said(text), when);
    else addLine("Notice", said(text));
  });
  client.on(GSCL_SAY_NOT, ({ from, text }) => addLine("Nearby", sender(from), " ", said(text)));
  client.onResume((complete) => {
    addLine("Notice", `Reconnected to ${client.serverId}.`, !complete && " You may have missed messages.");
  });
  addLine("Notice", "Nearby chat reaches all in sight, and World chat everybody. Click a name to whisper.");
  return panel("chat", "Chat", log, h("form", { onsubmit }, row(channel, to, text, submit("Send"))));
}
