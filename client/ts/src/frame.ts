// A frame is big-endian:
//
//   length of the body (4) | id (2) | route (1) | flags (1) | seq (4) | body

import { create, fromBinary, toBinary } from "@bufbuild/protobuf";
import type { DescMessage, MessageInitShape, MessageShape } from "@bufbuild/protobuf";
import { LaminaError, withCode } from "./errors.js";
import type { PacketType } from "./packet.js";
import { GSCL_ERROR_ACK } from "./pb/packets.js";

/** The seq of what stands outside the numbering: HELLO, RESUME, heartbeats and NOTs. */
export const unnumbered = 0;

export const headerSize = 12;
const maxBody = 16 << 20;
const routes = { CLGS: 0x12, GSCL: 0x21, CLCL: 0x11 };

export interface Frame {
  id: number;
  seq: number;
  body: Uint8Array;
}

const view = (bytes: Uint8Array) => new DataView(bytes.buffer, bytes.byteOffset, bytes.byteLength);

/** Returns an unnumbered frame. */
export function encode<Body extends DescMessage>(type: PacketType<Body>, init?: MessageInitShape<Body>): Uint8Array {
  let body: Uint8Array;
  try {
    body = toBinary(type.schema, create(type.schema, init));
  } catch (thrown) {
    throw withCode("BAD_REQUEST", thrown);
  }
  const frame = new Uint8Array(headerSize + body.length);
  const header = view(frame);
  header.setUint32(0, body.length);
  header.setUint16(4, type.id);
  header.setUint8(6, routes[type.route]);
  frame.set(body, headerSize);
  return frame;
}

export function setSeq(frame: Uint8Array, seq: number): void {
  view(frame).setUint32(8, seq);
}

export function decode<Body extends DescMessage>(type: PacketType<Body>, frame: Frame): MessageShape<Body> {
  if (frame.id !== type.id) {
    throw new LaminaError("PROTOCOL_ERROR", `the server sent packet ${frame.id} in place of ${type.schema.name}`);
  }
  try {
    return fromBinary(type.schema, frame.body);
  } catch (cause) {
    throw new LaminaError("PROTOCOL_ERROR", `the server's ${type.schema.name} is malformed`, { cause });
  }
}

/** Returns the ACK in frame, or throws the refusal that came in its place. */
export function decodeAnswer<Ack extends DescMessage>(ack: PacketType<Ack>, frame: Frame): MessageShape<Ack> {
  if (frame.id !== GSCL_ERROR_ACK.id) return decode(ack, frame);
  const { code, message } = decode(GSCL_ERROR_ACK, frame);
  throw new LaminaError(code, message);
}

/** Cuts a stream of bytes into frames. */
export class FrameReader {
  #chunks: Uint8Array[] = [];
  #size = 0;
  /** Chunks are joined only once there is this much, so a large frame is copied once. */
  #needed = headerSize;

  *read(chunk: Uint8Array): Generator<Frame> {
    this.#chunks.push(chunk);
    this.#size += chunk.length;
    if (this.#size < this.#needed) return;

    let rest = join(this.#chunks, this.#size);
    for (this.#needed = frameSize(rest); rest.length >= this.#needed; this.#needed = frameSize(rest)) {
      const header = view(rest);
      yield { id: header.getUint16(4), seq: header.getUint32(8), body: rest.subarray(headerSize, this.#needed) };
      rest = rest.subarray(this.#needed);
    }
    this.#chunks = rest.length > 0 ? [rest] : [];
    this.#size = rest.length;
  }
}

/** Returns the size of the first frame, as far as it is known. */
function frameSize(bytes: Uint8Array): number {
  if (bytes.length < headerSize) return headerSize;
  const length = view(bytes).getUint32(0);
  if (length > maxBody) {
    const message = `a frame of ${length} bytes is over the limit of ${maxBody}: is this a Lamina server's client port?`;
    throw new LaminaError("PROTOCOL_ERROR", message);
  }
  return headerSize + length;
}

function join(chunks: Uint8Array[], size: number): Uint8Array {
  if (chunks.length === 1) return chunks[0]!;
  const whole = new Uint8Array(size);
  let at = 0;
  for (const chunk of chunks) {
    whole.set(chunk, at);
    at += chunk.length;
  }
  return whole;
}
