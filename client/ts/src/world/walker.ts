import type { GSCL_ZONE_NOT } from "../pb/packets.js";
import { distance, isClear, type Point } from "./terrain.js";

/** The server reads no more from one packet. */
export const maxWaypoints = 16;
/** These are half of what the server allows. The other half is for waypoints that the network bunches up. */
const [speedMargin, maxSavedUpMs] = [1.05, 500];

/** Predicts the player's own avatar in one view, by taking only those steps that the server will take. */
export class Walker {
  position: Point;
  /** The number of the last waypoint. */
  input = 0;
  corrections = 0;
  /** The latest waypoints that the server has not confirmed: x, y, x, y and so on, in steps. */
  path: number[] = [];
  /** When the walking so far will have been paid for. */
  #restedAtMs = -Infinity;

  constructor(private readonly zone: GSCL_ZONE_NOT) {
    this.position = { x: zone.x * zone.precision, y: zone.y * zone.precision };
  }

  walk(to: Point, nowMs: number): boolean {
    const { precision, speed } = this.zone;
    const steps = (length: number) => Math.round(length / precision) + 0; // which turns -0 into 0
    const [x, y] = [steps(to.x), steps(to.y)];
    const next = { x: x * precision, y: y * precision };
    const takesMs = (1000 * distance(this.position, next)) / (speed * speedMargin);
    const restedAtMs = Math.max(this.#restedAtMs, nowMs - maxSavedUpMs) + takesMs;
    if (restedAtMs > nowMs || !isClear(this.zone, this.position, next)) return false;
    if (takesMs === 0) return true;
    this.#restedAtMs = restedAtMs;
    this.position = next;
    this.input++;
    this.path = [...this.path, x, y].slice(-2 * maxWaypoints);
    return true;
  }

  /** Takes a snapshot's word on the waypoints, and reports whether it was a correction. */
  confirm({ input, corrections }: { input: number; corrections: number }, avatar: Point | undefined): boolean {
    this.path = this.path.slice(Math.max(0, this.path.length - 2 * (this.input - input)));
    if (corrections === this.corrections || !avatar) return false;
    this.corrections = corrections;
    this.position = avatar;
    this.path = [];
    return true;
  }
}
