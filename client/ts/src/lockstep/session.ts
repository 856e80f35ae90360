import type { DescMessage, MessageInitShape } from "@bufbuild/protobuf";
import type { NoticeType } from "../packet.js";
import * as pb from "../pb/packets.js";
import { Download, cut } from "./chunks.js";
import { framesAfter, noInput, plainFrame } from "./frames.js";
import type { Frame, Game } from "./game.js";
import { Pace } from "./pace.js";
import { Timeline } from "./timeline.js";

const maxResultBytes = 4096;
const resultPauseMs = 250;

/** How a session stands. */
export interface Status {
  /** The player is in the match: it has caught up, and is no spectator. */
  readonly playing: boolean;
  /** The last sealed frame played. */
  readonly confirmed: number;
  /** The frame shown, which may be predicted. */
  readonly frame: number;
  /** Counts wrong guesses. */
  readonly rollbacks: number;
  /** Counts states taken from the server. */
  readonly loads: number;
  /** Counts bad snapshots. */
  readonly refusals: number;
  /** The last frame at which the server found this client's state wrong, or 0. */
  readonly desync: number;
}

/** Sends a packet, or loses it. It may not keep init, whose arrays change. */
export type Send = <Body extends DescMessage>(type: NoticeType<Body>, init: MessageInitShape<Body>) => void;

export type Push = pb.GSCL_LOCKSTEP_OFFER_NOT | pb.GSCL_LOCKSTEP_CHUNK_NOT | pb.GSCL_LOCKSTEP_FRAMES_NOT | pb.GSCL_LOCKSTEP_WANT_NOT;

/** One client's part in a match. It has no timer, clock or connection: packets and time are passed in. */
export class Session<G extends Game> {
  /** Follows each sealed frame. It is the place for what must not be rolled back. */
  onConfirm?: (frame: Frame, game: G) => void;

  readonly #rules: pb.GSCL_LOCKSTEP_START_ACK;
  readonly #newGame: (seed: bigint) => G;
  readonly #send: Send;
  readonly #pace: Pace;
  readonly #counts = { rollbacks: 0, loads: 0, refusals: 0, desync: 0 };
  /** The newest offer, and the download of its snapshot while that is under way. */
  #offer?: pb.GSCL_LOCKSTEP_OFFER_NOT;
  #download?: Download;
  /** That of the offer that the timeline began with. */
  #sync = 0;
  #line?: Timeline<G>;
  /** Those that the server may lack, up to the confirmed frame. */
  #checksums: number[] = [];
  #sentMs = -Infinity;
  /** The snapshot that this client last made as a donor. */
  #gift = { id: 0, frame: 0, data: noInput };
  /** The result that the game has given since the last state was loaded. */
  #ending?: { frame: number; result: Uint8Array; sentMs: number };

  constructor(nowMs: number, rules: pb.GSCL_LOCKSTEP_START_ACK, newGame: (seed: bigint) => G, send: Send) {
    this.#rules = rules;
    this.#newGame = newGame;
    this.#send = send;
    this.#pace = new Pace(nowMs, rules.frameRate);
  }

