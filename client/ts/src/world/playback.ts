// Shows entities a little in the past, where there is a snapshot on either side to glide between.

import { fullTurn, wrapped } from "./facing.js";
import { distance, type Point } from "./terrain.js";

const delayTicks = 2;
/** How much one snapshot's arrival counts against the earlier ones. */
const clockWeight = 0.1;
/** A clock that is further off than this is set, not eased. */
const maxErrorTicks = 10;
const maxSamples = 16;

/** Follows the server's ticks by when its snapshots arrive. */
export class Clock {
  #offset = -Infinity;
  #shown = -Infinity;

  constructor(private readonly ticksPerSecond: number) {}

  hear(tick: number, nowMs: number): void {
    const offset = tick - (nowMs * this.ticksPerSecond) / 1000;
    const error = offset - this.#offset;
    this.#offset = Math.abs(error) > maxErrorTicks ? offset : this.#offset + error * clockWeight;
  }

  /** Returns the tick to show, with its fraction. It steps back only to the extent that the clock was set. */
  shown(nowMs: number): number {
    const tick = (nowMs * this.ticksPerSecond) / 1000 + this.#offset - delayTicks;
    if (tick > this.#shown || tick < this.#shown - 1) this.#shown = tick;
    return this.#shown;
  }
}

interface Sample extends Point {
  readonly tick: number;
}

/** Where one entity has lately been. */
export class Track {
  readonly #samples: Sample[];

  /** @param leap A move longer than this is shown as a jump. */
  constructor(
    tick: number,
    at: Point,
    private readonly leap: number,
  ) {
    this.#samples = [{ ...at, tick }];
  }

  add(tick: number, at: Point): void {
    const last = this.#samples.at(-1)!;
    const length = Math.hypot(distance(last, at), (at.z ?? 0) - (last.z ?? 0));
    if (length === 0) return;
    // Snapshots say nothing of one that stands still, so it sets off from the tick now shown, and not from its last move.
    const start = length > this.leap ? tick : tick - delayTicks;
    if (start > last.tick) this.#samples.push({ ...last, tick: start });
    this.#samples.push({ ...at, tick });
    this.#samples.splice(0, this.#samples.length - maxSamples);
  }

  /** It never guesses beyond the last sample. */
  at(tick: number): Point {
    const i = this.#samples.findLastIndex((sample) => sample.tick <= tick);
    const from = this.#samples[Math.max(i, 0)]!;
    const to = this.#samples[i + 1] ?? from;
    const part = from === to ? 0 : (tick - from.tick) / (to.tick - from.tick);
    const mix = (a: number, b: number) => a + (b - a) * part;
    const flat = { x: mix(from.x, to.x), y: mix(from.y, to.y) };
    return from.z === undefined ? flat : { ...flat, z: mix(from.z, to.z ?? from.z) };
  }
}

/** Which way one entity has lately faced. It turns the short way round. */
export class Turning {
  /** Its x is an angle that counts whole turns too, so that it never jumps from a full turn to 0. */
  readonly #track: Track;
  #angle: number;

  constructor(tick: number, radians: number) {
    this.#angle = radians;
    this.#track = new Track(tick, { x: radians, y: 0 }, Infinity);
  }

  add(tick: number, radians: number): void {
    this.#angle = radians + fullTurn * Math.round((this.#angle - radians) / fullTurn);
    this.#track.add(tick, { x: this.#angle, y: 0 });
  }

  at(tick: number): number {
    return wrapped(this.#track.at(tick).x);
  }
}
