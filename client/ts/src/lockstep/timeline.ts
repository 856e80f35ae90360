import { plainFrame, sameBytes } from "./frames.js";
import type { Frame, Game } from "./game.js";

/**
 * A game played twice: once with sealed frames only, and once ahead of that with guesses.
 * The first is the saved state that a rollback goes back to.
 */
export class Timeline<G extends Game> {
  readonly sure: G;
  /** The last frame that sure has played. */
  confirmed: Frame;
  /** The player's own, from the frame after confirmed. */
  readonly inputs: Uint8Array[] = [];
  readonly #player: bigint;
  readonly #ahead: G;
  /** What ahead has played since confirmed. */
  #guesses: Frame[] = [];
  /** Whether ahead no longer follows from sure. */
  #stale = true;

  constructor(player: bigint, sure: G, confirmed: Frame, ahead: G) {
    this.#player = player;
    this.sure = sure;
    this.confirmed = confirmed;
    this.#ahead = ahead;
  }

  get playing(): boolean {
    return this.confirmed.inputs.some(({ player }) => player === this.#player);
  }

  /** The newest state. */
  get shown(): G {
    return this.#guesses.length === 0 ? this.sure : this.#ahead;
  }

  get shownFrame(): number {
    return this.confirmed.number + this.#guesses.length;
  }

  /** Plays the next sealed frame, and reports whether that calls for a new rollback. */
  confirm(frame: Frame): boolean {
    this.sure.step((this.confirmed = frame));
    this.inputs.shift();
    const guess = this.#guesses.shift();
    const right = guess && frame.joined.length + frame.left.length === 0 && sameInputs(guess, frame);
    const rollback = guess !== undefined && !right && !this.#stale;
    this.#stale ||= !right;
    return rollback;
  }

  /**
   * Brings ahead to depth frames after confirmed. It guesses that the others go on as they were.
   * There must be an input for each of those frames.
   */
  predict(depth: number): void {
    if (this.#stale) this.#guesses = [];
    if (this.#stale && depth > 0) {
      try {
        this.#ahead.load(this.sure.save());
      } catch (cause) {
        throw new Error(`the game cannot load what it saved at frame ${this.confirmed.number}: ${cause}`, { cause });
      }
      this.#stale = false;
    }
    for (let i = this.#guesses.length; i < depth; i++) {
      const inputs = this.confirmed.inputs.map((input) => (input.player === this.#player ? { ...input, data: this.inputs[i]! } : input));
      const guess = plainFrame(this.confirmed.number + 1 + i, inputs);
      this.#ahead.step(guess);
      this.#guesses.push(guess);
    }
  }
}

function sameInputs({ inputs: a }: Frame, { inputs: b }: Frame): boolean {
  return a.length === b.length && a.every(({ data }, i) => sameBytes(data, b[i]!.data));
}
