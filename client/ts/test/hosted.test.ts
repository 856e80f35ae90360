// The guest of hosted maps on a real cluster. A robot of the load test is the volunteer.

import { Client } from "@lamina-mmo/client";
import { Guest, type Progress } from "@lamina-mmo/client/hosted";
import { Lobby } from "@lamina-mmo/client/room";
import type { Point, World } from "@lamina-mmo/client/world";
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { test, type TestContext } from "node:test";
import { lamina, startCluster } from "./cluster.js";
import { until } from "./wait.js";

async function enter(t: TestContext, address: string, name: string) {
  const client = await Client.connect(address);
  t.after(() => client.close());
  await client.login({ name, deviceKey: "k".repeat(32), create: true });
  const guest = await Guest.enter(await new Lobby(client).match({ kind: "isle" }));
  const progress: Progress[] = [];
  guest.onProgress((step) => progress.push(step));
  guest.world.onError(assert.fail);
  return { client, guest, world: guest.world, progress };
}

const own = (world: World) => world.entity(world.zone.avatar);
const distance = (a: Point, b: Point): number => Math.hypot(a.x - b.x, a.y - b.y);

/** Walks straight, as fast as the client allows, until the host has the avatar there. */
function walkTo(world: World, to: Point) {
  return until(() => {
    const at = world.position;
    const part = Math.min(1, 0.5 / distance(at, to));
    world.walk({ x: at.x + (to.x - at.x) * part, y: at.y + (to.y - at.y) * part });
    return distance(own(world)?.position ?? { x: -1, y: -1 }, to) === 0;
  });
}

test("two guests on two servers share hosted maps", async (t) => {
  const { servers, stop } = await startCluster();
  t.after(stop);
  const ann = await enter(t, servers[0].ws, "Ann");
  const bob = await enter(t, servers[1].addr, "Bob");
  const annToBob = () => bob.world.entity(ann.world.zone.avatar);
  const spawnPoint = ann.world.position;
  let pearls = 0;

  await t.test("the server hosts them, and one gathers a pearl", async () => {
    assert.equal(ann.guest.host, 0n);
    await until(() => annToBob()?.variables["name"] === "Ann" && own(ann.world));
    const places = ann.world.entities().flatMap((entity) => (entity.class === "pearl" ? [entity.position] : []));
    await walkTo(ann.world, places.sort((a, b) => distance(a, spawnPoint) - distance(b, spawnPoint))[0]!);
    pearls = await until(() => Number(annToBob()?.variables["pearls"]));
    await walkTo(ann.world, spawnPoint);
    await assert.rejects(ann.world.set("pearls", 99), { code: "FORBIDDEN" });
    assert.throws(() => ann.guest.command(new Uint8Array(513)), { code: "BAD_REQUEST" });
  });

  await t.test("they follow the map to a volunteer, and back when it is killed", async (t) => {
    const robot = spawn(lamina, ["loadtest", "--addr", servers[1].addr, "--scenario", "hosted", "--robots", "1", "--duration", "60s"], { stdio: "ignore" });
    t.after(() => robot.kill("SIGKILL"));
    await until(() => ann.guest.host !== 0n);
    await walkTo(ann.world, { x: 23, y: 20 });
    await until(() => annToBob()?.position.x === 23);
    robot.kill("SIGKILL");
    await until(() => ann.guest.host === 0n && ann.progress.at(-1)?.done === 4);
    await walkTo(ann.world, { x: 25, y: 20 });
    await until(() => annToBob()?.position.x === 25);
    assert.deepEqual(new Set(ann.progress.map(({ cause }) => cause)), new Set(["host"]));
  });

  await t.test("a refused gate leaves the avatar on its map", async () => {
    await assert.rejects(ann.world.gate("reef"), { code: "NOT_FOUND" });
    await walkTo(ann.world, { x: 37, y: 20 });
    await until(() => annToBob()?.position.x === 37);
  });

  await t.test("a gate reports its steps, and the pearls go along", async () => {
    ann.progress.length = 0;
    await ann.world.gate("reef");
    assert.deepEqual(ann.progress, [0, 1, 2, 3, 4].map((done) => ({ cause: "gate", done, steps: 4 })));
    assert.deepEqual([ann.guest.room.info.kind, ann.world.zone.zone, ann.world.position], ["reef", "reef", { x: 7, y: 20 }]);
    assert.ok(Number((await until(() => own(ann.world))).variables["pearls"]) >= pearls);
    await until(() => !annToBob());
    await walkTo(ann.world, { x: 8, y: 20 });
  });

  await t.test("the stay ends with the room", async () => {
    const ended = new Promise<{ code: string }>((resolve) => bob.guest.onEnd(resolve));
    await bob.guest.room.leave();
    assert.equal((await ended).code, "LEFT");
    assert.equal(bob.world.walk({ x: 20.25, y: 20 }), false);
    await ann.world.exit();
    assert.equal(ann.guest.room.lobby.current, undefined);
  });
});
