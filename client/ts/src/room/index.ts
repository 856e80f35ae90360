export { Lobby } from "./lobby.js";
export type { Room } from "./room.js";
