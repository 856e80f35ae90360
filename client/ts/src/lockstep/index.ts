// A client's side of a lockstep match, in which only inputs travel. It is a port of the Go package client/lockstep.

export type { Frame, Game, Input } from "./game.js";
export { Match, type MatchOptions } from "./match.js";
export { Recording } from "./recording.js";
export { type Push, type Send, Session, type Status } from "./session.js";
export { randomFrames, syncTest } from "./synctest.js";
