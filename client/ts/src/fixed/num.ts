/**
 * A signed 32-bit integer that counts 65,536ths. Compare with JavaScript's operators. Unless a function says
 * otherwise, a result is rounded toward zero, and wraps around if it is out of range.
 */
export type Num = number;

export const ONE: Num = 1 << 16;
export const MIN: Num = -0x80000000;
export const MAX: Num = 0x7fffffff;

export function fromInt(n: number): Num {
  return n << 16;
}

/** Returns n/d for two 32-bit integers, which is the way to write a fraction. */
export function ratio(n: number, d: number): Num {
  return div(n, d);
}

/** Returns the whole part. */
export function toInt(a: Num): number {
  return (a / ONE) | 0;
}

/** Returns a's exact value. It is for drawing: nothing computed from it may return to the game's state. */
export function toFloat(a: Num): number {
  return a / ONE;
}

export function add(a: Num, b: Num): Num {
  return (a + b) | 0;
}

export function sub(a: Num, b: Num): Num {
  return (a - b) | 0;
}

export function neg(a: Num): Num {
  return -a | 0;
}

/** Returns a's magnitude. That of MIN wraps around to MIN. */
export function abs(a: Num): Num {
  return Math.abs(a) | 0;
}

export function mul(a: Num, b: Num): Num {
  // The whole product may need 62 bits. Both parts of a have its sign, so they round as their sum would.
  const whole = (a / ONE) | 0;
  return (Math.imul(whole, b) + ((((a - whole * ONE) * b) / ONE) | 0)) | 0;
}

/** Returns a/b. If b is zero it returns MAX, MIN or zero, by a's sign. */
export function div(a: Num, b: Num): Num {
  if (b === 0) return a > 0 ? MAX : a < 0 ? MIN : 0;
  return ((a * ONE) / b) | 0;
}

/** Returns a's square root, or zero if a is negative. */
export function sqrt(a: Num): Num {
  // IEEE 754 rounds a square root correctly, so the whole part is exact below 2^52.
  return a > 0 ? Math.sqrt(a * ONE) | 0 : 0;
}
