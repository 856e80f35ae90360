// The shape of a mesh as the picture shows it: its floors, their rims, and what they hide.

import type { Mesh, Point, Point3 } from "@lamina-mmo/client/world";
import { between, clamp, distance, onScreen } from "./geometry.js";

/** A floor that is at least this far above another leaves room to walk beneath it. */
export const headroom = 1.5;
/** In the picture, the thickness of a floor that spans another, and how far walls reach below the lowest floor. */
const [slab, footing] = [0.55, 1.6];
const tolerance = 0.01;

type Triangle = [Point3, Point3, Point3];

/** A piece of a floor's outer edge, at most a unit long. */
export interface Rim {
  readonly from: Point3;
  readonly to: Point3;
  /** How far down the picture the wall below it reaches. It is 0 if that wall faces away from the viewer. */
  readonly drop: number;
  /** Whether there is another floor beneath it. */
  readonly spans: boolean;
}

/** All the triangles that lie in one plane. */
export interface Floor {
  readonly triangles: Triangle[];
  readonly rims: Rim[];
  readonly heightAt: (x: number, y: number) => number;
  low: number;
  high: number;
}

/** Returns the corners of the wall below a rim, in the picture. */
export function wallOf({ from, to, drop }: Rim): Point[] {
  const [a, b] = [onScreen(from), onScreen(to)];
  return [a, b, { x: b.x, y: b.y + drop }, { x: a.x, y: a.y + drop }];
}

export class Relief {
  /** From the lowest to the highest, which is the order to paint them in. */
  readonly floors: Floor[];
  readonly low: number;
  readonly high: number;

  constructor(readonly mesh: Mesh) {
    const triangles = trianglesOf(mesh);
    this.low = triangles.flat().reduce((low, { z }) => Math.min(low, z), Infinity);
    this.high = triangles.flat().reduce((high, { z }) => Math.max(high, z), -Infinity);

    const name = (from: Point3, to: Point3) => JSON.stringify([from, to]);
    const edges = new Set(triangles.flatMap(edgesOf).map(([from, to]) => name(from, to)));
    const floors = new Map<string, Floor>();
    for (const triangle of triangles) {
      const heightAt = planeOf(triangle);
      const plane = [heightAt(0, 0), heightAt(100, 0), heightAt(0, 100)].map((z) => Math.round(z * 100)).join();
      const floor = floors.get(plane) ?? { triangles: [], rims: [], heightAt, low: Infinity, high: -Infinity };
      floors.set(plane, floor);
      floor.triangles.push(triangle);
      for (const [from, to] of edgesOf(triangle)) {
        [floor.low, floor.high] = [Math.min(floor.low, from.z), Math.max(floor.high, from.z)];
        if (!edges.has(name(to, from))) floor.rims.push(...this.#rimsAlong(from, to));
      }
    }
    this.floors = [...floors.values()].sort((a, b) => a.low + a.high - b.low - b.high);
  }

  /** Returns the place on the lowest floor at a point of the map. */
  lowest({ x, y }: Point): Point3 | undefined {
    return this.mesh.snap({ x, y, z: this.low }, tolerance);
  }

  /** Reports whether there is a floor straight above a place. */
  isRoofed({ x, y, z = 0 }: Point): boolean {
    return (this.mesh.snap({ x, y, z: this.high }, tolerance)?.z ?? z) >= z + headroom;
  }

  /** Returns the place that is seen at a point of the picture, or the nearest one if no floor is there. */
  pick(point: Point): Point3 | undefined {
    let [best, least]: [Point3 | undefined, number] = [undefined, Infinity];
    for (const triangle of this.floors.flatMap(({ triangles }) => triangles)) {
      const place = nearestIn(triangle, point);
      const gap = distance(onScreen(place), point);
      if (gap <= least + tolerance) [best, least] = [place, gap];
    }
    return best;
  }

  /** Returns the shapes in the picture that may hide a figure of some height, because they are above it and nearer to the viewer. */
  covers(at: Point, height: number): Point[][] {
    const feet = onScreen(at);
    const overlaps = (shape: Point[]) =>
      shape.some(({ x }) => x > feet.x - 1.5) && shape.some(({ x }) => x < feet.x + 1.5) && shape.some(({ y }) => y > feet.y - height) && shape.some(({ y }) => y < feet.y + 0.5);
    const inFront = (corners: Point3[]) => corners.some(({ y }) => y > at.y);
    return this.floors
      .filter(({ low }) => low >= (at.z ?? 0) + headroom)
      .flatMap(({ triangles, rims }) => [
        ...triangles.filter(inFront).map((triangle) => triangle.map(onScreen)),
        ...rims.filter(({ from, to, drop }) => drop > 0 && inFront([from, to])).map(wallOf),
      ])
      .filter(overlaps);
  }

  /** Another triangle may adjoin only a part of an edge, so each piece is tested by a step across it. */
  #rimsAlong(start: Point3, end: Point3): Rim[] {
    const length = distance(start, end);
    const pieces = Math.ceil(length);
    const outwards = { x: (end.y - start.y) / length, y: (start.x - end.x) / length };
    const rims: Rim[] = [];
    for (let i = 0; i < pieces; i++) {
      const middle = between(start, end, (i + 0.5) / pieces);
      if (this.mesh.walk(middle, { x: middle.x + outwards.x / 10, y: middle.y + outwards.y / 10 }, tolerance) !== undefined) continue;
      const spans = (this.lowest(middle)?.z ?? middle.z) <= middle.z - headroom;
      const toFooting = onScreen({ ...middle, z: this.low }).y + footing - onScreen(middle).y;
      const drop = outwards.y <= 0 ? 0 : spans ? slab : toFooting;
      rims.push({ from: between(start, end, i / pieces), to: between(start, end, (i + 1) / pieces), drop, spans });
    }
    return rims;
  }
}

