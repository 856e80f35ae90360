// Player search, with kick, ban and unban.

import { actions, confirm, show } from "./actions.js";
import { call, list } from "./api.js";
import { badge, button, byId, el, onSubmit, problem, table, type Child } from "./dom.js";
import { moment } from "./format.js";

interface Player {
  id: string;
  name: string;
  /** A list of bans has none. */
  state?: "online" | "lingering" | "offline" | "unknown";
  server?: string;
  banned_until?: string;
  ban_reason?: string;
}

interface Query {
  fetch: () => Promise<Player[]>;
  limit: number;
  ifEmpty: string;
}

let shown: Query | undefined;
let changed = false;

export function startPlayers(): void {
  byId("found").replaceChildren(el("p", "quiet", "Players who are offline are found too."));
  onSubmit("search", () => {
    const text = byId<HTMLInputElement>("search-text").value;
    void load({ fetch: () => list("players.find", text), limit: 50, ifEmpty: "No player matches." });
  });
  byId("show-bans").onclick = () => load({ fetch: () => list("players.bans"), limit: 1000, ifEmpty: "Nobody is banned." });
  actions.addEventListener("acted", () => {
    if (changed && shown) void load(shown);
    changed = false;
  });
}

async function load(query: Query): Promise<void> {
  shown = query;
  const content = await query.fetch().then(
    (players) => [
      table(["Name", "Id", "State", ""], players.map(row), query.ifEmpty),
      players.length < query.limit ? "" : el("p", "quiet", `Only the first ${query.limit} are shown.`),
    ],
    (error) => [problem(error)],
  );
  if (shown === query) byId("found").replaceChildren(...content);
}

function row(p: Player): Child[] {
  const state = el("div", "");
  if (p.banned_until) {
    const end = p.banned_until === "for good" ? p.banned_until : `until ${moment(p.banned_until)}`;
    state.append(badge("banned"), el("span", "quiet", ` ${end}: ${p.ban_reason ?? ""}`));
  } else if (p.state) {
    state.append(badge(p.state), el("span", "quiet", ` ${p.server ?? ""}`));
  }
  const buttons = el("div", "buttons");
  if (p.server) buttons.append(button("Kick", () => kick(p.name)));
  buttons.append(p.banned_until ? button("Unban", () => unban(p.name)) : button("Ban", () => ban(p.name)));
  return [button(p.name, () => inspect(p.name), "link"), el("span", "quiet", p.id), state, buttons];
}

async function inspect(name: string): Promise<void> {
  show(name, await call("players.inspect", name).then((seen) => el("pre", "", JSON.stringify(seen, null, 2)), problem));
}

function change(name: string, ...args: unknown[]): Promise<unknown> {
  changed = true;
  return call(name, ...args);
}

function reasonField(): [HTMLLabelElement, HTMLInputElement] {
  const input = el("input");
  input.maxLength = 500;
  return [el("label", "", "Reason, which the player sees", input), input];
}

function kick(name: string): void {
  const [field, reason] = reasonField();
  confirm({
    title: `Kick ${name}?`,
    explanation: "The player is disconnected, and can log in again.",
    fields: [field],
    verb: "Kick",
    run: () => change("players.kick", name, reason.value),
    done: `${name} has been kicked.`,
  });
}

const banLengths = { "1 hour": "1h", "1 day": "24h", "1 week": "168h", "30 days": "720h", "For good": "" };

function ban(name: string): void {
  const [field, reason] = reasonField();
  const length = el("select", "", ...Object.entries(banLengths).map(([label, value]) => new Option(label, value)));
  confirm({
    title: `Ban ${name}?`,
    explanation: "The player is disconnected, and cannot log in until the ban ends.",
    fields: [field, el("label", "", "Length", length)],
    verb: "Ban",
    run: () => change("players.ban", name, length.value || null, reason.value),
    done: `${name} has been banned.`,
  });
}

function unban(name: string): void {
  confirm({
    title: `Unban ${name}?`,
    explanation: "The player can log in again.",
    verb: "Unban",
    harmless: true,
    run: () => change("players.unban", name),
    done: `${name} is no longer banned.`,
  });
}
