import { type Num, ONE, add, neg } from "./num.js";

// Angles are in turns, so ONE is a full circle, and reducing an angle is exact.
const halfTurn = ONE / 2;
const quarterTurn = ONE / 4;

// Coefficients of odd polynomials on [0, 1], highest power first.
/** sin(x*pi/2), times 2^22. */
const sineTerms = [-15, 673, -19637, 334255, -2709370, 6588397];
/** atan(x)/(2*pi), times 2^24. */
const arctanTerms = [55633, -227320, 481008, -881958, 2669819];

/** Returns the sine of an angle in turns, to within 1/65,536. */
export function sin(angle: Num): Num {
  const part = angle & (halfTurn - 1);
  const x = Math.min(part, halfTurn - part);
  let sum = 0;
  for (const term of sineTerms) sum = term + (((sum * x * x) / (1 << 28)) | 0);
  const sine = ((sum * x + (1 << 19)) / (1 << 20)) | 0;
  return angle & halfTurn ? neg(sine) : sine;
}

/** Returns the cosine of an angle in turns, to within 1/65,536. */
export function cos(angle: Num): Num {
  return sin(add(angle, quarterTurn));
}

/** Returns the angle of (x, y), from -1/2 to 1/2 of a turn and to within 1/65,536. That of (0, 0) is zero. */
export function atan2(y: Num, x: Num): Num {
  if (x === 0 && y === 0) return 0;
  const across = Math.abs(x);
  const up = Math.abs(y);
  const slope = ((Math.min(across, up) * (1 << 20)) / Math.max(across, up)) | 0;
  const square = ((slope * slope) / (1 << 20)) | 0;
  let sum = 0;
  for (const term of arctanTerms) sum = term + (((sum * square) / (1 << 20)) | 0);
  let angle = ((sum * slope + (1 << 27)) / (1 << 28)) | 0;
  if (up > across) angle = quarterTurn - angle;
  if (x < 0) angle = halfTurn - angle;
  return y < 0 ? neg(angle) : angle;
}
