// A zone's walkable mesh. It snaps and walks as the server's internal/replica/navmesh does, which explains the method.

import { type Link, type MeshData, readMesh } from "./mesh-format.js";
import { Tree } from "./mesh-tree.js";
import type { Point } from "./terrain.js";

/** A place with a height. */
export interface Point3 extends Point {
  readonly z: number;
}

/** The point of a triangle that is nearest to some place as seen from above, and the square of the distance. */
interface Spot extends Point3 {
  readonly triangle: number;
  readonly squared: number;
}

const maxStep = 0.5;
/** How many triangles a walk or a snap looks through without getting any further. */
const maxFlood = 256;

const side = (a: Point, b: Point, p: Point) => (b.x - a.x) * (p.y - a.y) - (b.y - a.y) * (p.x - a.x);
const squaredDistance = (a: Point, b: Point) => (a.x - b.x) * (a.x - b.x) + (a.y - b.y) * (a.y - b.y);
const towards = (a: Point, b: Point, part: number) => ({ x: a.x * (1 - part) + b.x * part, y: a.y * (1 - part) + b.y * part });

/** Returns the fraction of the way from a to b that is nearest to p. */
function nearestPart(a: Point, b: Point, p: Point): number {
  const [projected, whole] = [(p.x - a.x) * (b.x - a.x) + (p.y - a.y) * (b.y - a.y), squaredDistance(a, b)];
  return projected <= 0 ? 0 : projected >= whole ? 1 : projected / whole;
}

/** The triangles that an avatar can walk on, with z up. It never changes. */
export class Mesh {
  /** x, y and z for each vertex. Do not change them. */
  readonly vertices: Float32Array;
  /** Three vertex numbers for each triangle, counterclockwise from the x axis towards the y axis. Do not change them. */
  readonly triangles: Uint32Array;
  readonly #data: MeshData;
  readonly #tree: Tree;

  /** Decodes the bytes that a server sends, and throws PROTOCOL_ERROR if they are malformed. */
  constructor(bytes: Uint8Array) {
    this.#data = readMesh(bytes);
    this.vertices = this.#data.vertices;
    this.triangles = this.#data.triangles;
    this.#tree = new Tree(this.#data);
  }

  /** Of the floors within tolerance of a point as seen from above, returns the nearest point on the one whose height is nearest. */
  snap(point: Point3, tolerance: number): Point3 | undefined {
    const spot = this.#locate(point, tolerance);
    return spot && { x: spot.x, y: spot.y, z: spot.z };
  }

  /** Returns the height at the end of a straight walk, or undefined unless connected floor is within tolerance all the way. */
  walk(from: Point3, to: Point, tolerance: number): number | undefined {
    const start = this.#locate(from, tolerance);
    if (!start || Math.abs(start.z - from.z) > 2 * maxStep + tolerance || !Number.isFinite(to.x + to.y)) return undefined;
    const { seam } = this.#data;
    const end = this.#trace(start.triangle, from, to, seam) ?? (tolerance > seam ? this.#trace(start.triangle, from, to, tolerance) : undefined);
    return end && this.#settle(end, to).z;
  }

