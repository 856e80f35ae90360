// A saved match is:
//
//   "LAMINA-MATCH" | version, 1 byte | a LockstepRecording | CRC-32 (IEEE) of all before, big-endian

import { fromBinary } from "@bufbuild/protobuf";
import { type LockstepRecording, LockstepRecordingSchema } from "../pb/packets.js";
import { framesAfter, plainFrame, sameBytes } from "./frames.js";
import type { Frame, Game } from "./game.js";

const magic = new TextEncoder().encode("LAMINA-MATCH");
const version = 1;
const maxBytes = 16 << 20;

/** A match that a server has saved. */
export class Recording {
  readonly kind: string;
  readonly seed: bigint;
  readonly frameRate: number;
  readonly #body: LockstepRecording;

  /** Reads a saved match, or throws. */
  constructor(file: Uint8Array) {
    this.#body = parse(file);
    this.kind = this.#body.kind;
    this.seed = this.#body.seed;
    this.frameRate = this.#body.frameRate;
  }

  /** Yields the match's frames, from the first. */
  frames(): Generator<Frame> {
    return framesAfter(plainFrame(0, []), this.#body.checksums.length, this.#body.changes);
  }

  /** Plays the match, and returns its last state. It throws at the first frame whose checksum is not the one that the players had. */
  replay<G extends Game>(newGame: (seed: bigint) => G): G {
    const game = newGame(this.seed);
    for (const frame of this.frames()) {
      game.step(frame);
      const [got, agreed] = [game.checksum() >>> 0, this.#body.checksums[frame.number - 1]!];
      if (got !== agreed) throw new Error(`frame ${frame.number} has the checksum ${hex(got)}, and had ${hex(agreed)} in the match`);
    }
    return game;
  }
}

const hex = (checksum: number): string => checksum.toString(16).padStart(8, "0");

function parse(file: Uint8Array): LockstepRecording {
  const end = file.length - 4;
  if (end <= magic.length || !sameBytes(file.subarray(0, magic.length), magic)) throw new Error("this is not a saved match");
  if (file[magic.length] !== version) {
    throw new Error(`the match was saved in version ${file[magic.length]} of the format, and this program reads version ${version}`);
  }
  if (file.length > maxBytes) throw new Error(`a saved match has at most ${maxBytes} bytes`);
  if (crc32(file.subarray(0, end)) !== new DataView(file.buffer, file.byteOffset).getUint32(end)) throw new Error("the saved match is damaged or cut short");
  let body: LockstepRecording;
  try {
    body = fromBinary(LockstepRecordingSchema, file.subarray(magic.length + 1, end));
  } catch (cause) {
    throw new Error(`the saved match is malformed: ${cause}`, { cause });
  }
  const stray = body.changes.find(({ frame }, i) => frame <= (body.changes[i - 1]?.frame ?? 0) || frame > body.checksums.length);
  if (stray) throw new Error(`the saved match has a change out of place, at frame ${stray.frame}`);
  return body;
}

/** Browsers have none built in. */
function crc32(bytes: Uint8Array): number {
  let crc = -1;
  for (const byte of bytes) {
    crc ^= byte;
    for (let bit = 0; bit < 8; bit++) crc = (crc >>> 1) ^ (0xedb88320 & -(crc & 1));
  }
  return ~crc >>> 0;
}
