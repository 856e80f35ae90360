// Paints a mesh as stonework over an abyss. The higher a floor is, the lighter and warmer is its stone.

import type { Point } from "@lamina-mmo/client/world";
import { type Area, clamp, noise, onScreen } from "./geometry.js";
import { around, box, outline, type Pen } from "./pen.js";
import { type Floor, headroom, type Relief, type Rim, wallOf } from "./relief.js";
import type { Theme } from "./themes.js";
import type { Painter } from "./tiles.js";

/** Returns the colour of stone at a height, made lighter or darker by some percent. */
export function stoneAt({ low, high }: Relief, z: number, lighter = 0): string {
  const share = clamp((z - low) / (high - low || 1), 0, 1);
  const mix = (bottom: number, top: number) => Math.round((bottom + (top - bottom) * share) * (1 + lighter / 100));
  return `rgb(${mix(62, 146)} ${mix(72, 128)} ${mix(96, 106)})`;
}

export class Masonry implements Painter {
  constructor(
    private readonly relief: Relief,
    private readonly theme: Theme,
  ) {}

  paint(pen: Pen, area: Area): void {
    box(pen, this.theme.beyond, area.x, area.y, area.width, area.height);
    for (const floor of this.relief.floors) {
      const rims = floor.rims.filter(({ from }) => from.x > area.x - 2 && from.x < area.x + area.width + 2);
      for (const rim of rims) if (rim.drop > 0) this.#paintWall(pen, rim);
      pen.save();
      pen.clip(outline(floor.triangles.map((triangle) => triangle.map(onScreen))));
      this.#paintFlagstones(pen, floor, area);
      this.#paintShadows(pen, floor);
      pen.restore();
      for (const rim of rims) this.#paintKerb(pen, rim);
      for (const { from } of rims) if (from.z > this.relief.low && Math.round(from.x + from.y) % 2 === 0) this.#paintPost(pen, from);
    }
    this.theme.furnish?.(pen);
  }

  /** A wall is laid in courses, and fades into the abyss unless it is the side of a bridge. */
  #paintWall(pen: Pen, rim: Rim): void {
    const { from, to, drop, spans } = rim;
    const [left, top] = [Math.min(from.x, to.x), Math.min(onScreen(from).y, onScreen(to).y)];
    const depth = drop + Math.abs(onScreen(from).y - onScreen(to).y);
    pen.save();
    pen.clip(outline([wallOf(rim)]));
    box(pen, stoneAt(this.relief, from.z, -62), left, top, 1, depth);
    for (let course = 0; course * 0.55 < depth; course++) {
      for (let x = Math.floor(left) - (course % 2) / 2; x < left + 1; x++) {
        box(pen, stoneAt(this.relief, from.z, -46 + noise(x * 2, course) * 10), x + 0.03, top + course * 0.55 + 0.03, 0.94, 0.49, 0.06);
      }
    }
    if (!spans) {
      const fade = pen.createLinearGradient(0, top + depth * 0.2, 0, top + depth);
      fade.addColorStop(0, `${this.theme.beyond}00`);
      fade.addColorStop(1, this.theme.beyond);
      pen.fillStyle = fade;
      pen.fillRect(left - 0.1, top, 1.2, depth + 0.1);
    }
    pen.restore();
  }

  /** A slope is laid in narrow treads, so that it looks like a stair. */
  #paintFlagstones(pen: Pen, floor: Floor, area: Area): void {
    const sloped = floor.high - floor.low > 0.1;
    const [width, depth, joint] = sloped ? [4, 0.5, 0.14] : [2, 1, 0.06];
    const raised = (z: number) => -onScreen({ x: 0, y: 0, z }).y;
    box(pen, stoneAt(this.relief, floor.low, -24), area.x, area.y, area.width, area.height);
    for (let row = Math.floor((area.y + raised(floor.low)) / depth) - 1; row * depth < area.y + area.height + raised(floor.high) + 1; row++) {
      for (let x = area.x - width + (sloped ? 1 : row & 1); x < area.x + area.width + 1; x += width) {
        const [y, luck] = [row * depth, noise(x, row)];
        const corner = (right: number, down: number) => onScreen({ x: x + right, y: y + down, z: floor.heightAt(x + right, y + down) });
        pen.fillStyle = stoneAt(this.relief, floor.heightAt(x + width / 2, y), sloped ? 4 : luck * 12 - 6);
        pen.fill(outline([[corner(0.03, 0), corner(width - 0.03, 0), corner(width - 0.03, depth - joint), corner(0.03, depth - joint)]]));
        const middle = corner(width / 2, depth / 2);
        if (!sloped) around(pen, middle.x, middle.y, () => this.theme.litter(pen, noise(x, row, 1)));
      }
    }
  }

  /** The light comes from straight above, so a shadow marks the ground that a higher floor spans. */
  #paintShadows(pen: Pen, floor: Floor): void {
    const above = this.relief.floors.filter(({ low }) => low >= floor.high + headroom).flatMap(({ triangles }) => triangles);
    pen.fillStyle = "#05060f99";
    pen.fill(outline(above.map((triangle) => triangle.map(({ x, y }) => onScreen({ x, y, z: floor.heightAt(x, y) })))));
  }

  #paintKerb(pen: Pen, { from, to }: Rim): void {
    Object.assign(pen, { strokeStyle: stoneAt(this.relief, from.z, 28), lineWidth: 0.16, lineCap: "square" });
    pen.beginPath();
    for (const { x, y } of [from, to].map(onScreen)) pen.lineTo(x, y);
    pen.stroke();
  }

  #paintPost(pen: Pen, at: Required<Point>): void {
    const { x, y } = onScreen(at);
    box(pen, stoneAt(this.relief, at.z, -30), x - 0.16, y - 0.45, 0.32, 0.55, 0.05);
    box(pen, stoneAt(this.relief, at.z, 36), x - 0.2, y - 0.62, 0.4, 0.26, 0.06);
  }
}

/** Paints a zone whose mesh has yet to load. */
export const abyss = ({ beyond }: Theme): Painter => ({ paint: (pen, { x, y, width, height }) => box(pen, beyond, x, y, width, height) });
