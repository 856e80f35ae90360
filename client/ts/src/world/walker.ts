import type { GSCL_ZONE_NOT } from "../pb/packets.js";
import { pointAt, stepsTo, walkOn } from "./ground.js";
import type { Mesh } from "./mesh.js";
import { distance, type Point } from "./terrain.js";

/** The server reads no more from one packet. */
export const maxWaypoints = 16;
/** These are half of what the server allows. The other half is for waypoints that the network bunches up. */
const [speedMargin, maxSavedUpMs] = [1.05, 500];

/** Predicts the player's own avatar in one view, by taking only those steps that the server will take. */
export class Walker {
  position: Point;
  /** Where the server last showed the avatar. */
  seen: Point;
  /** The zone's, once it has loaded. */
  mesh?: Mesh;
  /** The number of the last waypoint. */
  input = 0;
  corrections = 0;
  /** The latest waypoints that the server has not confirmed: x, y, x, y and so on, in steps. */
  path: number[] = [];
  /** When the walking so far will have been paid for. */
  #restedAtMs = -Infinity;

  constructor(private readonly zone: GSCL_ZONE_NOT) {
    this.position = this.seen = pointAt(zone, zone);
  }

  walk(to: Point, nowMs: number, speed = this.zone.speed): boolean {
    const { x, y } = stepsTo(this.zone, to);
    const next = pointAt(this.zone, { x, y });
    const [length, z] = [distance(this.position, next), walkOn(this.zone, this.mesh, this.position, next)];
    if (z === undefined) return false;
    if (length === 0) return true;
    const takesMs = (1000 * length) / (Math.max(speed, 0) * speedMargin);
    const restedAtMs = Math.max(this.#restedAtMs, nowMs - maxSavedUpMs) + takesMs;
    if (restedAtMs > nowMs) return false;
    this.#restedAtMs = restedAtMs;
    this.position = pointAt(this.zone, stepsTo(this.zone, { ...next, z }));
    this.input++;
    this.path = [...this.path, x, y].slice(-2 * maxWaypoints);
    return true;
  }

  /** Takes a snapshot's word on the waypoints, and reports whether it was a correction. */
  confirm({ input, corrections }: { input: number; corrections: number }, avatar: Point | undefined): boolean {
    this.path = this.path.slice(Math.max(0, this.path.length - 2 * (this.input - input)));
    this.seen = avatar ?? this.seen;
    if (corrections === this.corrections || !avatar) return false;
    this.corrections = corrections;
    this.position = avatar;
    this.path = [];
    return true;
  }
}