  #corner(triangle: number, corner: number): Point3 {
    const at = 3 * this.triangles[3 * triangle + (corner % 3)]!;
    return { x: this.vertices[at]!, y: this.vertices[at + 1]!, z: this.vertices[at + 2]! };
  }

  /** Returns the left and the right end of the part of an edge that a link crosses. */
  #portal(triangle: number, { edge, start, end }: Link): [Point, Point] {
    const [from, to] = [this.#corner(triangle, edge), this.#corner(triangle, edge + 1)];
    return [towards(from, to, end), towards(from, to, start)];
  }

  #nearest(triangle: number, p: Point): Spot {
    const [a, b, c] = [this.#corner(triangle, 0), this.#corner(triangle, 1), this.#corner(triangle, 2)];
    const sides = [side(a, b, p), side(b, c, p), side(c, a, p)] as const;
    if (sides.every((value) => value >= 0)) {
      const z = a.z + ((b.z - a.z) * sides[2] + (c.z - a.z) * sides[0]) / (sides[0] + sides[1] + sides[2]);
      return { x: p.x, y: p.y, z, triangle, squared: 0 };
    }
    let best = { ...a, triangle, squared: Infinity };
    for (const [edge, value] of sides.entries()) {
      if (value >= 0) continue;
      const [from, to] = [this.#corner(triangle, edge), this.#corner(triangle, edge + 1)];
      const part = nearestPart(from, to, p);
      const on = { x: from.x + (to.x - from.x) * part, y: from.y + (to.y - from.y) * part, z: from.z + (to.z - from.z) * part };
      const squared = squaredDistance(on, p);
      if (squared < best.squared) best = { ...on, triangle, squared };
    }
    return best;
  }

  #locate(p: Point3, tolerance: number): Spot | undefined {
    if (!Number.isFinite(p.x + p.y + p.z)) return undefined;
    const reach = Math.max(tolerance, this.#data.seam);
    let best: Spot | undefined;
    let bestGap = Infinity;
    for (const triangle of this.#tree.near(p, reach)) {
      const spot = this.#nearest(triangle, p);
      // Heights are rounded too, so all those that are very near count as equally near.
      const gap = Math.max(Math.abs(spot.z - p.z), maxStep / 2);
      if (spot.squared > reach * reach) continue;
      if (!best || gap < bestGap || (gap === bestGap && spot.squared < best.squared)) [best, bestGap] = [spot, gap];
    }
    return best && this.#settle(best, p);
  }

  /** Moves a spot along its floor for as long as that brings it nearer to p. */
  #settle(spot: Spot, p: Point): Spot {
    let seen = [spot.triangle];
    for (let next = 0; next < seen.length && spot.squared > 0; next++) {
      const [triangle, reach] = [seen[next]!, Math.sqrt(spot.squared) + this.#data.seam];
      for (const link of this.#data.linksOf(triangle)) {
        const [left, right] = this.#portal(triangle, link);
        if (seen.includes(link.to) || squaredDistance(towards(left, right, nearestPart(left, right, p)), p) > reach * reach) continue;
        const there = this.#nearest(link.to, p);
        if (there.squared < spot.squared) {
          [spot, seen, next] = [there, [link.to], -1];
          break;
        }
        if (seen.length < maxFlood) seen.push(link.to);
      }
    }
    return spot;
  }

  /** Spreads from a triangle through the portals that a line meets, until it finds one near the line's end. */
  #trace(start: number, from: Point, to: Point, tolerance: number): Spot | undefined {
    let [seen, furthest] = [[start], 0];
    for (let next = 0; next < seen.length; next++) {
      const triangle = seen[next]!;
      const end = this.#nearest(triangle, to);
      if (end.squared <= tolerance * tolerance) return end;
      for (const link of this.#data.linksOf(triangle)) {
        const along = meeting(from, to, this.#portal(triangle, link), tolerance);
        if (along === undefined || seen.includes(link.to)) continue;
        if (along > furthest + this.#data.seam) {
          [furthest, seen, next] = [along, [link.to], -1];
          break;
        }
        if (seen.length < maxFlood) seen.push(link.to);
      }
    }
    return undefined;
  }
}

/** Returns how far along a line a portal last comes within tolerance of it, if it does. */
function meeting(from: Point, to: Point, portal: [Point, Point], tolerance: number): number | undefined {
  const length = Math.sqrt(squaredDistance(from, to));
  const [dx, dy] = length > 0 ? [(to.x - from.x) / length, (to.y - from.y) / length] : [1, 0];
  const [left, right] = portal.map(({ x, y }) => ({ x: x - from.x, y: y - from.y })) as [Point, Point];
  const [leftAside, rightAside] = [dx * left.y - dy * left.x, dx * right.y - dy * right.x];
  let [start, end] = [0, 1];
  for (const sign of [1, -1]) {
    const [at0, at1] = [tolerance + sign * leftAside, tolerance + sign * rightAside];
    if (at0 < 0 && at1 < 0) return undefined;
    if (at0 < 0) start = Math.max(start, at0 / (at0 - at1));
    if (at1 < 0) end = Math.min(end, at0 / (at0 - at1));
  }
  const ends = [towards(left, right, start), towards(left, right, end)].map(({ x, y }) => dx * x + dy * y);
  const [first, last] = [Math.min(...ends), Math.max(...ends)];
  return start <= end && last >= -tolerance && first <= length + tolerance ? Math.min(last, length) : undefined;
}