  /** Returns the START to send after a rejoin. */
  restart(): MessageInitShape<typeof pb.CLGS_LOCKSTEP_START_REQSchema> {
    return { sync: this.#offer?.sync ?? 0 };
  }

  /** The state to show, once the first has come. Do not change or keep it. */
  get game(): G | undefined {
    return this.#line?.shown;
  }

  get status(): Status {
    const line = this.#line;
    return { playing: line?.playing ?? false, confirmed: line?.confirmed.number ?? 0, frame: line?.shownFrame ?? 0, ...this.#counts };
  }

  /** Takes any of the server's lockstep pushes. */
  receive(push: Push): void {
    switch (push.$typeName) {
      case "lamina.GSCL_LOCKSTEP_OFFER_NOT":
        return this.#offered(push);
      case "lamina.GSCL_LOCKSTEP_CHUNK_NOT":
        return this.#fetched(push);
      case "lamina.GSCL_LOCKSTEP_FRAMES_NOT":
        return this.#sealed(push);
      case "lamina.GSCL_LOCKSTEP_WANT_NOT":
        return this.#donate(push);
    }
  }

  /**
   * Predicts up to the present, and sends what is due. Call it at least once a frame.
   * input is the state of the player's controls. What it throws is the game's own fault.
   */
  advance(nowMs: number, input: Uint8Array): void {
    const { inputBytes, inputDelay, rollbackWindow, frameRate } = this.#rules;
    if (input.length > inputBytes) throw new RangeError(`an input has ${input.length} bytes, and this kind of room takes ${inputBytes}`);
    const chunks = this.#download?.want(nowMs);
    if (chunks?.length) this.#send(pb.CLGS_LOCKSTEP_WANT_NOT, { sync: this.#offer!.sync, chunks });
    const line = this.#line;
    if (!line) return;
    const { inputs } = line;
    const [confirmed, made] = [line.confirmed.number, inputs.length];
    if (line.playing) {
      const depth = this.#pace.move(nowMs, inputDelay, line.shownFrame, confirmed + rollbackWindow) - confirmed;
      // At least one, so that a client that predicts nothing is still heard.
      while (inputs.length < Math.max(1, depth + inputDelay)) inputs.push(Uint8Array.from(input));
      line.predict(depth);
    }
    if (inputs.length > made || (nowMs - this.#sentMs) * frameRate >= 750) {
      this.#sentMs = nowMs;
      this.#send(pb.CLGS_LOCKSTEP_INPUT_NOT, { sync: this.#sync, confirmed, checksums: this.#checksums, inputs, clock: this.#pace.clock(nowMs) });
    }
    if (line.playing) this.#reportEnd(nowMs);
  }

  /** Repeats the player's result, as any packet may be lost. */
  #reportEnd(nowMs: number): void {
    const ending = this.#ending;
    if (!ending || nowMs - ending.sentMs < resultPauseMs) return;
    const { frame, result } = ending;
    if (result.length > maxResultBytes) throw new RangeError(`the game's result has ${result.length} bytes, and may have ${maxResultBytes}`);
    ending.sentMs = nowMs;
    this.#send(pb.CLGS_LOCKSTEP_RESULT_NOT, { sync: this.#sync, frame, result });
  }

  #sealed({ sync, after, through, changes, clock, clockFrame }: pb.GSCL_LOCKSTEP_FRAMES_NOT): void {
    const line = this.#line;
    if (!line || sync !== this.#sync || after > line.confirmed.number) return;
    this.#pace.echo(clock, clockFrame);
    const unheard = line.confirmed.number - after;
    this.#checksums.splice(0, this.#checksums.length - unheard);
    for (const frame of framesAfter(line.confirmed, through, changes)) {
      if (line.confirm(frame)) this.#counts.rollbacks++;
      this.#checksums.push(line.sure.checksum() >>> 0);
      const result = this.#ending ? undefined : line.sure.matchResult?.(frame.number);
      if (result) this.#ending = { frame: frame.number, result: Uint8Array.from(result), sentMs: -Infinity };
      this.onConfirm?.(frame, line.sure);
    }
  }

  #offered(offer: pb.GSCL_LOCKSTEP_OFFER_NOT): void {
    const { sync, seed } = offer;
    if (seed !== this.#rules.seed) return;
    if (sync > (this.#offer?.sync ?? 0)) {
      this.#offer = offer;
      this.#download = offer.frame === 0 ? undefined : new Download(offer.size);
      if (offer.desync !== 0) this.#counts.desync = offer.desync;
      if (offer.frame === 0) this.#begin(offer, this.#newGame(seed));
    } else if (sync === this.#offer?.sync && sync !== this.#sync && !this.#download) {
      this.#send(pb.CLGS_LOCKSTEP_REFUSE_NOT, { sync });
    }
  }

  #fetched({ sync, index, data }: pb.GSCL_LOCKSTEP_CHUNK_NOT): void {
    const offer = this.#offer;
    if (sync !== offer?.sync) return;
    const snapshot = this.#download?.put(index, data);
    if (!snapshot) return;
    this.#download = undefined;
    const game = this.#newGame(offer.seed);
    if (loads(game, snapshot, offer.checksum)) return this.#begin(offer, game);
    this.#counts.refusals++;
    this.#send(pb.CLGS_LOCKSTEP_REFUSE_NOT, { sync });
  }

  /** Goes on from the offer, whose state game is in. */
  #begin(offer: pb.GSCL_LOCKSTEP_OFFER_NOT, game: G): void {
    const frame = plainFrame(offer.frame, offer.inputs.map(({ player, data }) => ({ player, data })));
    this.#line = new Timeline(this.#rules.player, game, frame, this.#newGame(offer.seed));
    this.#sync = offer.sync;
    this.#checksums = [];
    this.#ending = undefined;
    this.#pace.reset();
    this.#counts.loads++;
  }

  #donate({ id, chunks }: pb.GSCL_LOCKSTEP_WANT_NOT): void {
    const line = this.#line;
    if (!line || id < this.#gift.id) return;
    if (id > this.#gift.id) this.#gift = { id, frame: line.confirmed.number, data: line.sure.save() };
    const { frame, data: snapshot } = this.#gift;
    for (const index of chunks) {
      const data = cut(snapshot, index);
      if (data) this.#send(pb.CLGS_LOCKSTEP_CHUNK_NOT, { id, index, data, frame, size: snapshot.length });
    }
  }
}

function loads(game: Game, snapshot: Uint8Array, checksum: number): boolean {
  try {
    game.load(snapshot);
    return game.checksum() >>> 0 === checksum;
  } catch {
    return false;
  }
}
