// A guest's stay on hosted maps. It plays through the server's relay, and never hosts.

export { Guest } from "./guest.js";
export type { Progress } from "./relay.js";
