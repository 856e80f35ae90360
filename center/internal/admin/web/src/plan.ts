// The network plan: centers on the left, servers on the right, and the links between.

import { confirm } from "./actions.js";
import { call, type Member, type Sample } from "./api.js";
import { badge, button, byId, el, svg } from "./dom.js";
import { colourOf, count, figure } from "./format.js";

// A card and its gap, as in page.css.
const rowHeight = 84;

let plan: Member[] = [];

// Cards are kept from one drawing to the next, so that a button keeps its focus.
const cards = new Map<string, ServerCard>();

export function drawPlan(members: Member[], self: string, latest: Sample | undefined): void {
  plan = members.toSorted((a, b) => a.id.localeCompare(b.id, "en", { numeric: true }));
  const centers = plan.filter((m) => m.role === "center");
  const servers = plan.filter((m) => m.role === "server");
  byId("centers").replaceChildren(...centers.map((m) => centerCard(m, m.id === self)));
  drawLinks(centers, servers);

  if (servers.map((m) => m.id).join() !== [...cards.keys()].join()) {
    cards.clear();
    for (const m of servers) cards.set(m.id, new ServerCard(m.id));
    byId("servers").replaceChildren(...[...cards.values()].map((card) => card.element));
  }
  for (const m of servers) cards.get(m.id)?.update(m, latest?.servers[m.id]?.shutdown_in);
}

function centerCard(m: Member, isSelf: boolean): HTMLElement {
  const state = badge(m.state, m.state === "leader" ? "★ leader" : m.state);
  return el("div", `card ${m.state}`, el("b", "", m.id), el("div", "line", state, el("span", "quiet", isSelf ? "this page" : "")));
}

function drawLinks(centers: Member[], servers: Member[]): void {
  const rows = Math.max(centers.length, servers.length);
  const middleOf = (row: number, among: number) => (row + 0.5 + (rows - among) / 2) * rowHeight;
  const leader = centers.findIndex((m) => m.state === "leader");
  const picture = svg("svg", { width: 130, height: rows * rowHeight, role: "img", "aria-label": "Round trips to the leader" });
  for (const [row, m] of leader < 0 ? [] : servers.entries()) {
    const [from, to] = [middleOf(leader, centers.length), middleOf(row, servers.length)];
    const dead = m.state === "dead";
    picture.append(
      svg("path", { d: `M0 ${from} C40 ${from} 30 ${to} 70 ${to} H130`, class: m.state, stroke: dead ? "currentColor" : colourOf(m.id) }),
      svg("text", { x: 124, y: to - 7, "text-anchor": "end" }, dead ? "no link" : `${figure(m.delay_ms)} ms`),
    );
  }
  byId("links").replaceChildren(picture);
}

class ServerCard {
  readonly element = el("div");
  private readonly state = el("span", "state");
  private readonly load = el("span", "quiet");
  private readonly fill = el("div");
  private readonly order = button("", () => {});

  constructor(private readonly id: string) {
    this.element.dataset.server = id;
    this.element.style.setProperty("--own", colourOf(id));
    const top = el("div", "line", el("b", "", id), this.state, this.order);
    this.element.append(top, el("div", "line", el("div", "meter", this.fill), this.load));
  }

  update(m: Member, shutdownIn: number | undefined): void {
    this.element.className = `card server ${m.state}`;
    this.state.replaceChildren(shutdownIn === undefined || m.state === "dead" ? badge(m.state) : badge("draining", `stops in ${shutdownIn} s`));
    this.load.textContent = `${count(m.players)} / ${count(m.capacity)}`;
    this.fill.style.width = `${Math.min(100, (100 * m.players) / Math.max(1, m.capacity))}%`;
    this.order.hidden = m.state === "dead";
    this.order.textContent = m.state === "active" ? "Drain" : "Activate";
    this.order.onclick = () => (m.state === "active" ? drain(m) : activate(this.id));
  }
}

function drain(server: Member): void {
  const others = plan.filter((m) => m.state === "active" && m.id !== server.id);
  const room = others.reduce((sum, m) => sum + Math.max(0, m.capacity - m.players), 0);
  confirm({
    title: `Drain ${server.id}?`,
    explanation:
      others.length === 0
        ? "It is the only active server. Until another is active, nobody can log in, and its players stay where they are."
        : `It takes no more logins, and sends its ${count(server.players)} players to the other active servers, which have room for ${count(room)}.`,
    verb: "Drain",
    run: () => call("cluster.drain", server.id),
    done: `${server.id} has been told to drain.`,
  });
}

function activate(id: string): void {
  confirm({
    title: `Activate ${id}?`,
    explanation: "It takes players again.",
    verb: "Activate",
    harmless: true,
    run: () => call("cluster.activate", id),
    done: `${id} has been told to take players.`,
  });
}
