// Builds elements. Strings only ever become text nodes.

export type Child = Node | string;

export function byId<T extends HTMLElement = HTMLElement>(id: string): T {
  const found = document.getElementById(id);
  if (!found) throw new Error(`the page has no #${id}`);
  return found as T;
}

export function el<K extends keyof HTMLElementTagNameMap>(tag: K, className = "", ...children: Child[]): HTMLElementTagNameMap[K] {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

export function svg(tag: string, attributes: Record<string, string | number>, ...children: Child[]): SVGElement {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.append(...children);
  return element;
}

export function button(label: string, onClick: () => unknown, className = ""): HTMLButtonElement {
  const element = el("button", className, label);
  element.type = "button";
  element.onclick = onClick;
  return element;
}

export function onSubmit(id: string, handle: () => unknown): void {
  byId(id).onsubmit = (event) => {
    event.preventDefault();
    handle();
  };
}

export function table(headings: string[], rows: Child[][], ifEmpty: string): HTMLElement {
  if (rows.length === 0) return el("p", "quiet", ifEmpty);
  const head = el("thead", "", el("tr", "", ...headings.map((text) => el("th", "", text))));
  return el("table", "", head, el("tbody", "", ...rows.map((row) => el("tr", "", ...row.map((cell) => el("td", "", cell))))));
}

export const badge = (kind: string, text = kind) => el("span", `badge ${kind}`, text);

export const problem = (error: unknown) => el("p", "error", messageOf(error));

export const messageOf = (error: unknown) => (error instanceof Error ? error.message : String(error));
