/**
 * A deterministic simulation: the same seed and the same frames must give the same state on every machine.
 * It may not read a clock, or use Math.random or Math's transcendental functions.
 */
export interface Game {
  /**
   * Plays one frame. After a rollback it is called again for frames that it has played before, so it must have
   * no effect outside the state. It must accept any bytes as input, and may not keep or change the frame.
   */
  step(frame: Frame): void;
  /** Returns the whole state, in memory that the game does not use again. */
  save(): Uint8Array;
  /** Replaces the whole state, or throws. The bytes may come from another player. It may not keep or change them. */
  load(state: Uint8Array): void;
  /** Returns a hash of the whole state, of 32 bits. */
  checksum(): number;
  /**
   * For a game that comes to an end: returns its result, of up to 4,096 bytes, if it is over after this sealed frame.
   * The server ends the match once a majority of the players agrees. It must depend only on the state and the frame.
   * Frames go on until the room closes, and a player may load a later state, so the result must not change once there is one.
   */
  matchResult?(frame: number): Uint8Array | undefined;
}

/** All that happens to a game in one step. Apply left, then joined, then inputs. Each is in order of player id. */
export interface Frame {
  /** The first frame is 1. */
  readonly number: number;
  readonly joined: readonly bigint[];
  readonly left: readonly bigint[];
  /** One for each player in the match. */
  readonly inputs: readonly Input[];
}

/** What one player does in one frame. Empty data means no input. */
export interface Input {
  readonly player: bigint;
  readonly data: Uint8Array;
}
