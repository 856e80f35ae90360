// A lockstep session with scripted packets and time, the sync test, and saved matches.

import { type DescMessage, type MessageInitShape, type MessageShape, create, fromBinary, toBinary } from "@bufbuild/protobuf";
import type { NoticeType } from "@lamina-mmo/client";
import { Rand } from "@lamina-mmo/client/fixed";
import { type Frame, Recording, Session, randomFrames, syncTest } from "@lamina-mmo/client/lockstep";
import * as pb from "@lamina-mmo/client/pb";
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { Arena, Key } from "../../../game/web/src/arena/arena.js";
import { ArenaMatch, lastFrame } from "../../../game/web/src/arena/match.js";

const seed = 7n;
const right = Uint8Array.of(Key.right);

/** Returns the session of player 1, in which a frame takes 20 ms. */
function script(balls = 3, newGame = (seed: bigint) => new Arena(seed, balls)) {
  const rules = create(pb.GSCL_LOCKSTEP_START_ACKSchema, { player: 1n, seed, frameRate: 50, inputDelay: 1, rollbackWindow: 8, inputBytes: 1 });
  let sent: { id: number; body: Uint8Array }[] = [];
  const session = new Session(0, rules, newGame, ({ id, schema }, init) => sent.push({ id, body: toBinary(schema, create(schema, init)) }));
  return {
    session,
    offer: (init: MessageInitShape<typeof pb.GSCL_LOCKSTEP_OFFER_NOTSchema>) => session.receive(create(pb.GSCL_LOCKSTEP_OFFER_NOTSchema, { sync: 1, seed, ...init })),
    seal: (init: MessageInitShape<typeof pb.GSCL_LOCKSTEP_FRAMES_NOTSchema>) => session.receive(create(pb.GSCL_LOCKSTEP_FRAMES_NOTSchema, { sync: 1, ...init })),
    chunk: (index: number, data: Uint8Array, sync = 1) => session.receive(create(pb.GSCL_LOCKSTEP_CHUNK_NOTSchema, { sync, index, data })),
    /** Returns the packets of a type that were sent since the last call. */
    take<Body extends DescMessage>(type: NoticeType<Body>): MessageShape<Body>[] {
      const taken = sent.filter(({ id }) => id === type.id);
      sent = [];
      return taken.map(({ body }) => fromBinary(type.schema, body));
    },
  };
}

test("a session predicts up to its window, and rolls back a wrong guess", () => {
  const { session, offer, seal, take } = script();
  offer({});
  seal({ through: 1, changes: [{ frame: 1, joined: [1n, 2n] }], clock: 1, clockFrame: 1 });
  for (let ms = 0; ms < 1000; ms += 20) session.advance(ms, right);
  assert.deepEqual([session.status.confirmed, session.status.frame], [1, 9]);
  const input = take(pb.CLGS_LOCKSTEP_INPUT_NOT).at(-1)!;
  assert.deepEqual([input.inputs.length, input.checksums.length], [9, 1]);

  const guessed = session.game!.checksum();
  seal({ after: 1, through: 2, changes: [{ frame: 2, changed: [{ player: 1n, data: right }] }] });
  assert.deepEqual([session.status.rollbacks, session.game!.checksum()], [0, guessed]);

  const late = { after: 2, through: 4, changes: [{ frame: 3, changed: [{ player: 2n, data: right }] }] };
  seal(late);
  seal(late);
  seal({ sync: 2, through: 6 });
  session.advance(1000, right);
  const truth = new Arena(seed, 3);
  for (let number = 1; number <= session.status.frame; number++) {
    const inputs = [1n, 2n].filter((player) => number > player).map((player) => ({ player, data: right }));
    truth.step({ number, joined: number === 1 ? [1n, 2n] : [], left: [], inputs });
  }
  assert.deepEqual([session.status.rollbacks, session.status.confirmed, session.game!.checksum()], [1, 4, truth.checksum()]);
  assert.equal(take(pb.CLGS_LOCKSTEP_INPUT_NOT).at(-1)!.checksums.length, 2);
  assert.throws(() => session.advance(1020, new Uint8Array(2)), /takes 1/);
});

