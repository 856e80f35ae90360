// The page's walk to a place that the player has clicked, in a world that accepts every step.

import type { Client } from "@lamina-mmo/client";
import type { Point, World } from "@lamina-mmo/client/world";
import assert from "node:assert/strict";
import { test } from "node:test";
import { Pilot } from "../../../game/web/src/world/pilot.js";

function openField(): World {
  const field = {
    zone: { width: 20, height: 20, walls: [], gates: [] },
    speed: 5,
    position: { x: 5, y: 5 },
    onZone() {},
    onCorrection() {},
    face: () => true,
    clear: () => true,
    walk(to: Point) {
      field.position = to;
      return true;
    },
  };
  return field as unknown as World;
}

for (const framesPerSecond of [10, 60, 240, 360, 1000]) {
  test(`a click leads to its place at ${framesPerSecond} frames a second`, () => {
    const world = openField();
    const pilot = new Pilot({} as Client, world);
    pilot.aim({ x: 8, y: 9 });
    // The walk takes one second.
    for (let frame = 0; frame < 1.3 * framesPerSecond; frame++) pilot.advance({ x: 0, y: 0 }, 1 / framesPerSecond);
    const { x, y } = world.position;
    assert.ok(Math.hypot(x - 8, y - 9) < 0.03, `the avatar is at ${x}, ${y}`);
    assert.equal(pilot.goal, undefined);
  });
}
