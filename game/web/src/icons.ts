/** Outlines on a grid of 24. */
const outlines: Record<string, string> = {
  gold: "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18ZM12 8l3 4-3 4-3-4Z",
  potion: "M9 3h6M10 3v6l-5 9a2 2 0 0 0 2 3h10a2 2 0 0 0 2-3l-5-9V3M7 15h10",
  shield: "M12 3l8 3v6c0 4-3 7-8 9-5-2-8-5-8-9V6ZM12 3v18",
  sword: "M20 4v4l-9 8-3-3 8-9ZM6 11l7 7M9 15l-5 5",
  crown: "M3 7l5 5 4-7 4 7 5-5-2 12H5Z",
};
const crate = "M4 7l8-4 8 4v10l-8 4-8-4ZM4 7l8 4 8-4M12 11v10";

export function icon(item: string): SVGElement {
  const namespace = "http://www.w3.org/2000/svg";
  const svg = document.createElementNS(namespace, "svg");
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.setAttribute("class", "icon");
  svg.ariaHidden = "true";
  svg.dataset["icon"] = item;
  svg.appendChild(document.createElementNS(namespace, "path")).setAttribute("d", outlines[item] ?? crate);
  return svg;
}
