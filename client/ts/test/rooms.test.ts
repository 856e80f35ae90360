// The lobby and a lockstep match on a real cluster.

import { Client } from "@lamina-mmo/client";
import { Match } from "@lamina-mmo/client/lockstep";
import * as pb from "@lamina-mmo/client/pb";
import { Lobby, type Room } from "@lamina-mmo/client/room";
import assert from "node:assert/strict";
import { test, type TestContext } from "node:test";
import { Arena } from "../../../game/web/src/arena/arena.js";
import { startCluster } from "./cluster.js";
import { startProxy } from "./proxy.js";
import { until } from "./wait.js";

async function logIn(t: TestContext, address: string, name: string): Promise<Lobby> {
  const client = await Client.connect(address);
  t.after(() => client.close());
  await client.login({ name, deviceKey: "k".repeat(32), create: true });
  return new Lobby(client);
}

async function play(room: Room) {
  const checksums = new Map<number, number>();
  const faults = { desync: false, inputBytes: 1 };
  const match = await Match.play(room, {
    newGame: (seed) => new Arena(seed, 1000),
    input: () => new Uint8Array(faults.inputBytes).fill(checksums.size >> 1),
    onConfirm({ number }, arena) {
      checksums.set(number, arena.checksum());
      if (faults.desync) arena.rand.uint32();
      faults.desync = false;
    },
  });
  await until(() => (room.spectator ? match.game : match.status.playing));
  return { match, checksums, faults };
}

/** Compares ten frames that nobody has played yet. */
async function agree(...members: Awaited<ReturnType<typeof play>>[]): Promise<void> {
  const last = Math.max(...members.map(({ match }) => match.status.confirmed)) + 10;
  await until(() => members.every(({ match }) => match.status.confirmed >= last));
  for (let frame = last - 9; frame <= last; frame++) assert.equal(new Set(members.map(({ checksums }) => checksums.get(frame))).size, 1);
}

test("three players on two servers share rooms", async (t) => {
  const { servers, stop } = await startCluster();
  t.after(stop);
  const proxy = await startProxy(t, servers[1].ws, 60);
  const [ann, bob, cat] = await Promise.all([logIn(t, servers[0].ws, "Ann"), logIn(t, proxy.ws, "Bob"), logIn(t, servers[1].addr, "Cat")]);

  await t.test("they list, match and leave", async () => {
    await assert.rejects(ann.create({ kind: "chess" }), { code: "NOT_FOUND" });
    const room = await ann.create({ kind: "arena", title: "First" });
    await until(async () => (await cat.list("arena")).some(({ title }) => title === "First"));
    const matched = await cat.match({ kind: "arena" });
    assert.equal(matched.info.id, room.info.id);
    await assert.rejects(cat.join({ room: "nowhere" }), { code: "NOT_FOUND" });
    assert.equal(cat.current, matched);
    await until(() => room.members.length === 2);
    await matched.leave();
    assert.deepEqual([cat.current, matched.ended?.code], [undefined, "LEFT"]);
    await until(() => room.members.length === 1);
  });

  await t.test("a party enters a hidden room together", async () => {
    const invited = new Promise<pb.GSCL_PARTY_INVITE_NOT>((resolve) => bob.client.on(pb.GSCL_PARTY_INVITE_NOT, resolve));
    const formed = new Promise<void>((resolve) => ann.client.on(pb.GSCL_PARTY_NOT, ({ members }) => members.length === 2 && resolve()));
    await ann.client.call(pb.CLGS_PARTY_INVITE_REQ, { name: "Bob" });
    await bob.client.call(pb.CLGS_PARTY_JOIN_REQ, { partyId: (await invited).partyId });
    await formed;
    const held = new Promise<pb.GSCL_ROOM_INVITE_NOT>((resolve) => bob.onInvite(resolve));
    const before = ann.current!;
    const { info } = await ann.create({ kind: "arena", hidden: true, party: true });
    assert.equal(before.ended?.code, "LEFT");
    assert.equal((await bob.join({ room: (await held).room!.id })).info.id, info.id);
    assert.ok((await cat.list()).every(({ id }) => id !== info.id));
  });

  const first = await play(ann.current!);
  const second = await play(bob.current!);
  const watcher = await play(await cat.join({ room: ann.current!.info.id, spectate: true }));

  await t.test("a distant player predicts, and agrees with the rest", async () => {
    await until(() => second.match.status.rollbacks > 0);
    await agree(first, second, watcher);
    assert.deepEqual([watcher.match.status.playing, watcher.match.game!.players.length], [false, 2]);
  });

  await t.test("one whose connection drops does not stall the rest, and comes back", async () => {
    proxy.cut();
    await agree(first, watcher);
    proxy.mend();
    await agree(first, second, watcher);
  });

  await t.test("a wrong state is repaired", async () => {
    const { loads } = second.match.status;
    second.faults.desync = true;
    await until(() => second.match.status.desync > 0 && second.match.status.loads > loads);
    await agree(first, second, watcher);
    assert.equal(first.match.status.desync, 0);
  });

  await t.test("a fault of the game ends its match and its stay", async () => {
    const ended = new Promise((resolve) => second.match.onEnd(resolve));
    second.faults.inputBytes = 2;
    assert.match(String(await ended), /an input has 2 bytes/);
    await until(() => first.match.game!.players.length === 1);
    assert.equal(bob.current, undefined);
  });
});
