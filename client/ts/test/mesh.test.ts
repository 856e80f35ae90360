// Zones with a mesh, against Go's results and a scripted server.

import { create } from "@bufbuild/protobuf";
import * as pb from "@lamina-mmo/client/pb";
import { Mesh, World } from "@lamina-mmo/client/world";
import assert from "node:assert/strict";
import { test, type TestContext } from "node:test";
import vectors from "../../../internal/replica/navmesh/testdata/vectors.json" with { type: "json" };
import { GSCL_ZONE_NOTSchema } from "../src/pb/packets.js";
import { Entities } from "../src/world/entities.js";
import { logIn, type Peer } from "./script.js";
import { until } from "./wait.js";

type Numbers = [number, number, number, number, number, number];

function compare(line: string, run: (numbers: Numbers) => number[] | undefined): void {
  const [question, answer] = line.split(": ") as [string, string];
  const got = run(question.split(" ").map(Number) as Numbers);
  assert.equal(got?.map((n) => (n + 1e-7).toFixed(4)).join(" ") ?? "none", answer, question);
}

for (const { name, mesh: encoded, snaps, walks } of vectors) {
  test(`snaps and walks are those of Go: ${name}`, () => {
    const mesh = new Mesh(Buffer.from(encoded, "base64"));
    for (const line of snaps) {
      compare(line, ([x, y, z, tolerance]) => {
        const on = mesh.snap({ x, y, z }, tolerance);
        return on && [on.x, on.y, on.z];
      });
    }
    for (const line of walks) {
      compare(line, ([x, y, z, toX, toY, tolerance]) => {
        const height = mesh.walk({ x, y, z }, { x: toX, y: toY }, tolerance);
        return height === undefined ? undefined : [height];
      });
    }
  });
}

/** A floor from -10 to 10, a ramp that rises from (10, -2) along x, and a bridge at the height 4 over (0, 2). */
const yard = Buffer.from(vectors[0]!.mesh, "base64");

test("a mesh that is cut short is refused", () => {
  for (let length = 0; length < yard.length; length++) assert.throws(() => new Mesh(yard.subarray(0, length)), { code: "PROTOCOL_ERROR" });
});

/** Steps are halves, so x takes 7 bits, y 6 and z 4. The avatar starts at (9.5, -2, 0). */
const zone = {
  ...{ view: 1, zone: "yard", width: 42, height: 20, precision: 0.5, speed: 100, ticksPerSecond: 20, avatar: 9n, x: 59, y: 16, z: 2 },
  ground: { originX: -20, originY: -10, originZ: -1, rise: 5, digest: 7n, bytes: yard.length },
  classes: [{ name: "avatar", variables: [{ name: "heading", precision: Math.PI / 8, facing: true }, { name: "pace", precision: 1, speed: true }] }],
};

function avatarAt(x: number, y: number, z: number, heading: number, pace: number): Uint8Array {
  const position = ((((z + 1) * 2) << 6) | ((y + 10) * 2)) * 128 + (x + 20) * 2;
  return Uint8Array.of(2, 9, 0, 0, 0, 7, position, position >> 8, position >> 16, 2 * heading, 2 * pace);
}

async function admit(peer: Peer) {
  const { seq, body } = await peer.take(pb.CLGS_WORLD_ENTER_REQ);
  peer.send(pb.GSCL_ZONE_NOT, 0, zone);
  peer.send(pb.GSCL_WORLD_ENTER_ACK, seq);
  return body;
}

async function serveMesh(peer: Peer, bytes = yard) {
  for (let offset = 0; offset < bytes.length; offset += 200) {
    const { seq, body } = await peer.take(pb.CLGS_GROUND_REQ);
    assert.equal(body.offset, offset);
    peer.send(pb.GSCL_GROUND_ACK, seq, { part: bytes.subarray(offset, offset + 200) });
  }
}

async function enter(t: TestContext) {
  const scene = await logIn(t);
  const entering = World.enter(scene.client);
  const { meshes, lastSeen } = await admit(scene.peer);
  assert.deepEqual([meshes, lastSeen], [true, undefined]);
  await serveMesh(scene.peer);
  return { ...scene, world: await entering };
}

