// The world as one player sees it: a replica of what is in sight, and an avatar to walk.

export type { Entity } from "./entities.js";
export type { Point } from "./terrain.js";
export { World } from "./world.js";
