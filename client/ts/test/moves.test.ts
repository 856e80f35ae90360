// The client on a real cluster whose servers come and go.

import { Client, type Dial } from "@lamina-mmo/client";
import * as pb from "@lamina-mmo/client/pb";
import { World } from "@lamina-mmo/client/world";
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { test } from "node:test";
import { promisify } from "node:util";
import * as game from "../../../game/web/src/pb/packets.js";
import { dial } from "../src/dial-node.js";
import { lamina, startCluster } from "./cluster.js";
import { startProxy } from "./proxy.js";
import { until } from "./wait.js";

test("a client ranks servers, is redirected, moves, and outlives its server", async (t) => {
  const { servers, stop } = await startCluster();
  t.after(stop);
  const [one, two] = servers;
  const order = (lua: string) => promisify(execFile)(lamina, ["console", "--socket", one.console, "-e", lua]);
  const far = await startProxy(t, one.ws, 200);
  const detour: Dial = (address, events) => dial(new URL(address).port === new URL(one.ws).port ? far.ws : address, events);
  const picker = await Client.connect(two.ws, { dial: detour });
  t.after(() => picker.close());
  const ranked = await until(async () => ((list) => list.length === 2 && list)(await picker.servers()) || undefined);
  assert.deepEqual([ranked[0]?.id, ranked[1]?.id], [two.id, one.id]);

  await order(`cluster.drain("${one.id}")`);
  await until(async () => (await picker.call(pb.CLGS_SERVERS_REQ)).servers.some(({ active }) => !active));
  const client = await Client.connect(one.ws);
  t.after(() => client.close());
  const resumes: boolean[] = [];
  client.onResume((complete) => resumes.push(complete));
  await client.login({ name: "Ann", deviceKey: "k".repeat(32), create: true });
  assert.equal(client.serverId, two.id);
  await order(`cluster.activate("${one.id}")`);
  const world = await World.enter(client);
  const place = { x: world.position.x + 1, y: world.position.y };
  world.walk(place);
  await until(() => world.entity(world.zone.avatar)?.position.x === place.x);

  for (const [to, hard] of [[one, false], [two, true]] as const) {
    const left = world.zone;
    await until(() => order(`players.move("Ann", "${to.id}", ${hard})`).catch(() => undefined));
    await until(() => client.serverId === to.id && world.zone !== left);
    assert.deepEqual(world.position, place);
  }

  process.kill(two.pid, "SIGKILL");
  assert.equal((await client.call(game.CLGS_UPDATE_HP_REQ, { delta: -5 })).hp, 95);
  assert.deepEqual([client.serverId, ...resumes], [one.id, true, false, false]);
});
