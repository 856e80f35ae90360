import { type Num, Vec, add, fromInt, neg, ratio } from "@lamina-mmo/client/fixed";

// Lengths are from the table's middle, and times are in frames.
export const halfWidth = fromInt(16);
export const halfHeight = fromInt(10);
export const thrust = ratio(1, 22);

/** A disc on the table. */
export interface Body {
  at: Vec;
  velocity: Vec;
}

export function near(a: Vec, b: Vec, distance: Num): boolean {
  return Math.abs(a.x - b.x) < distance && Math.abs(a.y - b.y) < distance && a.sub(b).len() < distance;
}

export function onTable({ at }: Body): boolean {
  return Math.abs(at.x) <= halfWidth && Math.abs(at.y) <= halfHeight;
}

/** Returns the direction from other to body, and how fast the two are closing along it. */
function approach(body: Body, other: Body): [Vec, Num] {
  const away = body.at.sub(other.at).unit();
  return [away, Math.max(other.velocity.sub(body.velocity).dot(away), 0)];
}

/** A collision of two players, who weigh the same. The extra thrust parts those who overlap at rest. */
export function bump(body: Body, other: Body): void {
  const [away, closing] = approach(body, other);
  const push = away.scale(add(closing, thrust));
  body.velocity = body.velocity.add(push);
  other.velocity = other.velocity.sub(push);
}

/** A ball's collision with a player, who does not feel it. */
export function rebound(ball: Body, player: Body): void {
  const [away, closing] = approach(ball, player);
  ball.velocity = ball.velocity.add(away.scale(add(add(closing, closing), thrust)));
}

/** Moves body by one frame, after which it keeps a share of its speed. */
export function glide(body: Body, share: Num, radius: Num): void {
  const free = body.at.add(body.velocity);
  const { x, y } = body.velocity;
  body.at = new Vec(within(free.x, halfWidth - radius), within(free.y, halfHeight - radius));
  body.velocity = new Vec(body.at.x === free.x ? x : neg(x), body.at.y === free.y ? y : neg(y)).scale(share);
}

const within = (at: Num, wall: Num): Num => Math.min(Math.max(at, -wall), wall);
