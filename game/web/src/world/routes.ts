// Finds ways over a mesh. A shortest way bends only at corners that jut into the floor, so it searches among those.
// It tests every pair of corners, which suits a dungeon of a few rooms and not a landscape.

import type { Mesh, Point, Point3 } from "@lamina-mmo/client/world";
import { distance } from "./geometry.js";

/** How far a body keeps from the edge of a floor along each axis. It is more than a stride, so that no stride cuts a corner. */
const girth = 0.35;
/** How far from a corner a way bends. */
const berth = 0.9;
const tolerance = 0.01;
/** Two heights at one point of the map are on the same floor if they differ by less than this. */
const sameFloor = 0.75;

const compass = Array.from({ length: 16 }, (_, i) => ({ x: Math.cos(((i + 0.5) * Math.PI) / 8), y: Math.sin(((i + 0.5) * Math.PI) / 8) }));
const diagonals = [{ x: 1, y: 1 }, { x: 1, y: -1 }, { x: -1, y: 1 }, { x: -1, y: -1 }];
const moved = ({ x, y, z = 0 }: Point, way: Point, length: number): Point3 => ({ x: x + way.x * length, y: y + way.y * length, z });

/** Returns where a straight walk ends, with its height, or undefined if it leaves the floor. */
export function stepOn(mesh: Mesh, { x, y, z = 0 }: Point, to: Point, slack = tolerance): Point3 | undefined {
  const height = mesh.walk({ x, y, z }, to, slack);
  return height === undefined ? undefined : { x: to.x, y: to.y, z: height };
}

/** Reports whether a straight walk arrives at a place, and not above or below it. */
export function leadsTo(mesh: Mesh, from: Point, to: Point, slack = tolerance): boolean {
  const end = stepOn(mesh, from, to, slack);
  return end !== undefined && Math.abs(end.z - (to.z ?? 0)) < sameFloor;
}

/** Reports whether a body at a place is clear of the floor's edges. */
export const isRoomy = (mesh: Mesh, at: Point) => diagonals.every((way) => stepOn(mesh, at, moved(at, way, girth)));

/** Returns the waypoints to a place, or to the nearest one that has room for a body. It returns none if there is no way. */
export function findRoute(mesh: Mesh, from: Point, to: Point): Point[] {
  const nearby = [0.25, 0.55, berth].flatMap((length) => compass.map((way) => stepOn(mesh, to, moved(to, way, length), 0.1)));
  const goal = [to, ...nearby].find((place) => place && isRoomy(mesh, place)) ?? to;
  const fits = (a: Point, b: Point) => diagonals.every((way) => leadsTo(mesh, moved(a, way, girth), moved(b, way, girth)));
  // The server may have put the avatar at an edge, where no way has room for its whole body.
  return search(from, goal, bendsOf(mesh), fits) ?? search(from, goal, bendsOf(mesh), (a, b) => leadsTo(mesh, a, b, 0.1)) ?? [];
}

/** This is Dijkstra's algorithm. */
function search(from: Point, goal: Point, bends: Point[], joins: (a: Point, b: Point) => boolean): Point[] | undefined {
  const open = [from, goal, ...bends].map((at, i) => ({ at, length: i === 0 ? 0 : Infinity, route: [] as Point[] }));
  for (let next = open.shift(); next && next.length < Infinity; next = open.shift()) {
    if (next.at === goal) return next.route;
    for (const other of open) {
      const length = next.length + distance(next.at, other.at);
      if (length < other.length && joins(next.at, other.at)) Object.assign(other, { length, route: [...next.route, other.at] });
    }
    open.sort((a, b) => a.length - b.length || 0);
  }
  return undefined;
}

const knownBends = new WeakMap<Mesh, Point[]>();

/** Returns a place beside each vertex that has floor on more than half of its sides, but not on all. */
function bendsOf(mesh: Mesh): Point[] {
  const known = knownBends.get(mesh);
  if (known) return known;
  const bends: Point[] = [];
  for (let i = 0; i < mesh.vertices.length; i += 3) {
    const vertex = { x: mesh.vertices[i]!, y: mesh.vertices[i + 1]!, z: mesh.vertices[i + 2]! };
    const blocked = compass.filter((way) => !stepOn(mesh, vertex, moved(vertex, way, girth)));
    if (blocked.length === 0 || blocked.length >= compass.length / 2) continue;
    const away = blocked.reduce((sum, way) => moved(sum, way, -1), { x: 0, y: 0 });
    const bend = stepOn(mesh, vertex, moved(vertex, away, berth / Math.hypot(away.x, away.y)));
    if (bend) bends.push(bend);
  }
  knownBends.set(mesh, bends);
  return bends;
}
