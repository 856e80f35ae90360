// The client against a real cluster.

import { Client, LaminaError, type Options } from "@lamina-mmo/client";
import * as pb from "@lamina-mmo/client/pb";
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import * as path from "node:path";
import { after, before, describe, test, type TestContext } from "node:test";
import { promisify } from "node:util";
import * as game from "../../../game/web/src/pb/packets.js";
import { lamina, type Server, startCluster } from "./cluster.js";
import { startProxy } from "./proxy.js";
import { until } from "./wait.js";

const run = promisify(execFile);

async function play(t: TestContext, address: string, name: string, options?: Options) {
  const client = await Client.connect(address, options);
  t.after(() => client.close());
  const heard: string[] = [];
  const resumes: boolean[] = [];
  client.on(pb.GSCL_CHAT_NOT, ({ text }) => heard.push(text));
  client.onResume((complete) => resumes.push(complete));
  await client.login({ name, deviceKey: "k".repeat(32), create: true });
  return {
    client,
    heard,
    resumes,
    gold: async () => (await client.call(game.CLGS_PROFILE_REQ)).gold,
    whisper: (to: string, text: string) => client.call(pb.CLGS_CHAT_REQ, { channel: pb.Channel.WHISPER, to, text }),
  };
}

describe("on a cluster", { concurrency: true }, () => {
  let one: Server, two: Server, stop: (() => Promise<void>) | undefined;
  before(async () => {
    const cluster = await startCluster();
    [one, two] = cluster.servers;
    stop = cluster.stop;
  });
  after(() => stop?.());

  for (const transport of ["ws", "addr"] as const) {
    test(`calls, refusals and logout over ${transport}`, async (t) => {
      const { client } = await play(t, one[transport], `Ann${transport}`);
      assert.equal(client.serverId, one.id);
      assert.equal((await client.call(game.CLGS_UPDATE_HP_REQ, { delta: -5 })).hp, 95);
      await assert.rejects(client.call(game.CLGS_BUY_REQ, { item: "sword", count: 9n }), { code: "NOT_ENOUGH_GOLD" });
      await assert.rejects(client.call(game.CLGS_UPDATE_HP_REQ, { delta: 2 ** 40 }), { code: "BAD_REQUEST" });
      const payload = new Uint8Array(60_000).fill(7);
      assert.deepEqual((await client.call(pb.CLGS_PING_REQ, { payload })).payload, payload);

      await client.logout();
      assert.equal(client.state.status === "ended" && client.state.reason.code, "LOGGED_OUT");
      await assert.rejects(client.call(game.CLGS_PROFILE_REQ), { code: "NO_ANSWER" });
    });
  }

  test("more requests than a mailbox holds run in order", async (t) => {
    const { client } = await play(t, one.ws, "Burst");
    const acks = await Promise.all(Array.from({ length: 400 }, () => client.call(game.CLGS_UPDATE_HP_REQ, { delta: 1 })));
    acks.forEach(({ hp }, i) => assert.equal(hp, 101 + i));
  });

  for (const where of ["same", "other"]) {
    test(`a write whose answer was lost takes effect once, resent to the ${where} server`, async (t) => {
      const proxy = await startProxy(t, one.ws);
      const giver = await play(t, proxy.ws, `Giver${where}`, { fallbacks: where === "other" ? [two.ws] : [] });
      const taker = await play(t, two.ws, `Taker${where}`);
      proxy.deafen();
      const gift = giver.client.call(game.CLGS_SEND_GOLD_REQ, { to: `Taker${where}`, amount: 10n });
      await until(async () => (await taker.gold()) === 1010n);
      proxy.cut();
      if (where === "same") proxy.mend();

      assert.equal((await gift).gold, 990n);
      assert.deepEqual([await giver.gold(), await taker.gold()], [990n, 1010n]);
      assert.equal(giver.client.serverId, where === "same" ? one.id : two.id);
      assert.deepEqual(giver.resumes, [where === "same"]);
    });
  }

  test("missed whispers are replayed, once and in order", async (t) => {
    const proxy = await startProxy(t, one.ws);
    const away = await play(t, proxy.ws, "Away");
    const friend = await play(t, two.ws, "Friend");
    await friend.whisper("Away", "seen");
    await until(() => away.heard.length === 1);
    proxy.deafen();
    await friend.whisper("Away", "lost on the way");
    proxy.cut();
    await until(() => away.client.state.status === "reconnecting");
    assert.throws(() => away.client.send(pb.CLGS_INPUT_NOT), { code: "UNAVAILABLE" });
    await friend.whisper("Away", "while away");
    proxy.mend();
    await until(() => away.resumes.length > 0);
    await friend.whisper("Away", "back");
    await until(() => away.heard.includes("back"));
    assert.deepEqual(away.heard, ["seen", "lost on the way", "while away", "back"]);
  });

  /** Resumes in a new client, and collects what that one is told. */
  function resume(t: TestContext, saved: string, options?: Options) {
    const client = Client.resume(saved, options);
    t.after(() => client.close());
    const told = { heard: [] as string[], rosters: [] as string[][], resumes: [] as boolean[], saved };
    client.on(pb.GSCL_CHAT_NOT, ({ text }) => told.heard.push(text));
    client.on(pb.GSCL_PARTY_NOT, ({ members }) => told.rosters.push(members));
    client.onResume((complete) => told.resumes.push(complete));
    client.onSave((latest) => (told.saved = latest));
    return { client, told };
  }
  const endOf = (client: Client) => until(() => (client.state.status === "ended" ? client.state.reason.code : undefined));

  for (const where of ["same", "other"]) {
    test(`a saved login goes on in a new client on the ${where} server, with its party and the pushes that it missed`, async (t) => {
      const [name, friendName] = [`Saver${where}`, `Mate${where}`];
      const proxy = await startProxy(t, one.ws);
      const old = await play(t, proxy.ws, name);
      const friend = await play(t, two.ws, friendName);
      const say = (text: string) => friend.client.call(pb.CLGS_CHAT_REQ, { channel: pb.Channel.PARTY, text });
      let saved = "";
      old.client.onSave((latest) => (saved = latest));
      const invited = new Promise<pb.GSCL_PARTY_INVITE_NOT>((resolve) => friend.client.on(pb.GSCL_PARTY_INVITE_NOT, resolve));
      await old.client.call(pb.CLGS_PARTY_INVITE_REQ, { name: friendName });
      await friend.client.call(pb.CLGS_PARTY_JOIN_REQ, { partyId: (await invited).partyId });
      await say("seen");
      await until(() => old.heard.includes("seen"));
      old.client.close();
      if (where === "other") proxy.cut();
      await say("missed");

      for (const [i, expected] of [["missed", "back"], ["back"]].entries()) {
        const { client, told } = resume(t, saved, { fallbacks: where === "other" ? [two.ws] : [] });
        assert.equal((await client.call(game.CLGS_UPDATE_HP_REQ, { delta: 1 })).hp, 101 + i);
        await say("back");
        await until(() => told.heard.includes("back"));
        assert.deepEqual(told.heard, expected);
        assert.deepEqual(told.rosters.at(-1), [name, friendName]);
        assert.deepEqual(told.resumes, [false]);
        assert.equal(client.serverId, where === "same" ? one.id : two.id);
        client.close();
        saved = told.saved;
      }
    });
  }

  test("a saved login that is out of date reuses no request number, and works only once", async (t) => {
    const original = await play(t, one.ws, "Copied");
    let saved = "";
    original.client.onSave((latest) => (saved ||= latest));
    for (let i = 0; i < 5; i++) await original.client.call(game.CLGS_UPDATE_HP_REQ, { delta: 1 });

    const copy = resume(t, saved, { reconnectForMs: 0 });
    assert.equal((await copy.client.call(game.CLGS_UPDATE_HP_REQ, { delta: 1 })).hp, 106);
    assert.equal(await endOf(original.client), "REPLACED");
    assert.equal(await endOf(resume(t, saved).client), "BAD_CREDENTIALS");
    await copy.client.logout();
    assert.equal(await endOf(resume(t, copy.told.saved).client), "BAD_CREDENTIALS");
    for (const unreadable of ["", "null", "{}"]) assert.throws(() => Client.resume(unreadable), { code: "BAD_REQUEST" });
  });

  test("a second login ends the first client for good", async (t) => {
    const { client } = await play(t, one.ws, "Twice");
    await play(t, two.ws, "Twice");
    await until(() => client.state.status !== "playing");
    assert.equal(client.state.status === "ended" && client.state.reason.code, "REPLACED");
  });

  test("a kick ends the client, with its reason", async (t) => {
    const { client } = await play(t, one.ws, "Rude");
    await run(lamina, ["console", "--socket", one.console, "-e", `players.kick("Rude", "manners")`]);
    const reason = await until(() => (client.state.status === "ended" ? client.state.reason : undefined));
    assert.equal(reason.code, "KICKED");
    assert.match(reason.message, /manners/);
  });

  test("a failure to connect names its cause", async (t) => {
    await assert.rejects(Client.connect(one.ws, { game: "chess" }), (e) => e instanceof LaminaError && /chess|game/.test(e.message));
    await assert.rejects(Client.connect("nowhere"), { code: "CONNECTION_FAILED", message: /host:port/ });
    const proxy = await startProxy(t, one.ws);
    proxy.deafen();
    await assert.rejects(Client.connect(proxy.ws, { timeoutMs: 50 }), { code: "CONNECTION_FAILED", message: /did not answer/ });
  });

  test("the packed client compiles and runs elsewhere, with a game's own packets", async (t) => {
    const dir = fs.mkdtempSync(path.join(tmpdir(), "studio-"));
    t.after(() => fs.rmSync(dir, { recursive: true }));
    const packed = await run("npm", ["pack", "--silent", "--ignore-scripts", "--pack-destination", dir]);
    fs.cpSync("../../game/web/src/pb", path.join(dir, "pb"), { recursive: true });
    fs.writeFileSync(path.join(dir, "main.ts"), studioGame(one.ws));
    fs.writeFileSync(path.join(dir, "package.json"), `{"type": "module"}`);

    await run("npm", ["install", "--prefer-offline", "--no-audit", `./${packed.stdout.trim()}`], { cwd: dir });
    await run("tsc", ["--strict", "--target", "es2022", "--module", "nodenext", "main.ts"], { cwd: dir });
    assert.equal((await run("node", ["main.js"], { cwd: dir })).stdout, "107\n");
  });
});

const studioGame = (address: string) => `
  import { Client } from "@lamina-mmo/client";
  import { CLGS_UPDATE_HP_REQ, GSCL_INVENTORY_NOT } from "./pb/packets.js";

  const client = await Client.connect("${address}");
  await client.login({ name: "Studio", password: "open sesame", create: true });
  const hp: number = (await client.call(CLGS_UPDATE_HP_REQ, { delta: 7 })).hp;
  console.log(String(hp));
  await client.logout();

  async function mistakes() {
    // @ts-expect-error: the request has no such field
    await client.call(CLGS_UPDATE_HP_REQ, { gold: 1 });
    // @ts-expect-error: nor has its answer
    (await client.call(CLGS_UPDATE_HP_REQ)).gold;
    // @ts-expect-error: a push is no request
    await client.call(GSCL_INVENTORY_NOT);
  }
`;
