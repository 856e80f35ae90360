// The world's client on a real cluster.

import { Client } from "@lamina-mmo/client";
import * as pb from "@lamina-mmo/client/pb";
import { type Point, World } from "@lamina-mmo/client/world";
import assert from "node:assert/strict";
import { test, type TestContext } from "node:test";
import { startCluster } from "./cluster.js";
import { until } from "./wait.js";

async function enter(t: TestContext, address: string, name: string) {
  const client = await Client.connect(address);
  t.after(() => client.close());
  await client.login({ name, deviceKey: "k".repeat(32), create: true });
  return { client, world: await World.enter(client) };
}

/** Walks along the road, as fast as the client allows, until the server has the avatar there. */
function walkTo(world: World, x: number) {
  return until(() => {
    const at = world.position;
    world.walk({ x: at.x + Math.max(-0.25, Math.min(0.25, x - at.x)), y: at.y });
    return world.entity(world.zone.avatar)?.position.x === x;
  });
}

test("two players on two servers share a world", async (t) => {
  const { servers, stop } = await startCluster();
  t.after(stop);
  const [{ world: ann, client }, { world: bob }] = await Promise.all([enter(t, servers[0].ws, "Ann"), enter(t, servers[1].addr, "Bob")]);
  const corrections: Point[] = [];
  ann.onCorrection((position) => corrections.push(position));
  const annToBob = () => bob.entity(ann.zone.avatar);
  const start = ann.position;

  await t.test("they see each other walk, and their variables", async () => {
    await until(() => annToBob()?.variables["name"] === "Ann");
    await walkTo(ann, start.x + 4);
    await until(() => bob.shownAt(annToBob()!).x === start.x + 4);
    assert.equal(ann.walk({ x: start.x + 14, y: start.y }), false);
    assert.deepEqual(corrections, []);

    await ann.set("emote", "wave");
    await until(() => annToBob()?.variables["emote"] === "wave");
    await assert.rejects(ann.set("health", 999), { code: "FORBIDDEN" });
    await assert.rejects(ann.set("emote", 1), { code: "BAD_REQUEST" });
    await assert.rejects(ann.gate("forest"), { code: "NOT_FOUND" });
  });

  await t.test("a move that the server refuses is corrected", async () => {
    client.send(pb.CLGS_INPUT_NOT, { view: ann.zone.view, path: [0, 0], input: 1_000_000 });
    assert.deepEqual(await until(() => corrections[0]), { x: start.x + 4, y: start.y });
  });

  await t.test("one whose server dies enters again on the other", async () => {
    const old = bob.zone;
    process.kill(servers[1].pid, "SIGKILL");
    await until(() => bob.zone !== old && annToBob());
    await walkTo(bob, start.x - 2);
    await until(() => ann.entity(bob.zone.avatar)?.position.x === start.x - 2);
    assert.equal(ann.entities().filter((entity) => entity.class === "avatar").length, 2);
  });

  await t.test("a gate leads to another zone", async () => {
    await ann.exit();
    await until(() => !annToBob());
    await walkTo(bob, 2);
    await bob.gate("cave");
    assert.equal(bob.zone.zone, "cave");
    await until(() => bob.entity(bob.zone.avatar)?.variables["name"] === "Bob");
  });
});
