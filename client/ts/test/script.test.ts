// The client against a scripted server.

import { Client, type LaminaError } from "@lamina-mmo/client";
import * as pb from "@lamina-mmo/client/pb";
import { Lobby } from "@lamina-mmo/client/room";
import assert from "node:assert/strict";
import { test } from "node:test";
import * as game from "../../../game/web/src/pb/packets.js";
import { connect, frame, logIn } from "./script.js";
import { until } from "./wait.js";

test("frames may be cut anywhere, and a repeated push is dropped", async (t) => {
  const { peer, heard } = await logIn(t);
  const push = (seq: number, text: string) => frame(pb.GSCL_CHAT_NOT, seq, { text });
  for (let size = 1; size <= 50; size++) {
    const bytes = Buffer.concat([push(size, "once"), push(size, "again"), push(0, "world")]);
    for (let at = 0; at < bytes.length; at += size) peer.events.received(bytes.subarray(at, at + size));
    await until(() => heard.includes("world"));
    assert.deepEqual(heard.splice(0), ["once", "world"]);
  }
});

test("an answer and the pushes around it are seen in order", async (t) => {
  const { client, peer, heard } = await logIn(t);
  const caller = (async () => {
    await client.call(pb.CLGS_CHAT_REQ);
    heard.push("answer");
  })();
  peer.send(pb.GSCL_CHAT_NOT, 1, { text: "before" });
  peer.send(pb.GSCL_CHAT_ACK, 2);
  peer.send(pb.GSCL_CHAT_NOT, 2, { text: "after" });
  await caller;
  assert.deepEqual(heard, ["before", "answer", "after"]);
});

test("after a saved login is resumed, an answer to the earlier client does not count as a push", async (t) => {
  const { client: old, accept, dial } = await logIn(t);
  const saved = new Promise<string>((resolve) => old.onSave(resolve));
  old.call(pb.CLGS_CHAT_REQ).catch(() => {});
  const client = Client.resume(await saved, { dial });
  t.after(() => client.close());
  old.close();
  const heard: string[] = [];
  client.on(pb.GSCL_CHAT_NOT, ({ text }) => heard.push(text));

  async function resumeWith(token: number) {
    const peer = await accept();
    assert.deepEqual([...(await peer.take(pb.CLGS_RESUME_REQ)).body.resumeToken], [token]);
    peer.send(pb.GSCL_RESUME_ACK, 0, { resumeToken: Uint8Array.of(token + 1) });
    return peer;
  }
  const [first, second] = [await resumeWith(1), await resumeWith(2)];
  const profile = client.call(game.CLGS_PROFILE_REQ); // A game's answer may overtake earlier ones.
  second.send(game.GSCL_PROFILE_ACK, (await second.take(game.CLGS_PROFILE_REQ)).seq);
  await profile;
  second.send(pb.GSCL_CHAT_ACK, 2);
  second.send(pb.GSCL_CHAT_NOT, 1, { text: "heard" });
  await until(() => heard.length > 0 && first.closed);
});

test("a saved login whose latest server is gone resumes at the address that the first client was given", async (t) => {
  const { client: old, accept, dial } = await logIn(t);
  const saved = new Promise<string>((resolve) => old.onSave(resolve));
  old.call(pb.CLGS_CHAT_REQ).catch(() => {});
  const moved = JSON.stringify({ ...JSON.parse(await saved), address: "ws://gone.invalid" });
  old.close();
  const client = Client.resume(moved, {
    dial: (address, ...rest) => {
      if (address === "ws://gone.invalid") throw new Error("the server is gone");
      return dial(address, ...rest);
    },
  });
  t.after(() => client.close());
  assert.deepEqual([...(await (await accept()).take(pb.CLGS_RESUME_REQ)).body.resumeToken], [1]);
});

