// Positions in a zone that is flat or has a mesh.

import type { GSCL_ZONE_NOT } from "../pb/packets.js";
import type { Mesh } from "./mesh.js";
import { isClear, type Point, touchesAny } from "./terrain.js";

/** Turns steps into the zone's units. The point has a z only if the zone has a mesh. */
export function pointAt({ precision, ground }: GSCL_ZONE_NOT, steps: Point): Point {
  const [x, y] = [steps.x * precision, steps.y * precision];
  return ground ? { x: ground.originX + x, y: ground.originY + y, z: ground.originZ + (steps.z ?? 0) * precision } : { x, y };
}

/** Rounds a point to steps. Its z stays within the zone, and is 0 in a flat one. */
export function stepsTo({ precision, ground }: GSCL_ZONE_NOT, { x, y, z = 0 }: Point): Required<Point> {
  const steps = (length: number) => Math.round(length / precision) + 0; // which turns -0 into 0
  if (!ground) return { x: steps(x), y: steps(y), z: 0 };
  return { x: steps(x - ground.originX), y: steps(y - ground.originY), z: steps(Math.min(Math.max(z - ground.originZ, 0), ground.rise)) };
}

/** Returns the height at which a straight walk ends, or undefined if the way is not clear or the mesh has not loaded. */
export function walkOn(zone: GSCL_ZONE_NOT, mesh: Mesh | undefined, from: Point, to: Point): number | undefined {
  if (!zone.ground) return isClear(zone, from, to) ? 0 : undefined;
  const { precision, width, height, walls } = zone;
  const { x, y } = stepsTo(zone, to);
  const inBounds = x >= 0 && y >= 0 && x <= Math.round(width / precision) && y <= Math.round(height / precision);
  if (!inBounds || touchesAny(walls, from, to)) return undefined;
  // The server allows two steps, so it accepts whatever passes here.
  return mesh?.walk({ x: from.x, y: from.y, z: from.z ?? 0 }, to, precision);
}
