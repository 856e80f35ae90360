import type { Dial } from "./socket.js";
import { overWebSocket } from "./websocket.js";

export const dial: Dial = (address, events) => {
  if (!/^wss?:\/\//i.test(address)) throw new Error(`a browser needs a ws:// or wss:// address, not "${address}"`);
  return overWebSocket(new WebSocket(address), events);
};
