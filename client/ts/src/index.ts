// The client of a Lamina server. The framework's packets are in "@lamina-mmo/client/pb".

export type { Server } from "./atlas.js";
export { Client, type State } from "./client.js";
export { LaminaError } from "./errors.js";
export type { Options } from "./options.js";
export type { NoticeType, PacketType, PushType, RequestType } from "./packet.js";
export type { Dial, Socket, SocketEvents } from "./socket.js";
