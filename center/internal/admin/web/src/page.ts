// Signs the operator in, and keeps the page up to date.

import { actions } from "./actions.js";
import { overview, Unauthorized, type Overview, type Sample } from "./api.js";
import { loadAudit } from "./audit.js";
import { drawCharts } from "./charts.js";
import { byId, messageOf, onSubmit } from "./dom.js";
import { drawFlags, startFlags } from "./flags.js";
import { clock, count } from "./format.js";
import { drawPlan } from "./plan.js";
import { startPlayers } from "./players.js";

const pollPauseMs = 1000;

let samples: Sample[] = [];
let heardAt = 0;
let polling = false;

function signIn(token: string): void {
  sessionStorage.setItem("token", token);
  void poll();
}

function askForToken(why: string): void {
  sessionStorage.removeItem("token");
  byId("app").hidden = true;
  byId("sign-in").hidden = false;
  byId("sign-in-error").textContent = why;
  byId("token").focus();
}

/** Takes the token out of the address bar, where it could be seen or copied along. */
function takeTokenFromLink(): void {
  const token = /^#token=(.+)/.exec(location.hash)?.[1];
  if (!token) return;
  history.replaceState(null, "", location.pathname);
  // As a query, but a plus sign stays one.
  signIn(new URLSearchParams(`token=${token.replaceAll("+", "%2B")}`).get("token") ?? "");
}

async function poll(): Promise<void> {
  if (polling || !sessionStorage.getItem("token")) return;
  polling = true;
  try {
    draw(await overview(samples.at(-1)?.at ?? 0));
  } catch (error) {
    if (error instanceof Unauthorized || byId("app").hidden) askForToken(messageOf(error));
    else warn(`What you see is from ${clock(heardAt)}: ${messageOf(error)}.`);
  } finally {
    polling = false;
  }
}

function warn(text: string): void {
  byId("trouble").textContent = text;
  byId("trouble").hidden = !text;
}

function draw(o: Overview): void {
  if (byId("app").hidden) {
    byId("app").hidden = false;
    byId("sign-in").hidden = true;
    void loadAudit();
  }
  heardAt = Date.now();
  samples.push(...o.samples);
  samples = samples.filter(({ at }) => at > samples.at(-1)!.at - o.span_ms);

  const servers = o.plan.filter((m) => m.role === "server");
  const players = servers.reduce((sum, m) => sum + m.players, 0);
  const active = servers.filter((m) => m.state === "active").length;
  byId("summary").textContent = `${count(players)} players · ${active} of ${servers.length} servers active`;
  warn(o.plan.some((m) => m.state === "leader") ? "" : "No center leads, so parties cannot change. Is the database in reach?");
  drawPlan(o.plan, o.center, samples.at(-1));
  if (o.samples.length > 0) drawCharts(samples);
  drawFlags(o.flags);
}

onSubmit("sign-in", () => {
  signIn(byId<HTMLInputElement>("token").value.trim());
  byId<HTMLFormElement>("sign-in").reset();
});
byId("sign-out").onclick = () => {
  sessionStorage.removeItem("token");
  location.reload();
};
const who = byId<HTMLInputElement>("who");
who.value = localStorage.getItem("who") ?? "";
who.oninput = () => localStorage.setItem("who", who.value.trim());
byId("refresh-audit").onclick = loadAudit;
actions.addEventListener("acted", () => void Promise.all([poll(), loadAudit()]));
startPlayers();
startFlags();

addEventListener("hashchange", takeTokenFromLink);
takeTokenFromLink();
if (!sessionStorage.getItem("token")) askForToken("");
void poll();
setInterval(poll, pollPauseMs);
