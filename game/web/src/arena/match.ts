// An arena that comes to an end. It is the twin of game/arena/match.go, and must change with it.

import type { Frame } from "@lamina-mmo/client/lockstep";
import { Arena } from "./arena.js";

/** A match is over when a player has this many points, or after lastFrame. */
export const goal = 10;
export const frameRate = 30;
export const lastFrame = 3 * 60 * frameRate;
/** Every client of a match must start with as many. In Go it is arena.PageObjects. */
const balls = 24;

export class ArenaMatch extends Arena {
  constructor(seed: bigint) {
    super(seed, balls);
  }

  /** The table stands still once the match is over, so that its result stays the same. */
  override step(frame: Frame): void {
    if (!this.#over(frame.number - 1)) super.step(frame);
  }

  /** Returns a line of "id score" for each player, with the highest score first. */
  matchResult(frame: number): Uint8Array | undefined {
    if (!this.#over(frame)) return undefined;
    const lines = this.players.toSorted((a, b) => b.score - a.score).map(({ id, score }) => `${id} ${score}\n`);
    return new TextEncoder().encode(lines.join(""));
  }

  #over(frame: number): boolean {
    return frame >= lastFrame || this.players.some(({ score }) => score >= goal);
  }
}

/** Reads a result, and skips the lines that make no sense. */
export function standings(result: Uint8Array): { id: bigint; score: number }[] {
  const lines = new TextDecoder().decode(result).matchAll(/^(\d{1,19}) (\d{1,9})$/gm);
  return Array.from(lines, ([, id, score]) => ({ id: BigInt(id!), score: Number(score) }));
}
