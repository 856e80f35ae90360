// Moves a snapshot over a link that loses and reorders packets.
// The receiver asks for the chunks that it lacks, so the sender keeps no state but the bytes.

const maxSnapshot = 1 << 20;
const chunkBytes = 8 << 10;
/** The most chunks that are asked for at once. */
const burst = 8;
/** Keeps a transfer below a connection's limit of bytes a second. */
const burstPauseMs = 100;
const retryPauseMs = 500;

const count = (size: number): number => Math.max(1, Math.ceil(size / chunkBytes));

/** Returns a chunk of a snapshot, if it has one of that index. */
export function cut(snapshot: Uint8Array, index: number): Uint8Array | undefined {
  return index < count(snapshot.length) ? snapshot.subarray(index * chunkBytes, (index + 1) * chunkBytes) : undefined;
}

/** Gathers one snapshot. */
export class Download {
  readonly #data: Uint8Array;
  readonly #lacking: Set<number>;
  #asked: number[] = [];
  #askedMs = -Infinity;

  constructor(size: number) {
    if (size > maxSnapshot) throw new RangeError(`a snapshot has ${size} bytes, and the limit is ${maxSnapshot}`);
    this.#data = new Uint8Array(size);
    this.#lacking = new Set(Array(count(size)).keys());
  }

  /** Returns the chunks to ask for now, if any. */
  want(nowMs: number): number[] {
    const pauseMs = this.#asked.some((index) => this.#lacking.has(index)) ? retryPauseMs : burstPauseMs;
    if (nowMs - this.#askedMs < pauseMs) return [];
    this.#askedMs = nowMs;
    return (this.#asked = [...this.#lacking].slice(0, burst));
  }

  /** Takes a chunk if it is new and fits, and returns the snapshot if it was the last. */
  put(index: number, data: Uint8Array): Uint8Array | undefined {
    const place = cut(this.#data, index);
    if (place?.length !== data.length || !this.#lacking.delete(index)) return undefined;
    place.set(data);
    return this.#lacking.size === 0 ? this.#data : undefined;
  }
}
