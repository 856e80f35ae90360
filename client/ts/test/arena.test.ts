import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { Rand } from "@lamina-mmo/client/fixed";
import type { Frame, Input } from "@lamina-mmo/client/lockstep";
import { Arena } from "../../../game/web/src/arena/arena.js";

/** Yields seeded frames in which 8 players come, go and press keys. The Go test has the same. */
function* script(seed: bigint, frames: number): Generator<Frame> {
  const r = new Rand(seed);
  const players = Array.from({ length: 8 }, (_, i) => ({ id: (BigInt(i) << 33n) + 1n, inside: false, keys: 0 }));
  for (let number = 1; number <= frames; number++) {
    const frame = { number, joined: [] as bigint[], left: [] as bigint[], inputs: [] as Input[] };
    for (const p of players) {
      const draw = r.below(1000);
      if (p.inside ? draw === 0 : draw < 50) {
        (p.inside ? frame.left : frame.joined).push(p.id);
        p.inside = !p.inside;
      } else if (draw < 80) {
        p.keys = r.uint32() & 0xff;
      }
      if (p.inside) frame.inputs.push({ player: p.id, data: Uint8Array.from(p.keys < 32 ? [] : [p.keys]) });
    }
    yield frame;
  }
}

test("the arena agrees with Go, also through saves and loads", () => {
  for (const line of readFileSync("../../game/arena/testdata/vectors.txt", "utf8").trim().split("\n").slice(1)) {
    const [seed, objects, frames, checksum] = line.split(" ").map(BigInt) as [bigint, bigint, bigint, bigint];
    let arena = new Arena(seed, Number(objects));
    for (const frame of script(seed, Number(frames))) {
      arena.step(frame);
      if (frame.number % 97 > 0) continue;
      const state = arena.save();
      (arena = new Arena(0n, 0)).load(state);
    }
    assert.equal(arena.checksum(), Number(checksum), line);
  }
});

test("the arena refuses a bad state, and keeps its own", () => {
  const arena = new Arena(1n, 2);
  const good = arena.save();
  assert.throws(() => arena.load(good.slice(0, 7)), /too short/);
  assert.throws(() => arena.load(good.slice(0, -1)), /do not take/);
  assert.throws(() => arena.load(good.slice().fill(0x7f, 24)), /off the table/);
  assert.deepEqual(arena.save(), good);
});
