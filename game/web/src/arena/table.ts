import { type Vec, toFloat } from "@lamina-mmo/client/fixed";
import { type Pen, around, box, oval, ring } from "../world/pen.js";
import { type Arena, ballRadius, dashPause, playerRadius, pocketRadius } from "./arena.js";
import { halfHeight, halfWidth } from "./body.js";
import type { Player } from "./state.js";

const [right, bottom] = [toFloat(halfWidth), toFloat(halfHeight)];
const rail = 0.7;
/** CSS pixels around the table, which leave room for the captions. */
const margin = { x: 12, y: 46 };
const seatColours = ["#f2c261", "#f27983", "#86a9ff", "#c3a1f7", "#7fe0d2", "#f59e5b", "#b5e06a", "#f5a3d0"];

export const colourOf = (seat: number): string => (seat > 0 ? seatColours[(seat - 1) % seatColours.length]! : "#f3f0e6");

/** Draws an arena on a canvas. */
export class Table {
  readonly #pen: Pen;
  /** Where each body was drawn last. Easing from there hides both the steps of frames and small rollbacks. */
  readonly #drawn = new Map<bigint | number, { x: number; y: number }>();
  #ease = 1;
  #drawnMs = 0;

  constructor(
    private readonly canvas: HTMLCanvasElement,
    private readonly nameOf: (player: bigint) => string,
  ) {
    this.#pen = canvas.getContext("2d", { alpha: false })!;
  }

  draw(nowMs: number, arena: Arena | undefined, own: bigint): void {
    this.#ease = 1 - Math.exp((this.#drawnMs - nowMs) / 25);
    this.#drawnMs = nowMs;
    this.#drawCloth();
    if (!arena) return;
    for (const [i, ball] of arena.balls.entries()) this.#at(i, ball.at, () => this.#drawDisc(ball.seat, toFloat(ballRadius)));
    for (const player of arena.players) this.#at(player.id, player.at, () => this.#drawPlayer(player, player.id === own));
    if (this.#drawn.size > 2 * (arena.balls.length + arena.players.length)) this.#drawn.clear();
  }

  #drawCloth(): void {
    const { canvas } = this;
    const pen = this.#pen;
    const [width, height] = [Math.round(canvas.clientWidth * devicePixelRatio), Math.round(canvas.clientHeight * devicePixelRatio)];
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    pen.resetTransform();
    box(pen, "#171d2b", 0, 0, width, height);
    const zoom = Math.min((width / 2 - margin.x * devicePixelRatio) / (right + rail), (height / 2 - margin.y * devicePixelRatio) / (bottom + rail));
    pen.setTransform(zoom, 0, 0, zoom, width / 2, height / 2);

    box(pen, "#5b4030", -right - rail, -bottom - rail, 2 * (right + rail), 2 * (bottom + rail), rail);
    box(pen, "#24705a", -right, -bottom, 2 * right, 2 * bottom, 0.3);
    pen.save();
    pen.clip();
    ring(pen, "#ffffff22", 0, 0, 3, 3, 0.1);
    oval(pen, "#ffffff22", 0, 0, 0.6);
    for (const x of [-right, right]) for (const y of [-bottom, bottom]) oval(pen, "#0e121b", x, y, toFloat(pocketRadius));
    pen.restore();
  }

  #at(key: bigint | number, at: Vec, draw: () => void): void {
    const to = { x: toFloat(at.x), y: toFloat(at.y) };
    const from = this.#drawn.get(key) ?? to;
    // A pocketed ball starts again in the middle, and does not fly there.
    const ease = Math.hypot(to.x - from.x, to.y - from.y) > 6 ? 1 : this.#ease;
    const shown = { x: from.x + (to.x - from.x) * ease, y: from.y + (to.y - from.y) * ease };
    this.#drawn.set(key, shown);
    around(this.#pen, shown.x, shown.y, draw);
  }

  #drawDisc(seat: number, radius: number): void {
    oval(this.#pen, "#00000040", radius / 6, radius / 4, radius);
    oval(this.#pen, colourOf(seat), 0, 0, radius);
    oval(this.#pen, "#ffffff70", -radius / 3, -radius / 3, radius / 4);
  }

  #drawPlayer({ id, seat, rest }: Player, own: boolean): void {
    const pen = this.#pen;
    const radius = toFloat(playerRadius);
    this.#drawDisc(seat, radius);
    if (own) {
      // The ring closes as the next dash comes due.
      Object.assign(pen, { strokeStyle: "#fff", lineWidth: 0.1 });
      pen.beginPath();
      pen.arc(0, 0, radius + 0.2, -Math.PI / 2, -Math.PI / 2 + 2 * Math.PI * (1 - rest / dashPause));
      pen.stroke();
    }
    pen.scale(0.05, 0.05); // browsers draw tiny fonts badly
    Object.assign(pen, { font: "600 13px system-ui, sans-serif", textAlign: "center", fillStyle: "#fff", strokeStyle: "#10141e", lineWidth: 3, lineJoin: "round" });
    pen.strokeText(this.nameOf(id), 0, -26);
    pen.fillText(this.nameOf(id), 0, -26);
  }
}
