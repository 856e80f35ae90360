export type { Frame, Game, Input } from "./game.js";
