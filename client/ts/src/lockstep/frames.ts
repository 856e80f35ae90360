import type { LockstepChange } from "../pb/packets.js";
import type { Frame, Input } from "./game.js";

export const noInput: Uint8Array = new Uint8Array();

/** Returns a frame in which nobody joins or leaves. */
export function plainFrame(number: number, inputs: readonly Input[]): Frame {
  return { number, joined: [], left: [], inputs };
}

/** Yields the frames after one, up to through. Changes are in order, and may begin earlier. */
export function* framesAfter(frame: Frame, through: number, changes: readonly LockstepChange[]): Generator<Frame> {
  for (let i = 0; frame.number < through; ) {
    const number = frame.number + 1;
    while (i < changes.length && changes[i]!.frame < number) i++;
    const change = changes[i];
    yield (frame = change?.frame === number ? changed(frame.inputs, change) : plainFrame(number, frame.inputs));
  }
}

function changed(before: readonly Input[], { frame, left, joined, changed }: LockstepChange): Frame {
  const byPlayer = new Map(before.map(({ player, data }) => [player, data]));
  for (const player of left) byPlayer.delete(player);
  for (const player of joined) if (!byPlayer.has(player)) byPlayer.set(player, noInput);
  for (const { player, data } of changed) if (byPlayer.has(player)) byPlayer.set(player, data);
  const inputs = [...byPlayer].map(([player, data]) => ({ player, data })).sort((a, b) => (a.player < b.player ? -1 : 1));
  return { number: frame, joined, left, inputs };
}

export function sameBytes(a: Uint8Array, b: Uint8Array): boolean {
  return a.length === b.length && a.every((byte, i) => byte === b[i]);
}