test("a player who finds no room to return to learns how its match has ended", async (t) => {
  const { client, peer } = await logIn(t);
  const lobby = new Lobby(client);
  const returned = lobby.return();
  peer.send(pb.GSCL_ROOM_RETURN_ACK, (await peer.take(pb.CLGS_ROOM_RETURN_REQ)).seq, { ending: { room: "duel", code: "MATCH_OVER" } });
  assert.equal(await returned, undefined);
  assert.equal(lobby.ending?.room, "duel");
});

test("a silent server is pinged, told of the pushes seen, and given up", async (t) => {
  const { peer, accept } = await logIn(t, { timeoutMs: 300 }, 20);
  peer.send(pb.GSCL_CHAT_NOT, 7);
  await peer.take(pb.CLGS_PING_REQ);
  assert.equal((await peer.take(pb.CLGS_PUSHES_SEEN_NOT)).body.lastPush, 7);
  const next = await accept();
  assert.ok(peer.closed);
  assert.equal((await next.take(pb.CLGS_RESUME_REQ)).body.lastPush, 7);
});

test("a resend that is turned away has an unknown outcome", async (t) => {
  const { client, peer, accept } = await logIn(t);
  const resent = client.call(pb.CLGS_CHAT_REQ);
  peer.events.closed("cut");
  const fresh = client.call(pb.CLGS_CHAT_REQ);
  const next = await accept();
  next.send(pb.GSCL_RESUME_ACK, 0, { resumeToken: Uint8Array.of(2) });
  for (const seq of [2, 3]) {
    assert.equal((await next.take(pb.CLGS_CHAT_REQ)).seq, seq);
  }
  for (const seq of [2, 3]) next.send(pb.GSCL_ERROR_ACK, seq, { code: "BUSY" });
  await Promise.all([assert.rejects(resent, { code: "OUTCOME_UNKNOWN" }), assert.rejects(fresh, { code: "BUSY" })]);
});

test("a soft move reads the old connection to its end", async (t) => {
  const { client, peer, accept, heard } = await logIn(t);
  const open = client.call(pb.CLGS_CHAT_REQ);
  const { seq } = await peer.take(pb.CLGS_CHAT_REQ);
  peer.send(pb.GSCL_REDIRECT_NOT, 0, { addrs: ["second"] });
  const second = await accept();
  assert.equal((await second.take(pb.CLGS_RESUME_REQ)).body.lastPush, 0);
  second.send(pb.GSCL_RESUME_ACK, 0, { resumeToken: Uint8Array.of(2), complete: true });
  second.send(pb.GSCL_CHAT_NOT, 1, { text: "numbered" });
  second.send(pb.GSCL_CHAT_NOT, 2, { text: "new" });
  peer.send(pb.GSCL_CHAT_NOT, 1, { text: "numbered" });
  peer.send(pb.GSCL_CHAT_NOT, 0, { text: "world" });
  assert.deepEqual([peer.closed, client.state.status], [false, "playing"]);
  peer.send(pb.GSCL_CLOSE_NOT, 0, { code: "REPLACED" });
  assert.equal((await second.take(pb.CLGS_CHAT_REQ)).seq, seq);
  second.send(pb.GSCL_CHAT_ACK, seq);
  await open;
  assert.deepEqual([client.serverId, ...heard], ["second", "numbered", "world", "new"]);
});

for (const replayed of [true, false]) {
  test(`an incomplete move ${replayed ? "drops replayed pushes" : "takes reused numbers"}`, async (t) => {
    const { client, peer, accept, heard } = await logIn(t);
    const open = client.call(pb.CLGS_CHAT_REQ);
    const { seq } = await peer.take(pb.CLGS_CHAT_REQ);
    peer.send(pb.GSCL_REDIRECT_NOT, 0, { addrs: ["second"] });
    const second = await accept();
    await second.take(pb.CLGS_RESUME_REQ);
    second.send(pb.GSCL_RESUME_ACK, 0, { resumeToken: Uint8Array.of(2), replayed });
    second.send(pb.GSCL_CHAT_NOT, 1, { text: "first" });
    second.send(pb.GSCL_CHAT_NOT, 2, { text: "second" });
    peer.send(pb.GSCL_CHAT_NOT, 1, { text: "old" });
    peer.send(pb.GSCL_CLOSE_NOT, 0, { code: "REPLACED" });
    await second.take(pb.CLGS_CHAT_REQ);
    second.send(pb.GSCL_CHAT_ACK, seq);
    await open;
    assert.deepEqual(heard, replayed ? ["old", "second"] : ["old", "first", "second"]);
  });
}

