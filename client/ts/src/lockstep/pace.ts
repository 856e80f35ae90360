/** How many frames before its own an input should reach the server. */
const margin = 2;

const clamp = (n: number, least: number, most: number): number => Math.min(Math.max(n, least), most);

/**
 * Decides which frame to show, so that inputs reach the server just in time.
 * The server says at which frame each packet came, which is all that it needs to know.
 */
export class Pace {
  readonly #framesPerMs: number;
  readonly #epochMs: number;
  /** The newest clock that has come back. */
  #echoed = 0;
  /** A packet sent at the epoch comes at this frame. */
  #offset = 0;
  /** The frame to show. */
  #position = 0;
  #movedMs: number;

  constructor(nowMs: number, frameRate: number) {
    this.#framesPerMs = frameRate / 1000;
    this.#epochMs = this.#movedMs = nowMs;
  }

  reset(): void {
    this.#echoed = this.#position = 0;
  }

  clock(nowMs: number): number {
    return (nowMs - this.#epochMs + 1) >>> 0;
  }

  /** Takes a measurement. The offset rises fast and falls slowly, so it covers most jitter. */
  echo(clock: number, frame: number): void {
    if (clock <= this.#echoed) return;
    const miss = frame - clock * this.#framesPerMs - this.#offset;
    if (this.#echoed === 0 || Math.abs(miss) > 500 * this.#framesPerMs) this.#offset += miss;
    else this.#offset += miss / (miss > 0 ? 4 : 32);
    this.#echoed = clock;
  }

  /** Returns the frame to show, from least to most. A client that is ahead runs at down to half speed, and one that is behind at up to double. */
  move(nowMs: number, delay: number, least: number, most: number): number {
    const passed = (nowMs - this.#movedMs) * this.#framesPerMs;
    this.#movedMs = nowMs;
    if (this.#echoed !== 0) {
      const target = this.#offset + (nowMs - this.#epochMs) * this.#framesPerMs + 1 + margin - delay;
      this.#position += passed;
      this.#position += clamp((target - this.#position) / 10, -0.5, 1) * Math.min(passed, 10);
    }
    this.#position = clamp(this.#position, least, most);
    return Math.floor(this.#position);
  }
}
