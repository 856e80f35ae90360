// Decides which part of a zone the picture shows.

import type { GSCL_ZONE_NOT } from "@lamina-mmo/client/pb";
import type { Point } from "@lamina-mmo/client/world";
import { type Area, clamp, onScreen } from "./geometry.js";

/** How much of the abyss around a mesh may be shown. The captions and buttons lie over the upper and the lower margin. */
const [marginX, marginY] = [2, 3.5];

/** Returns the area of the picture that a whole zone takes up. */
function extentOf({ width, height, ground }: GSCL_ZONE_NOT): Area {
  if (!ground) return { x: 0, y: 0, width, height };
  const top = onScreen({ x: ground.originX, y: ground.originY, z: ground.originZ + ground.rise });
  const bottom = onScreen({ x: ground.originX, y: ground.originY + height, z: ground.originZ });
  return { ...top, width, height: bottom.y - top.y };
}

/** Puts the avatar in the middle as far as the zone's edges allow. A mesh that fits into the picture stands still in its middle. */
export function frame(zone: GSCL_ZONE_NOT, avatar: Point, width: number, height: number): Area {
  const [extent, middle] = [extentOf(zone), onScreen(avatar)];
  const start = (at: number, length: number, from: number, size: number, margin: number) =>
    length >= size + 2 * margin ? from + (size - length) / 2 : clamp(at - length / 2, from - margin, from + size + margin - length);
  return {
    x: start(middle.x, width, extent.x, extent.width, zone.ground ? marginX : width / 4),
    y: start(middle.y, height, extent.y, extent.height, zone.ground ? marginY : height / 4),
    width,
    height,
  };
}