for (const ending of ["says goodbye", "drops", "falls silent"]) {
  test(`a move that needs a goodbye, if the old connection ${ending}`, async (t) => {
    const { client, peer, accept } = await logIn(t);
    const complete = new Promise((resolve) => client.onResume(resolve));
    peer.send(pb.GSCL_REDIRECT_NOT, 0, { addrs: ["second"] });
    const second = await accept();
    await second.take(pb.CLGS_RESUME_REQ);
    second.send(pb.GSCL_RESUME_ACK, 0, { resumeToken: Uint8Array.of(2), complete: true, needsGoodbye: true });
    if (ending === "says goodbye") peer.send(pb.GSCL_CLOSE_NOT, 0, { code: "REPLACED" });
    if (ending === "drops") peer.events.closed("cut");
    assert.equal(await complete, ending === "says goodbye");
    assert.equal(client.serverId, "second");
  });
}

test("a whisper that comes again is dropped, unless it has no id", async (t) => {
  const { peer, heard } = await logIn(t);
  for (const [i, id] of [7n, 7n, 0n, 0n].entries()) peer.send(pb.GSCL_CHAT_NOT, i + 1, { channel: pb.Channel.WHISPER, id, text: `push ${i + 1}` });
  await until(() => heard.includes("push 4"));
  assert.deepEqual(heard, ["push 1", "push 3", "push 4"]);
});

test("after a failed move the client stays", async (t) => {
  const { client, peer, accept } = await logIn(t);
  peer.send(pb.GSCL_REDIRECT_NOT, 0, { addrs: ["full"] });
  const full = await accept();
  const held = client.call(pb.CLGS_CHAT_REQ);
  assert.equal(peer.unread.length, 0);
  full.send(pb.GSCL_REDIRECT_NOT, 0, { addrs: ["full"] });
  peer.send(pb.GSCL_CHAT_ACK, (await peer.take(pb.CLGS_CHAT_REQ)).seq);
  await held;
  assert.deepEqual([client.serverId, client.state.status], ["first", "playing"]);
});

test("a hard move logs in afresh, and fails open requests", async (t) => {
  const { client, peer, accept } = await logIn(t);
  const open = client.call(pb.CLGS_CHAT_REQ);
  peer.send(pb.GSCL_REDIRECT_NOT, 0, { addrs: ["second"], fresh: true });
  const second = await accept();
  assert.equal((await second.take(pb.CLGS_LOGIN_REQ)).body.name, "Ann");
  peer.send(pb.GSCL_CLOSE_NOT, 0, { code: "REPLACED" });
  second.send(pb.GSCL_LOGIN_ACK, 0, { resumeToken: Uint8Array.of(2) });
  await assert.rejects(open, { code: "OUTCOME_UNKNOWN" });
  assert.equal(client.serverId, "second");
});

test("a login tries the next candidate, and is not sent round in circles", async (t) => {
  const { client, peer, accept } = await connect(t);
  const login = client.login({ name: "Ann" });
  peer.send(pb.GSCL_REDIRECT_NOT, 0, { addrs: ["quick", "mute"] });
  const [quick] = [await accept(), await accept()];
  for (const _ of ["small", "large"]) quick.send(pb.GSCL_PING_ACK, (await quick.take(pb.CLGS_PING_REQ)).seq);
  const { seq } = await quick.take(pb.CLGS_LOGIN_REQ);
  quick.send(pb.GSCL_ERROR_ACK, seq, { code: "SERVER_FULL" });
  for (let redirects = 1; redirects <= 8; redirects++) {
    const next = await accept();
    assert.equal(next.address, "mute");
    next.send(pb.GSCL_REDIRECT_NOT, 0, { addrs: ["mute"] });
    next.send(pb.GSCL_ERROR_ACK, seq, { code: "SERVER_FULL" });
  }
  await assert.rejects(login, { code: "SERVER_FULL" });
});

