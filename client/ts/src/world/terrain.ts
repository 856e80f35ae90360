// Where an avatar can walk. The arithmetic is that of the server's internal/replica/terrain, so that both agree to the last bit.

export interface Point {
  readonly x: number;
  readonly y: number;
  /** The height. Positions have one only in a zone with a mesh. */
  readonly z?: number;
}

interface Rectangle extends Point {
  readonly width: number;
  readonly height: number;
}

export interface Ground {
  readonly width: number;
  readonly height: number;
  readonly walls: readonly Rectangle[];
}

export const distance = (a: Point, b: Point) => Math.hypot(a.x - b.x, a.y - b.y);

/** Reports whether a straight walk stays within the bounds and off every wall. */
export function isClear({ width, height, walls }: Ground, from: Point, to: Point): boolean {
  return to.x >= 0 && to.x <= width && to.y >= 0 && to.y <= height && !touchesAny(walls, from, to);
}

export const touchesAny = (walls: readonly Rectangle[], from: Point, to: Point) => walls.some((wall) => touches(wall, from, to));

/** Reports whether a straight walk enters a wall or meets its edge. */
function touches(wall: Rectangle, a: Point, b: Point): boolean {
  const [left, top, right, bottom] = [wall.x, wall.y, wall.x + wall.width, wall.y + wall.height];
  if (Math.max(a.x, b.x) < left || Math.min(a.x, b.x) > right || Math.max(a.y, b.y) < top || Math.min(a.y, b.y) > bottom) return false;
  // The boxes overlap, so it misses only if all four corners are on one side of its line.
  const side = (x: number, y: number) => (b.x - a.x) * (y - a.y) - (b.y - a.y) * (x - a.x);
  const sides = [side(left, top), side(right, top), side(left, bottom), side(right, bottom)];
  return Math.min(...sides) <= 0 && Math.max(...sides) >= 0;
}
