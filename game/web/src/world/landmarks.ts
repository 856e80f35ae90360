// The gates, and the small map that leads to them.

import type { Point, World } from "@lamina-mmo/client/world";
import { type Area, centre } from "./geometry.js";
import { stoneAt } from "./masonry.js";
import { box, outline, oval, type Pen, ring } from "./pen.js";
import type { Relief } from "./relief.js";
import { themeOf } from "./themes.js";

export const mapSize = 84;
const dots: Record<string, string> = { avatar: "#86a9ff", monster: "#f27983", loot: "#f2c261", pearl: "#e9c8f5" };

/** In units. */
export function drawGate(pen: Pen, area: Area, to: string, nowMs: number): void {
  const { glow } = themeOf(to);
  const { x, y } = centre(area);
  box(pen, `${glow}30`, area.x, area.y, area.width, area.height, 0.6);
  oval(pen, "#10141e99", x, y, area.width * 0.42, area.height * 0.42);
  for (let wave = 0; wave < 4; wave++) {
    const size = 1 - ((nowMs / 3000 + wave / 4) % 1);
    pen.globalAlpha = size;
    ring(pen, glow, x, y, area.width * 0.42 * size, area.height * 0.42 * size, 0.14);
  }
  pen.globalAlpha = 1;
  const stones = Math.round((area.width + area.height) * 1.2);
  for (let i = 0; i < stones; i++) {
    const angle = ((i + 0.25) / stones) * 2 * Math.PI;
    const [stoneX, stoneY] = [x + Math.cos(angle) * area.width * 0.44, y + Math.sin(angle) * area.height * 0.44];
    box(pen, "#8d93a3", stoneX - 0.22, stoneY - 0.4, 0.44, 0.62, 0.12);
    oval(pen, glow, stoneX, stoneY - 0.15, 0.08);
  }
}

/** In CSS pixels, from the origin. It shows the zone from straight above. */
export function drawMap(pen: Pen, world: World, own: Point, relief?: Relief): void {
  const { walls, gates, width, height, ground } = world.zone;
  const scale = mapSize / Math.max(width, height);
  const patch = (colour: string, area: Area) => box(pen, colour, area.x, area.y, area.width, area.height);
  box(pen, "#10141ecc", -4, -4, mapSize + 8, height * scale + 8, 8);
  pen.scale(scale, scale);
  if (ground) pen.translate(-ground.originX, -ground.originY);
  else patch(`${themeOf(world.zone.zone).ground}66`, { x: 0, y: 0, width, height });
  for (const { triangles, low, high } of relief?.floors ?? []) {
    pen.fillStyle = stoneAt(relief!, (low + high) / 2, -15);
    pen.fill(outline(triangles));
  }
  for (const wall of walls) patch("#ffffff66", wall);
  for (const { area, to } of gates) if (area) patch(themeOf(to).glow, area);
  for (const { position, class: kind } of world.entities()) oval(pen, dots[kind] ?? "#fff", position.x, position.y, 1.3 / scale);
  oval(pen, "#fff", own.x, own.y, 2.2 / scale);
}
