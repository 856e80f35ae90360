import { MAX, type Num, add, div, mul, sub } from "./num.js";
import { cos, sin } from "./trig.js";

/** Components below this can be squared and summed within 2^52. */
const exactLength = 1 << 25;

/** A point or a direction in the plane. It never changes. */
export class Vec {
  static readonly zero = new Vec(0, 0);

  readonly x: Num;
  readonly y: Num;

  constructor(x: Num, y: Num) {
    this.x = x;
    this.y = y;
  }

  /** Returns the unit vector at an angle in turns. */
  static heading(angle: Num): Vec {
    return new Vec(cos(angle), sin(angle));
  }

  add(w: Vec): Vec {
    return new Vec(add(this.x, w.x), add(this.y, w.y));
  }

  sub(w: Vec): Vec {
    return new Vec(sub(this.x, w.x), sub(this.y, w.y));
  }

  scale(k: Num): Vec {
    return new Vec(mul(this.x, k), mul(this.y, k));
  }

  /** A vector's product with itself wraps around from a length of 181, so compare distances with len. */
  dot(w: Vec): Num {
    return add(mul(this.x, w.x), mul(this.y, w.y));
  }

  /** Returns the signed area that the two span. */
  cross(w: Vec): Num {
    return sub(mul(this.x, w.y), mul(this.y, w.x));
  }

  /** Turns by an angle in turns, from the x axis toward the y axis. */
  rotate(angle: Num): Vec {
    const h = Vec.heading(angle);
    return new Vec(sub(mul(this.x, h.x), mul(this.y, h.y)), add(mul(this.x, h.y), mul(this.y, h.x)));
  }

  /** Returns the length, or MAX if it is longer. If a component reaches 512, it may be short by up to 1/400. */
  len(): Num {
    const step = Math.max(Math.abs(this.x), Math.abs(this.y)) < exactLength ? 1 : 64;
    const x = (this.x / step) | 0;
    const y = (this.y / step) | 0;
    return Math.min((Math.sqrt(x * x + y * y) | 0) * step, MAX);
  }

  /** Returns the vector of length ONE in this direction, or zero for zero. */
  unit(): Vec {
    const longer = Math.max(Math.abs(this.x), Math.abs(this.y));
    if (longer === 0) return this;
    // At a standard size, the shortest and longest vectors are as precise as any.
    const v = new Vec(((this.x * (1 << 21)) / longer) | 0, ((this.y * (1 << 21)) / longer) | 0);
    const length = v.len();
    return new Vec(div(v.x, length), div(v.y, length));
  }
}