test("a login follows a redirect, and waits in the queue", async (t) => {
  const { client, peer, accept } = await connect(t);
  const login = client.login({ name: "Ann" });
  peer.send(pb.GSCL_REDIRECT_NOT, 0, { addrs: ["second"] });
  const second = await accept();
  const { seq } = await second.take(pb.CLGS_LOGIN_REQ);
  second.send(pb.GSCL_QUEUE_NOT, 0, { position: 3 });
  assert.deepEqual(client.state, { status: "queued", position: 3 });
  second.send(pb.GSCL_LOGIN_ACK, seq, { name: "Ann", resumeToken: Uint8Array.of(1) });
  assert.equal((await login).name, "Ann");
  assert.ok(peer.closed);
});

test("a resume waits in the queue, for longer than the timeout", async (t) => {
  const { client, peer, accept } = await logIn(t, { timeoutMs: 500 }, 20);
  peer.events.closed("cut");
  const next = await accept();
  next.send(pb.GSCL_QUEUE_NOT, 0, { position: 2 });
  assert.deepEqual(client.state, { status: "queued", position: 2 });
  for (const end = Date.now() + 700; Date.now() < end; ) next.send(pb.GSCL_PING_ACK, (await next.take(pb.CLGS_PING_REQ)).seq);
  next.send(pb.GSCL_RESUME_ACK, 0, { resumeToken: Uint8Array.of(2) });
  assert.equal(client.state.status, "playing");
});

test("a drop before LOGIN is answered ends the client", async (t) => {
  const { client, peer } = await connect(t);
  const login = client.login({ name: "Ann" });
  peer.events.closed("cut");
  await assert.rejects(login, { code: "NO_ANSWER" });
});

test("a dead token, or trying for too long, ends the client", async (t) => {
  for (const code of ["BAD_CREDENTIALS", "CONNECTION_FAILED"]) {
    const { client, peer, accept } = await logIn(t, code === "BAD_CREDENTIALS" ? {} : { reconnectForMs: 50, timeoutMs: 200 });
    const failure = client.call(pb.CLGS_CHAT_REQ).catch((error: LaminaError) => error);
    peer.events.closed("cut");
    if (code === "BAD_CREDENTIALS") (await accept()).send(pb.GSCL_ERROR_ACK, 0, { code });
    assert.equal(((await failure) as { cause?: LaminaError }).cause?.code, code);
  }
});

test("the window holds back what could not be resent", async (t) => {
  const { client, peer } = await logIn(t);
  const call = (signal?: AbortSignal) => client.call(pb.CLGS_CHAT_REQ, {}, { signal });
  for (let i = 0; i < 256 + 4095; i++) call().catch(() => {});
  assert.equal(peer.unread.length, 256);

  const impatient = new AbortController();
  const last = call(impatient.signal);
  await assert.rejects(call(), { code: "BUSY" });
  impatient.abort();
  await assert.rejects(last, { name: "AbortError" });

  // Seq 2 stays unanswered.
  for (let i = 1; i < peer.unread.length; i++) peer.send(pb.GSCL_CHAT_ACK, 2 + i);
  assert.equal(peer.unread.length, 1024);
});

test("what is not a frame ends the client", async (t) => {
  const { client, peer } = await logIn(t);
  peer.events.received(Buffer.from("HTTP/1.1 400 Bad Request"));
  assert.equal(client.state.status === "ended" && client.state.reason.code, "PROTOCOL_ERROR");
});
