import type { Variable } from "../pb/packets.js";

export const fullTurn = 2 * Math.PI;
/** How many inputs carry a new facing, since any of them may be lost. */
const repeats = 5;
/** By then the snapshots show the new facing, or the server has overruled it. */
const predictionMs = 1000;

/** Returns the same direction as an angle from 0 up to a full turn. */
export const wrapped = (radians: number) => radians - fullTurn * Math.floor(radians / fullTurn);

/** The direction that the player has turned the avatar to, in one view. */
export class Facing {
  #steps = 0;
  #radians = 0;
  #turnedAtMs = -Infinity;
  #inputsLeft = 0;

  /** Whether inputs have yet to carry it. */
  get due(): boolean {
    return this.#inputsLeft > 0;
  }

  /** @param shown The avatar's facing in the latest snapshot. */
  turn(radians: number, { precision }: Variable, shown: number | undefined, nowMs: number): void {
    const nearest = Math.round(wrapped(radians) / precision);
    const steps = nearest * precision < fullTurn ? nearest : 0;
    if (steps === this.#steps && steps * precision === shown) return;
    [this.#steps, this.#radians, this.#turnedAtMs, this.#inputsLeft] = [steps, steps * precision, nowMs, repeats];
  }

  /** Returns the field for the next input. */
  take(): number {
    if (!this.due) return 0;
    this.#inputsLeft--;
    return this.#steps + 1;
  }

  predicted(nowMs: number): number | undefined {
    return nowMs - this.#turnedAtMs < predictionMs ? this.#radians : undefined;
  }
}
