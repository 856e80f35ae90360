// Words and bars over the picture, drawn in CSS pixels from the origin upwards.

import { box, type Pen, polygon } from "./pen.js";

const family = 'system-ui, "Segoe UI", "Liberation Sans", sans-serif';
const [bubbleWidth, bubbleLines, lineHeight] = [160, 3, 15];

export function caption(pen: Pen, text: string, colour: string, y: number, size = 11): void {
  Object.assign(pen, { font: `600 ${size}px ${family}`, textAlign: "center", lineJoin: "round", lineWidth: 3, strokeStyle: "#10141ecc" });
  pen.strokeText(text, 0, y);
  pen.fillStyle = colour;
  pen.fillText(text, 0, y);
}

export function healthBar(pen: Pen, share: number, colour: string): void {
  box(pen, "#10141ecc", -16, -7, 32, 6, 3);
  box(pen, colour, -15, -6, 30 * Math.min(Math.max(share, 0), 1), 4, 2);
}

/** Draws a speech bubble whose tip is at y. */
export function bubble(pen: Pen, text: string, y: number, colour = "#fffffff2"): void {
  Object.assign(pen, { font: `12px ${family}`, textAlign: "center" });
  const lines = wrap(pen, text);
  const width = Math.max(...lines.map((line) => pen.measureText(line).width)) + 16;
  const top = y - 13 - lines.length * lineHeight;
  box(pen, colour, -width / 2, top, width, y - 5 - top, 8);
  polygon(pen, colour, -5, y - 5.5, 5, y - 5.5, 0, y);
  pen.fillStyle = "#1d2130";
  lines.forEach((line, i) => pen.fillText(line, 0, top + (i + 1) * lineHeight));
}

/** Breaks text at spaces where it can, and cuts off what does not fit. */
function wrap(pen: Pen, text: string): string[] {
  const lines: string[] = [];
  let line = "";
  for (const letter of text) {
    if (pen.measureText(line + letter).width > bubbleWidth) {
      if (lines.length === bubbleLines - 1) return [...lines, `${line}…`];
      const end = line.lastIndexOf(" ") + 1 || line.length;
      lines.push(line.slice(0, end).trim());
      line = line.slice(end);
    }
    line += letter;
  }
  return [...lines, line];
}

/** The only emotes that are drawn: a client can set any text, past mutes and the chat filter. */
export const emotes = { Love: "♥", Sing: "♪", Wonder: "?", Alert: "!" };
