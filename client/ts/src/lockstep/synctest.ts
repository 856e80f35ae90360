import { Rand } from "../fixed/rand.js";
import { noInput, sameBytes } from "./frames.js";
import type { Frame, Game } from "./game.js";

interface Step {
  before: Uint8Array;
  frame: Frame;
  checksum: number;
}

/**
 * Looks for non-determinism on one machine. It plays frames straight through. After each, a second game rolls
 * back by window frames and plays them again, and a new game loads the state before the frame and plays that.
 * It throws at the first frame at which they differ.
 */
export function syncTest(newGame: (seed: bigint) => Game, seed: bigint, window: number, frames: Iterable<Frame>): void {
  const [straight, rolling] = [newGame(seed), newGame(seed)];
  let state = straight.save();
  if (straight.checksum() !== rolling.checksum() || !sameBytes(state, rolling.save())) throw new Error(`two new games with the seed ${seed} differ`);
  const steps: Step[] = [];
  for (const frame of frames) {
    straight.step(frame);
    if (steps.push({ before: state, frame, checksum: straight.checksum() }) > Math.max(window, 1)) steps.shift();
    state = straight.save();
    replay("a new game", newGame(seed), steps.slice(-1), state);
    replay("a game that has rolled back", rolling, steps, state);
  }
}

function replay(who: string, game: Game, steps: Step[], after: Uint8Array): void {
  const first = steps[0]!.frame.number;
  try {
    game.load(steps[0]!.before);
  } catch (cause) {
    throw new Error(`the state before frame ${first} does not load: ${cause}`, { cause });
  }
  for (const { frame, checksum } of steps) {
    game.step(frame);
    if (game.checksum() !== checksum) throw new Error(`frame ${frame.number} has another checksum when ${who} plays it from the state before frame ${first}`);
  }
  if (!sameBytes(game.save(), after)) throw new Error(`frame ${steps.at(-1)!.frame.number} has the same checksum but another saved state when ${who} plays it`);
}

/** Yields count frames for syncTest, in which up to a number of players come, go, and make inputs of inputBytes random bytes. */
export function* randomFrames(seed: bigint, count: number, players: number, inputBytes: number): Generator<Frame> {
  const random = new Rand(seed);
  const present = new Map<bigint, Uint8Array>();
  const everybody = Array.from({ length: players }, (_, i) => BigInt(i + 1));
  for (let number = 1; number <= count; number++) {
    const joined = everybody.filter((player) => !present.has(player) && random.below(10) === 0);
    const left = everybody.filter((player) => present.has(player) && random.below(200) === 0);
    for (const player of left) present.delete(player);
    for (const player of present.keys()) if (random.below(8) === 0) present.set(player, Uint8Array.from({ length: inputBytes }, () => random.uint32()));
    for (const player of joined) present.set(player, noInput);
    yield { number, joined, left, inputs: everybody.filter((player) => present.has(player)).map((player) => ({ player, data: present.get(player)! })) };
  }
}
