import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import * as fixed from "@lamina-mmo/client/fixed";

const lines = readFileSync("../fixed/testdata/vectors.txt", "utf8").trim().split("\n").slice(1);
const vectors = lines.map((line) => line.split(" ").map(Number) as [number, number, ...number[]]);

/** Applies every function. The Go test has the same list. */
function results(a: fixed.Num, b: fixed.Num): fixed.Num[] {
  const v = new fixed.Vec(a, b);
  const w = new fixed.Vec(b >> 3, ~a);
  const r = new fixed.Rand((BigInt(a >>> 0) << 32n) | BigInt(b >>> 0));
  const all = [
    ...[fixed.add(a, b), fixed.sub(a, b), fixed.neg(a), fixed.abs(a), fixed.mul(a, b), fixed.div(a, b), fixed.sqrt(a)],
    ...[fixed.fromInt(a), fixed.toInt(a), fixed.ratio(b, a), fixed.sin(a), fixed.cos(a), fixed.atan2(a, b), v.dot(w), v.cross(w), v.len()],
    ...[r.uint32() | 0, r.below(a >>> 0) | 0, r.between(a, b)],
  ];
  for (const u of [v.add(w), v.sub(w), v.scale(b), v.rotate(a), v.unit()]) all.push(u.x, u.y);
  return all;
}

test("fixed point agrees with Go at the edges of its range", () => {
  for (const [a, b, ...want] of vectors.slice(0, -1)) assert.deepEqual([a, b, ...results(a, b)], [a, b, ...want]);
});

test("fixed point agrees with Go on numbers of every size", () => {
  const [pairs, want] = vectors.at(-1)!;
  const r = new fixed.Rand(1n);
  const draw = (): fixed.Num => r.uint32() >> r.below(32);
  let hash = 0;
  for (let i = 0; i < pairs; i++) {
    for (const result of results(draw(), draw())) {
      hash = Math.imul(hash ^ result, 16777619);
      hash ^= hash >> 15;
    }
  }
  assert.equal(hash, want);
});
