import { type Num, add } from "./num.js";

/** A seeded generator, SFC32, which is not fit for secrets. */
export class Rand {
  /** The whole state, which a game saves and loads with the rest of its own. */
  readonly state: Uint32Array;

  constructor(seed: bigint) {
    this.state = Uint32Array.of(0, Number(BigInt.asUintN(32, seed)), Number(BigInt.asUintN(32, seed >> 32n)), 1);
    // Similar seeds begin alike.
    for (let i = 0; i < 12; i++) this.uint32();
  }

  /** Returns the next 32 bits. */
  uint32(): number {
    const { state } = this;
    const b = state[1]!;
    const c = state[2]!;
    const next = (state[0]! + b + state[3]!++) >>> 0;
    state[0] = b ^ (b >>> 9);
    state[1] = c + (c << 3);
    state[2] = ((c << 21) | (c >>> 11)) + next;
    return next;
  }

  /** Returns one of 0 to n-1, each as likely as another, for n below 2^32. If n is zero it returns zero, and draws nothing. */
  below(n: number): number {
    if (!Number.isInteger(n) || n < 0 || n > 0xffffffff) throw new RangeError(`${n} is not an unsigned 32-bit integer`);
    if (n === 0) return 0;
    for (;;) {
      // The lowest 2^32 mod n draws would favour small results.
      const next = this.uint32();
      if (next >= 0x100000000 % n) return next % n;
    }
  }

  /** Returns a number from low up to, but without, high. If there is none it returns low, and draws nothing. */
  between(low: Num, high: Num): Num {
    return high <= low ? low : add(low, this.below(high - low));
  }
}
