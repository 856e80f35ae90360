// Players knock balls into the pockets of a table. The Go package game/arena is the twin of this file,
// body.ts and state.ts, and must change with them.

import { type Num, ONE, Rand, Vec, abs, ratio } from "@lamina-mmo/client/fixed";
import type { Frame, Game } from "@lamina-mmo/client/lockstep";
import { bump, glide, halfHeight, halfWidth, near, rebound, thrust } from "./body.js";
import { type Ball, type Player, type State, checksum, load, save } from "./state.js";

/** The bits of the one byte of input. */
export const Key = { left: 1, right: 2, up: 4, down: 8, dash: 16 } as const;

export const playerRadius = ratio(8, 10);
export const ballRadius = ratio(4, 10);
export const pocketRadius = ratio(5, 2);
export const dashPause = 30;
const dashSpeed = ratio(7, 10);
const playerGlide = ratio(86, 100);
const ballGlide = ratio(98, 100);
const corner = new Vec(halfWidth, halfHeight);

/** The whole state of a match. Its fields are for reading. */
export class Arena implements Game, State {
  players: Player[] = [];
  balls: Ball[];
  rand: Rand;

  constructor(seed: bigint, objects: number) {
    this.rand = new Rand(seed);
    this.balls = Array.from({ length: objects }, () => this.#serve());
  }

  step(frame: Frame): void {
    for (const id of frame.left) this.#leave(id);
    for (const id of frame.joined) this.#join(id);
    for (const { player: id, data } of frame.inputs) {
      const player = this.#find(id);
      if (player && data[0] !== undefined) steer(player, data[0]);
    }
    for (const [i, player] of this.players.entries()) {
      player.rest = Math.max(player.rest - 1, 0);
      for (const other of this.players.slice(0, i)) if (near(player.at, other.at, 2 * playerRadius)) bump(player, other);
    }
    for (const player of this.players) glide(player, playerGlide, playerRadius);
    for (const ball of this.balls) this.#roll(ball);
  }

  save(): Uint8Array {
    return save(this);
  }

  load(state: Uint8Array): void {
    Object.assign(this, load(state));
  }

  checksum(): number {
    return checksum(this);
  }

  #find(id: bigint): Player | undefined {
    return this.players.find((player) => player.id === id);
  }

  #seated(seat: number): Player | undefined {
    return this.players.find((player) => player.seat === seat);
  }

  #join(id: bigint): void {
    if (this.#find(id)) return;
    let seat = 1;
    while (this.#seated(seat)) seat++;
    const at = Vec.heading(this.rand.between(0, ONE)).scale(halfHeight - 2 * playerRadius);
    this.players.push({ id, seat, score: 0, rest: 0, at, velocity: Vec.zero });
    this.players.sort((a, b) => (a.id < b.id ? -1 : 1));
  }

  #leave(id: bigint): void {
    const leaver = this.#find(id);
    if (!leaver) return;
    for (const ball of this.balls) if (ball.seat === leaver.seat) ball.seat = 0;
    this.players = this.players.filter((player) => player !== leaver);
  }

  /** Returns a ball that rolls out from the middle. */
  #serve(): Ball {
    const way = Vec.heading(this.rand.between(0, ONE));
    return { at: Vec.zero, velocity: way.scale(this.rand.between(ratio(1, 50), ratio(1, 5))), seat: 0 };
  }

  /** Balls pass through one another, so a step's cost is linear in their number. */
  #roll(ball: Ball): void {
    for (const player of this.players) {
      if (!near(ball.at, player.at, playerRadius + ballRadius)) continue;
      rebound(ball, player);
      ball.seat = player.seat;
    }
    glide(ball, ballGlide, ballRadius);
    if (!near(corner, new Vec(abs(ball.at.x), abs(ball.at.y)), pocketRadius)) return;
    const scorer = this.#seated(ball.seat);
    if (scorer) scorer.score = (scorer.score + 1) | 0;
    Object.assign(ball, this.#serve());
  }
}

function steer(player: Player, keys: number): void {
  const pull = (key: number): Num => Math.min(keys & key, 1);
  const way = new Vec(pull(Key.right) - pull(Key.left), pull(Key.down) - pull(Key.up)).unit();
  player.velocity = player.velocity.add(way.scale(thrust));
  if (keys & Key.dash && player.rest === 0 && (way.x !== 0 || way.y !== 0)) {
    player.velocity = way.scale(dashSpeed);
    player.rest = dashPause;
  }
}
