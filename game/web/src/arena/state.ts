// A saved state is little-endian words of 32 bits:
//
//   head    players, balls, the generator (4)
//   player  body, id (2), seat, score, rest
//   ball    body, seat
//   body    x, y, and the velocity's x, y

import { Rand, Vec } from "@lamina-mmo/client/fixed";
import { type Body, onTable } from "./body.js";

export interface Player extends Body {
  id: bigint;
  /** The lowest number from 1 that was free when it joined. */
  seat: number;
  score: number;
  /** Frames until it may dash again. */
  rest: number;
}

export interface Ball extends Body {
  /** Of the player who touched it last, or zero. */
  seat: number;
}

export interface State {
  /** In order of id. */
  players: Player[];
  balls: Ball[];
  rand: Rand;
}

const size = (players: number, balls: number): number => 4 * (6 + 9 * players + 5 * balls);

function eachWord({ players, balls, rand }: State, take: (word: number) => void): void {
  function body({ at, velocity }: Body): void {
    take(at.x);
    take(at.y);
    take(velocity.x);
    take(velocity.y);
  }
  for (const word of [players.length, balls.length, ...rand.state]) take(word);
  for (const player of players) {
    body(player);
    for (const word of [Number(BigInt.asIntN(32, player.id)), Number(player.id >> 32n), player.seat, player.score, player.rest]) take(word);
  }
  for (const ball of balls) {
    body(ball);
    take(ball.seat);
  }
}

export function save(state: State): Uint8Array {
  const view = new DataView(new ArrayBuffer(size(state.players.length, state.balls.length)));
  let words = 0;
  eachWord(state, (word) => view.setInt32(4 * words++, word, true));
  return new Uint8Array(view.buffer);
}

export function checksum(state: State): number {
  let hash = 2166136261;
  eachWord(state, (word) => {
    hash = Math.imul(hash ^ word, 16777619);
    hash ^= hash >>> 15;
  });
  return hash >>> 0;
}

export function load(bytes: Uint8Array): State {
  if (bytes.length < size(0, 0)) throw new Error(`arena: a state of ${bytes.length} bytes is too short`);
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  let words = 0;
  const word = (): number => view.getInt32(4 * words++, true);
  const vec = (): Vec => new Vec(word(), word());
  const id = (): bigint => BigInt(word() >>> 0) | (BigInt(word()) << 32n);

  const [playerCount, ballCount] = [word() >>> 0, word() >>> 0];
  if (bytes.length !== size(playerCount, ballCount)) throw new Error(`arena: ${playerCount} players and ${ballCount} balls do not take ${bytes.length} bytes`);
  const rand = new Rand(0n);
  rand.state.set([word(), word(), word(), word()]);
  const players = Array.from({ length: playerCount }, (): Player => ({ at: vec(), velocity: vec(), id: id(), seat: word(), score: word(), rest: word() }));
  const balls = Array.from({ length: ballCount }, (): Ball => ({ at: vec(), velocity: vec(), seat: word() }));

  const bad = players.find((p, i) => !onTable(p) || p.seat < 1 || p.rest < 0 || (i > 0 && p.id <= players[i - 1]!.id));
  if (bad) throw new Error(`arena: player ${bad.id} is off the table, out of order, or has a bad seat or rest`);
  if (!balls.every(onTable)) throw new Error("arena: a ball is off the table");
  return { players, balls, rand };
}
