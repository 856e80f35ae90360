import type { Point, Point3 } from "@lamina-mmo/client/world";

export interface Area extends Point {
  readonly width: number;
  readonly height: number;
}

export const distance = (a: Point, b: Point) => Math.hypot(a.x - b.x, a.y - b.y);
export const clamp = (n: number, low: number, high: number) => Math.min(Math.max(n, low), high);
export const centre = (area: Area): Point => ({ x: area.x + area.width / 2, y: area.y + area.height / 2 });

/** How far up the picture one unit of height moves a thing. */
const lift = 0.7;

/** Returns where the picture shows a place, in units. */
export const onScreen = ({ x, y, z = 0 }: Point): Point => ({ x, y: y - z * lift });

/** Returns the place that is some part of the way from a to b. */
export function between(a: Point3, b: Point3, part: number): Point3 {
  return { x: a.x + (b.x - a.x) * part, y: a.y + (b.y - a.y) * part, z: a.z + (b.z - a.z) * part };
}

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