function trianglesOf({ vertices, triangles }: Mesh): Triangle[] {
  const corner = (i: number) => ({ x: vertices[3 * triangles[i]!]!, y: vertices[3 * triangles[i]! + 1]!, z: vertices[3 * triangles[i]! + 2]! });
  return Array.from({ length: triangles.length / 3 }, (_, i) => [corner(3 * i), corner(3 * i + 1), corner(3 * i + 2)]);
}

const edgesOf = ([a, b, c]: Triangle): [Point3, Point3][] => [[a, b], [b, c], [c, a]];
const side = (a: Point, b: Point, p: Point) => (b.x - a.x) * (p.y - a.y) - (b.y - a.y) * (p.x - a.x);

function planeOf([a, b, c]: Triangle): (x: number, y: number) => number {
  return (x, y) => (a.z * side(b, c, { x, y }) + b.z * side(c, a, { x, y }) + c.z * side(a, b, { x, y })) / side(a, b, c);
}

/** Returns the place in a triangle that the picture shows nearest to a point. */
function nearestIn(triangle: Triangle, point: Point): Point3 {
  const [a, b, c] = triangle;
  const [shareA, shareB, shareC] = [side(onScreen(b), onScreen(c), point), side(onScreen(c), onScreen(a), point), side(onScreen(a), onScreen(b), point)];
  if (shareA > 0 && shareB > 0 && shareC > 0) return between(between(a, b, shareB / (shareA + shareB)), c, shareC / (shareA + shareB + shareC));
  const onEdges = edgesOf(triangle).map(([from, to]) => {
    const [p, q] = [onScreen(from), onScreen(to)];
    const along = ((point.x - p.x) * (q.x - p.x) + (point.y - p.y) * (q.y - p.y)) / distance(p, q) ** 2;
    return between(from, to, clamp(along || 0, 0, 1));
  });
  return onEdges.reduce((best, place) => (distance(onScreen(place), point) < distance(onScreen(best), point) ? place : best));
}
