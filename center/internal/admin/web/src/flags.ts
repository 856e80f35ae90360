// The feature flags.

import { confirm } from "./actions.js";
import { call, type Flags } from "./api.js";
import { button, byId, el, onSubmit, table } from "./dom.js";

type Value = Flags[string];

const nameInput = byId<HTMLInputElement>("flag-name");
const valueInput = byId<HTMLInputElement>("flag-value");
let drawn = "";

export function startFlags(): void {
  onSubmit("set-flag", () => set(nameInput.value.trim(), parse(valueInput.value)));
}

/** Reads true, 1.5 and "quoted" as JSON, and anything else as text. */
function parse(text: string): Value {
  try {
    const value: unknown = JSON.parse(text);
    if (typeof value === "boolean" || typeof value === "string") return value;
    // JSON would send an infinite number as null, which removes the flag.
    return typeof value === "number" && Number.isFinite(value) ? value : text;
  } catch {
    return text;
  }
}

export function drawFlags(flags: Flags | null): void {
  // Drawing only what has changed leaves focus and selection alone.
  if (drawn === (drawn = JSON.stringify(flags))) return;
  const rows = Object.entries(flags ?? {}).map(([name, value]) => [
    name,
    el("code", "", JSON.stringify(value)),
    el("div", "buttons", button("Edit", () => edit(name, value)), button("Remove", () => remove(name))),
  ]);
  byId("flag-list").replaceChildren(table(["Name", "Value", ""], rows, flags ? "No flag is set." : "The flags have not been read from the database yet."));
}

function edit(name: string, value: Value): void {
  nameInput.value = name;
  valueInput.value = JSON.stringify(value);
  valueInput.select();
  valueInput.focus();
}

function set(name: string, value: Value): void {
  confirm({
    title: `Set ${name}?`,
    explanation: `On every server it becomes the ${typeof value} ${JSON.stringify(value)}.`,
    verb: "Set",
    harmless: true,
    run: () => call("flags.set", name, value).then(() => byId<HTMLFormElement>("set-flag").reset()),
    done: `${name} has been set.`,
  });
}

function remove(name: string): void {
  confirm({
    title: `Remove ${name}?`,
    explanation: "Every server goes back to the default in the game's code.",
    verb: "Remove",
    run: () => call("flags.set", name, null),
    done: `${name} has been removed.`,
  });
}
