import type { Point } from "@lamina-mmo/client/world";

export interface Area extends Point {
  readonly width: number;
  readonly height: number;
}

export const distance = (a: Point, b: Point) => Math.hypot(a.x - b.x, a.y - b.y);
export const clamp = (n: number, low: number, high: number) => Math.min(Math.max(n, low), high);
export const centre = (area: Area): Point => ({ x: area.x + area.width / 2, y: area.y + area.height / 2 });

/** Reports whether a point is in an area, or no further than margin from it along either axis. */
export function holds(area: Area, { x, y }: Point, margin = 0): boolean {
  return x >= area.x - margin && x <= area.x + area.width + margin && y >= area.y - margin && y <= area.y + area.height + margin;
}

/** Returns a number from 0 to 1 that looks random, and is the same for the same integers. */
export function noise(...seeds: number[]): number {
  let n = 0x9e3779b9;
  for (const seed of seeds) {
    n = Math.imul(n ^ seed, 0x85ebca6b);
    n = Math.imul(n ^ (n >>> 15), 0xc2b2ae35);
    n ^= n >>> 13;
  }
  return (n >>> 0) / 2 ** 32;
}
