import type { Point, World } from "@lamina-mmo/client/world";
import { clamp, distance, holds } from "./geometry.js";
import { isRoomy, stepOn } from "./routes.js";

/** How far a body keeps from walls. It is more than a stride, so that no stride cuts a corner. */
const girth = 0.45;
/** The distance between waypoints. Shorter ones would zigzag, once rounded, and count as too fast. */
const stride = 0.25;

/** Moves the avatar smoothly, sliding along walls and the edges of floors, and turns that into waypoints. */
export class Legs {
  /** At most a stride ahead of the world's position. */
  at: Point;

  constructor(private readonly world: World) {
    this.at = world.position;
    world.onZone(() => (this.at = world.position));
    world.onCorrection((position) => (this.at = position));
  }

  /** Walks up to length along a direction, and returns how far that led. */
  go(way: Point, length: number): number {
    const start = this.at;
    const steps = Math.ceil(length / (stride / 2));
    const scale = length / steps / Math.hypot(way.x, way.y);
    for (let i = 0; i < steps; i++) {
      const { x, y } = this.at;
      const [toX, toY] = [x + way.x * scale, y + way.y * scale];
      this.at = this.#step({ x: toX, y: toY }) ?? this.#step({ x: toX, y }) ?? this.#step({ x, y: toY }) ?? this.at;
      if (distance(this.at, this.world.position) >= stride) this.settle();
    }
    return distance(start, this.at);
  }

  /** Makes a waypoint of where the avatar is. */
  settle(): void {
    if (!this.world.walk(this.at)) this.at = this.world.position;
  }

  /** Returns where a step ends, with its height on a mesh, or undefined if there is no room for it. */
  #step(to: Point): Point | undefined {
    const { mesh, zone } = this.world;
    if (!zone.ground) return this.#hasRoom(to) ? to : undefined;
    if (!mesh || !this.world.clear(this.at, to)) return undefined;
    const end = stepOn(mesh, this.at, to, zone.precision);
    return end && (isRoomy(mesh, end) || !isRoomy(mesh, this.at)) ? end : undefined;
  }

  /** One that the server has put close to a wall may still walk away from it. */
  #hasRoom(to: Point): boolean {
    const { walls, width, height } = this.world.zone;
    const inside = ({ x, y }: Point) => x === clamp(x, girth, width - girth) && y === clamp(y, girth, height - girth);
    const roomy = (point: Point) => inside(point) && !walls.some((wall) => holds(wall, point, girth));
    return this.world.clear(this.at, to) && (roomy(to) || !roomy(this.at));
  }
}
