// Takes snapshots apart. Their layout is drawn in the server's internal/replica/snapshot/record.go.

import { LaminaError } from "../errors.js";

/** What sender and receiver must agree on. */
export interface Format {
  /** The highest x and y, in steps. */
  readonly width: number;
  readonly height: number;
  /** The highest z, if the zone is not flat. */
  readonly rise?: number;
  /** For each variable of each class, whether it holds text. */
  readonly classes: readonly (readonly boolean[])[];
  /** The highest handle, if not the usual. */
  readonly handles?: bigint;
}

/** An entity as the wire has it: positions and numbers are in steps. */
export interface Copy {
  readonly id: bigint;
  readonly class: number;
  readonly owner: bigint;
  /** Of two copies with one id, the higher is the real one. */
  readonly stamp: bigint;
  x: number;
  y: number;
  z: number;
  readonly values: (bigint | string)[];
}

const [move, create, remove] = [0n, 2n, 3n];
const positionBit = 1n;
const maxHandle = 1n << 20n;
const utf8 = new TextDecoder("utf-8", { ignoreBOM: true });

const malformed = (fault: string) => new LaminaError("PROTOCOL_ERROR", `malformed snapshot: ${fault}`);
const bitsOf = (n: number) => 32 - Math.clz32(n);

/** The receiving end of one view. */
export class Replica {
  /** By handle, in the order of their creates. */
  readonly copies = new Map<bigint, Copy>();
  /** Of the last snapshot that was applied. */
  seq = 0;

  constructor(private readonly format: Format) {}

  /** Takes a snapshot, and returns false for one that a later one has overtaken. After it throws, the replica is of no more use. */
  apply(seq: number, records: Uint8Array): boolean {
    if (seq <= this.seq) return false;
    const reader = new Reader(records);
    for (let handle = 0n; !reader.done; ) {
      const head = reader.varint();
      handle += head >> 2n;
      this.#applyRecord(reader, handle, head & 3n);
    }
    this.seq = seq;
    return true;
  }

  #applyRecord(reader: Reader, handle: bigint, op: bigint): void {
    if (handle > (this.format.handles ?? maxHandle)) throw malformed(`handle ${handle} is too high`);
    if (op === create || op === remove) this.copies.delete(handle);
    if (op === remove) return;
    if (op === create) this.copies.set(handle, this.#readBlank(reader));
    const copy = this.copies.get(handle);
    if (!copy) throw malformed(`nothing has handle ${handle}`);
    this.#readFields(reader, copy, op === move ? positionBit : reader.varint());
  }

  #readBlank(reader: Reader): Copy {
    const [id, index, owner, stamp] = [reader.varint(), Number(reader.varint()), reader.int64(), reader.int64()];
    const texts = this.format.classes[index];
    if (!texts) throw malformed(`there is no class ${index}`);
    return { id, class: index, owner, stamp, x: 0, y: 0, z: 0, values: texts.map((text) => (text ? "" : 0n)) };
  }

  #readFields(reader: Reader, copy: Copy, mask: bigint): void {
    if (mask >= 2n << BigInt(copy.values.length)) throw malformed(`class ${copy.class} has no such variable`);
    if (mask & positionBit) this.#readPosition(reader, copy);
    for (let i = 0, rest = mask >> 1n; rest > 0n; i++, rest >>= 1n) {
      if (rest & 1n) copy.values[i] = typeof copy.values[i] === "string" ? reader.text() : reader.zigzag();
    }
  }

  #readPosition(reader: Reader, copy: Copy): void {
    const { width, height, rise = 0 } = this.format;
    const bytes = reader.bytes(Math.ceil((bitsOf(width) + bitsOf(height) + bitsOf(rise)) / 8));
    const all = bytes.reduceRight((high, byte) => (high << 8n) | BigInt(byte), 0n);
    copy.x = Number(BigInt.asUintN(bitsOf(width), all));
    copy.y = Number(BigInt.asUintN(bitsOf(height), all >> BigInt(bitsOf(width))));
    copy.z = Number(all >> BigInt(bitsOf(width) + bitsOf(height)));
    if (copy.x > width || copy.y > height || copy.z > rise) throw malformed("a position is out of bounds");
  }
}

class Reader {
  #at = 0;

  constructor(private readonly source: Uint8Array) {}

  get done(): boolean {
    return this.#at === this.source.length;
  }

  bytes(count: number): Uint8Array {
    if (count > this.source.length - this.#at) throw malformed("a record is cut short");
    return this.source.subarray(this.#at, (this.#at += count));
  }

  varint(): bigint {
    for (let n = 0n, shift = 0n; ; shift += 7n) {
      const byte = this.source[this.#at++];
      if (byte === undefined) throw malformed("a record is cut short");
      if (shift === 63n && byte > 1) throw malformed("a number has over 64 bits");
      n |= BigInt(byte & 0x7f) << shift;
      if (byte < 0x80) return n;
    }
  }

  int64(): bigint {
    return BigInt.asIntN(64, this.varint());
  }

  zigzag(): bigint {
    const n = this.varint();
    return (n >> 1n) ^ -(n & 1n);
  }

  text(): string {
    return utf8.decode(this.bytes(Number(this.varint())));
  }
}