test("a player repeats the result of a game that is over, and forgets it with its state", () => {
  const { session, offer, seal, take } = script(0, (seed) => new ArenaMatch(seed));
  const reports = (ms: number) => (session.advance(ms, right), take(pb.CLGS_LOCKSTEP_RESULT_NOT).map(({ frame, result }) => [frame, new TextDecoder().decode(result)]));
  offer({});
  seal({ through: lastFrame - 1, changes: [{ frame: lastFrame - 1, joined: [1n, 2n] }] });
  assert.deepEqual(reports(0), []);
  seal({ through: lastFrame + 5, changes: [{ frame: lastFrame + 1, left: [2n] }] });
  const report = [lastFrame, "1 0\n2 0\n"];
  assert.deepEqual([reports(20), reports(40), reports(280)], [[report], [], [report]]);
  offer({ sync: 2, inputs: [{ player: 1n }] });
  assert.deepEqual(reports(600), []);
});

test("a large snapshot passes from a donor to a newcomer over a link that loses half", () => {
  const [donor, newcomer] = [script(10_000), script(0)];
  donor.offer({});
  donor.seal({ through: 5 });
  const [checksum, size] = [donor.session.game!.checksum(), donor.session.game!.save().length];
  newcomer.offer({ frame: 5, checksum, size });
  const link = new Rand(1n);
  for (let ms = 0; !newcomer.session.game; ms += 20) {
    assert.ok(ms < 60_000);
    newcomer.session.advance(ms, right);
    for (const { chunks } of newcomer.take(pb.CLGS_LOCKSTEP_WANT_NOT)) {
      donor.session.receive(create(pb.GSCL_LOCKSTEP_WANT_NOTSchema, { id: 1, chunks }));
      donor.seal({ after: 5, through: 6 }); // the snapshot stays that of frame 5
    }
    for (const { index, data } of donor.take(pb.CLGS_LOCKSTEP_CHUNK_NOT).reverse()) if (link.below(2)) newcomer.chunk(index, data);
  }
  assert.deepEqual([newcomer.session.status.confirmed, newcomer.session.game.checksum()], [5, checksum]);
});

test("a session refuses a snapshot that does not load or is not the majority's", () => {
  const { session, offer, chunk, take } = script();
  offer({ seed: seed + 1n });
  for (const [i, data] of [Uint8Array.of(1, 2, 3), new Arena(seed, 3).save()].entries()) {
    const lie = { sync: i + 1, frame: 9, checksum: 1, size: data.length };
    offer(lie);
    chunk(0, data, lie.sync);
    offer(lie);
    assert.deepEqual(take(pb.CLGS_LOCKSTEP_REFUSE_NOT).map(({ sync }) => sync), [lie.sync, lie.sync]);
  }
  assert.deepEqual([session.game, session.status.refusals], [undefined, 2]);
});

test("the sync test passes the arena, and finds state that is not saved", () => {
  syncTest((seed) => new Arena(seed, 10), seed, 8, randomFrames(seed, 300, 8, 1));
  class Forgetful extends Arena {
    #steps = 0;
    override step(frame: Frame): void {
      super.step(frame);
      if (++this.#steps === 100) this.rand.uint32();
    }
  }
  assert.throws(() => syncTest((seed) => new Forgetful(seed, 1), seed, 1, randomFrames(seed, 300, 2, 1)), /frame 100 has another checksum/);
});

test("a match that Go has saved replays, unless the game or the file differs", () => {
  const file = readFileSync("../lockstep/testdata/arena.match");
  const recording = new Recording(file);
  assert.deepEqual([recording.kind, recording.frameRate, [...recording.frames()].length], ["arena", 30, 200]);
  assert.ok(recording.replay((seed) => new Arena(seed, 24)).players.length > 0);
  assert.throws(() => recording.replay((seed) => new Arena(seed, 23)), /frame 1 has the checksum/);
  for (let i = 0; i < file.length; i += 7) {
    assert.throws(() => new Recording(file.subarray(0, i)), /not a saved match|cut short/);
    assert.throws(() => new Recording(Uint8Array.from(file, (byte, at) => (at === i ? byte ^ 1 : byte))), /not a saved match|version|damaged/);
  }
});
