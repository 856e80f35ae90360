// The parts of the world's client that need no server.

import { create } from "@bufbuild/protobuf";
import assert from "node:assert/strict";
import { test } from "node:test";
import vectors from "../../../internal/replica/snapshot/testdata/vectors.json" with { type: "json" };
import { GSCL_ZONE_NOTSchema } from "../src/pb/packets.js";
import { Entities } from "../src/world/entities.js";
import { type Copy, Replica } from "../src/world/replica.js";
import { isClear } from "../src/world/terrain.js";
import { Walker } from "../src/world/walker.js";

for (const { name, width, height, rise, steps } of vectors) {
  test(`snapshots decode as in Go: ${name}`, () => {
    const replica = new Replica({ width, height, rise, classes: [[false, true], [...Array(47).fill(false), true]] });
    const quote = (value: bigint | string) => (typeof value === "string" ? `'${value}'` : value);
    const describe = (c: Copy) =>
      [c.id, c.class, c.owner, c.stamp, c.x, c.y, ...(rise ? [c.z] : []), ...c.values.map(quote)].join(" ");
    for (const { seq, records, outcome, entities } of steps as { seq: number; records: string; outcome: string; entities?: string[] }[]) {
      const apply = () => replica.apply(seq, Buffer.from(records, "hex"));
      if (outcome === "malformed") return assert.throws(apply, { code: "PROTOCOL_ERROR" });
      assert.equal(apply(), outcome === "applied");
      assert.deepEqual(Array.from(replica.copies.values(), describe).sort(), entities ?? []);
    }
  });
}

/** A position takes two bytes, x and y, in halves of a unit. A tick takes 50 ms. */
const zone = create(GSCL_ZONE_NOTSchema, {
  ...{ width: 100, height: 100, precision: 0.5, speed: 5, ticksPerSecond: 20, x: 2, y: 6 },
  walls: [2, 4].map((y) => ({ x: 4, y, width: 1, height: 2 })),
  classes: [{ name: "avatar", variables: [{ name: "health", precision: 0.25 }] }],
});
const created = (handle: number, stamp: number, x: number) => [(handle << 2) | 2, 9, 0, 0, stamp, 3, x, 0, 6];
const moved = (handle: number, x: number) => [handle << 2, x, 0];
const removed = (handle: number) => [(handle << 2) | 3];

function watch() {
  const entities = new Entities(zone);
  return {
    entities,
    at: (tick: number, ...records: number[][]) => entities.apply({ seq: tick, tick, records: Uint8Array.from(records.flat()) }, tick * 50),
    shownX: (tick: number) => entities.shownAt(entities.get(9n)!, tick * 50).x,
  };
}

test("an id is one entity while it changes handles", () => {
  const { entities, at } = watch();
  at(1, created(0, 1, 2));
  const entity = entities.get(9n)!;
  assert.deepEqual(entity, { id: 9n, class: "avatar", owner: 0n, position: { x: 1, y: 0 }, variables: { health: 0.75 } });
  // In the last, the create is one handle on from the removal.
  const changes = [[created(1, 2, 4)], [created(0, 1, 2)], [removed(0)], [removed(1), created(1, 2, 4)]];
  for (const [i, records] of changes.entries()) {
    at(2 + i, ...records);
    assert.deepEqual([entities.all().length, entities.get(9n) === entity, entity.position.x], [1, true, 2]);
  }
  at(9, removed(2));
  assert.deepEqual(entities.all(), []);
});

test("others glide two ticks behind, set off without a slide, and jump when they are carried", () => {
  const { at, shownX } = watch();
  at(1, created(0, 1, 0));
  assert.equal(shownX(50), 0);
  at(100, moved(0, 2));
  assert.deepEqual([shownX(100), shownX(101)], [0, 0.5]);
  at(101, moved(0, 4));
  assert.deepEqual([shownX(102), shownX(102.5), shownX(103), shownX(110)], [1, 1.5, 2, 2]);
  at(110, moved(0, 100));
  assert.deepEqual([shownX(111.5), shownX(112)], [2, 50]);
});

test("walls and bounds are those of the server", () => {
  const clear = (...[x0, y0, x, y]: [number, number, number, number]) => isClear(zone, { x: x0, y: y0 }, { x, y });
  assert.ok(clear(0, 0, 100, 1) && clear(3, 2.5, 4.5, 1) && clear(1, 1, 1, 1));
  assert.ok(!clear(4.5, 3, 4.5, 3) && !clear(3, 3, 6, 3) && !clear(3, 4, 6, 4) && !clear(3.9, 2.5, 4.5, 1.9));
  assert.ok(!clear(99, 9, 100.1, 9) && !clear(1, 1, NaN, 1));
});

test("a walker keeps to the speed, repeats what is unconfirmed, and takes a correction", () => {
  const walker = new Walker(zone);
  const walk = (x: number, nowMs: number) => walker.walk({ x, y: 3 }, nowMs);
  assert.deepEqual([walk(3.1, 0), walk(2, 0), walk(2, 100), walk(3.5, 9000), walk(3.8, 9000)], [true, false, true, true, false]);
  assert.equal(walker.walk({ x: 3.5, y: 9 }, 99_000), false);
  assert.equal(walker.confirm({ input: 1, corrections: 0 }, { x: 3, y: 3 }), false);
  assert.deepEqual([walker.input, walker.path, walker.position.x], [3, [4, 6, 7, 6], 3.5]);
  assert.equal(walker.confirm({ input: 2, corrections: 1 }, { x: 50, y: 50 }), true);
  assert.deepEqual([walker.corrections, walker.path, walker.position.x], [1, [], 50]);
});
