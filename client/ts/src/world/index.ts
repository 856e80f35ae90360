// The world as one player sees it: a replica of what is in sight, and an avatar to walk.

export type { Entity } from "./entities.js";
export { Mesh, type Point3 } from "./mesh.js";
export type { Point } from "./terrain.js";
export { World } from "./world.js";
