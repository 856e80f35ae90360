// Builds elements. A string always becomes a text node, and nothing here parses markup, so
// what players write stays text.

import { attempt } from "./notices.js";

export type Child = Node | string | false | undefined;

type Properties<Tag extends keyof HTMLElementTagNameMap> = Partial<Omit<HTMLElementTagNameMap[Tag], "innerHTML" | "outerHTML">>;

export function h<Tag extends keyof HTMLElementTagNameMap>(tag: Tag, properties: Properties<Tag> = {}, ...children: Child[]) {
  const element = Object.assign(document.createElement(tag), properties) as HTMLElementTagNameMap[Tag];
  fill(element, ...children);
  return element;
}

export function fill(element: Element, ...children: Child[]): void {
  element.replaceChildren(...children.filter((child) => child !== false && child !== undefined));
}

export function panel(id: string, title: string, ...children: Child[]): HTMLElement {
  return h("section", { id, className: "panel" }, h("h2", {}, title), ...children);
}

export const row = (...children: Child[]) => h("div", { className: "row" }, ...children);
export const hint = (text: string) => h("p", { className: "hint" }, text);

/** Keeps a right-to-left name from reordering the words around it. */
export const playerName = (name: string) => h("bdi", { className: "name" }, name);

export function textInput(name: string, label: string, more: Properties<"input"> = {}): HTMLInputElement {
  return h("input", { name, placeholder: label, ariaLabel: label, required: true, autocomplete: "off", ...more });
}

export function countInput(name: string, label: string, more: Properties<"input"> = {}): HTMLInputElement {
  return textInput(name, label, { type: "number", min: "1", max: "1000000000", ...more });
}

/** Reads a countInput of a valid form. */
export const countOf = (input: HTMLInputElement) => BigInt(input.valueAsNumber || 0);

/** Marks the input that gets the focus when its screen is shown. */
export function first(input: HTMLInputElement): HTMLInputElement {
  input.dataset["first"] = "";
  return input;
}

/** A button that ignores clicks while its action is under way, so that a double click counts once. */
export function button(label: string, action: () => unknown, className = ""): HTMLButtonElement {
  const element = h("button", { type: "button", className }, label);
  element.onclick = async ({ detail }) => {
    if (element.ariaBusy || detail > 1) return;
    element.ariaBusy = "true";
    await attempt(action);
    element.ariaBusy = null;
  };
  return element;
}

/** A button on which every click counts, as when a player buys several of an item. */
export function repeatButton(label: string, action: () => unknown, className = ""): HTMLButtonElement {
  return h("button", { type: "button", className, onclick: () => void attempt(action) }, label);
}

export const submit = (label: string) => h("button", { className: "primary" }, label);

/** A form that ignores a second submit while the first is under way, and is emptied when it succeeds. */
export function form(action: () => unknown, ...children: Child[]): HTMLFormElement {
  const element = h("form", {}, ...children);
  element.onsubmit = async (event) => {
    event.preventDefault();
    if (element.ariaBusy) return;
    element.ariaBusy = "true";
    if (await attempt(action)) element.reset();
    element.ariaBusy = null;
  };
  return element;
}
