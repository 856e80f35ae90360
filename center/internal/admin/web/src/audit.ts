// The latest records of the audit log.

import { list } from "./api.js";
import { badge, byId, el, problem, table, type Child } from "./dom.js";
import { moment } from "./format.js";

interface Entry {
  at: string;
  who: string;
  member: string;
  source: string;
  command: string;
  outcome: string;
}

const limit = 200;

export async function loadAudit(): Promise<void> {
  const draw = (entries: Entry[]) =>
    table(["When", "Who", "Where", "Command", "Outcome"], entries.filter((e) => !isOwnReading(e)).map(row), "No command has been recorded.");
  byId("audit-list").replaceChildren(await list<Entry>("audit.list", limit).then(draw, problem));
}

// Reading the log is recorded too, and would fill it.
const isOwnReading = (e: Entry) => e.source.startsWith("admin page") && e.command === `audit.list(${limit})`;

function row(e: Entry): Child[] {
  const outcome = e.outcome === "ok" ? badge("ok") : el("span", "error", e.outcome);
  return [moment(e.at), e.who, el("span", "quiet", `${e.member}, ${e.source}`), el("code", "", e.command), outcome];
}