test("heights are predicted and corrected, and the avatar's own speed counts", async (t) => {
  const { world, peer } = await enter(t);
  assert.deepEqual([world.mesh?.triangles.length, world.position, world.speed], [30, { x: 9.5, y: -2, z: 0 }, 100]);
  assert.deepEqual([world.walk({ x: 14, y: 2 }), world.walk({ x: 14, y: -2 }), world.position], [false, true, { x: 14, y: -2, z: 2 }]);
  assert.deepEqual((await peer.take(pb.CLGS_INPUT_NOT)).body.path, [68, 16]);

  peer.send(pb.GSCL_SNAPSHOT_NOT, 0, { view: 1, seq: 1, input: 1, corrections: 1, records: avatarAt(0, 2, 4, 4, 0) });
  await until(() => world.entity(9n));
  assert.deepEqual([world.position, world.speed, world.entity(9n)?.facing], [{ x: 0, y: 2, z: 4 }, 0, Math.PI / 2]);
  assert.deepEqual([world.walk({ x: 1, y: 2 }), world.walk({ x: 0, y: 2 })], [false, true]);
  assert.deepEqual([world.clear({ x: 0, y: 2 }, { x: 0, y: 6 }), world.clear({ x: 0, y: 2, z: 0 }, { x: 0, y: 6 })], [false, true]);
});

test("a facing is repeated, and then left out", async (t) => {
  const { world, peer } = await enter(t);
  assert.deepEqual([world.face(NaN), world.face(-Math.PI / 2)], [false, true]);
  for (let i = 0; i < 5; i++) assert.equal((await peer.take(pb.CLGS_INPUT_NOT)).body.facing, 13);
  world.walk({ x: 9, y: -2 });
  assert.equal((await peer.take(pb.CLGS_INPUT_NOT)).body.facing, 0);
});

test("after a resume the client says where it was, and still has the mesh", async (t) => {
  const { world, peer, accept } = await enter(t);
  peer.send(pb.GSCL_SNAPSHOT_NOT, 0, { view: 1, seq: 1, records: avatarAt(0, 2, 4, 0, 5) });
  await until(() => world.entity(9n));
  const old = world.zone;
  peer.events.closed("dropped");
  const next = await accept();
  next.send(pb.GSCL_RESUME_ACK, (await next.take(pb.CLGS_RESUME_REQ)).seq, { resumeToken: Uint8Array.of(2) });
  const { lastSeen } = await admit(next);
  assert.deepEqual([lastSeen?.zone, lastSeen?.x, lastSeen?.y, lastSeen?.z], ["yard", 0, 2, 4]);
  await until(() => world.zone !== old);
  assert.ok(world.mesh);
});

test("a gate waits for the next mesh, and so does walking", async (t) => {
  const { world, peer } = await enter(t);
  const passing = world.gate("cellar").then(() => world.mesh);
  const { seq } = await peer.take(pb.CLGS_GATE_REQ);
  peer.send(pb.GSCL_ZONE_NOT, 0, { ...zone, view: 2, ground: { ...zone.ground, digest: 8n } });
  peer.send(pb.GSCL_GATE_ACK, seq);
  await until(() => world.zone.view === 2);
  assert.equal(world.walk({ x: 9, y: -2 }), false);
  await serveMesh(peer);
  assert.ok((await passing) && world.walk({ x: 9, y: -2 }));
});

test("a malformed mesh fails the entry", async (t) => {
  const { client, peer } = await logIn(t);
  const refused = assert.rejects(World.enter(client), { code: "PROTOCOL_ERROR" });
  await admit(peer);
  await serveMesh(peer, Buffer.alloc(yard.length));
  await refused;
});

test("others glide up slopes, and turn the short way round", () => {
  const entities = new Entities(create(GSCL_ZONE_NOTSchema, zone));
  entities.apply({ seq: 1, tick: 10, records: avatarAt(12, -2, 1, 15, 5) }, 500);
  entities.apply({ seq: 2, tick: 11, records: avatarAt(14, -2, 2, 3, 5) }, 550);
  assert.deepEqual(entities.shownAt(entities.get(9n)!, 625), { x: 13, y: -2, z: 1.5 });
  assert.equal(entities.shownFacing(entities.get(9n)!, 625)?.toFixed(6), (Math.PI / 8).toFixed(6));
});
