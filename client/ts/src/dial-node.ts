import * as net from "node:net";
import { WebSocket as NodeWebSocket } from "ws";
import type { Dial, Socket, SocketEvents } from "./socket.js";
import { overWebSocket } from "./websocket.js";

/** How long a closed socket may linger, and so keep the process alive, for a peer that is silent. */
const lingerMs = 1000;

export const dial: Dial = (address, events) => {
  if (/^wss?:\/\//i.test(address)) return dialWebSocket(address, events);
  const [, host, port] = /^\[?([^/[\]]+?)\]?:(\d+)$/.exec(address) ?? [];
  if (!host) throw new Error(`an address is ws://…, wss://… or host:port, not "${address}"`);
  return dialTCP(host, Number(port), events);
};

function dialWebSocket(address: string, events: SocketEvents): Socket {
  // Node 20 has no WebSocket of its own. That of ws has all of the interface that is used here.
  const ws = new NodeWebSocket(address, { perMessageDeflate: false });
  const socket = overWebSocket(ws as unknown as WebSocket, events);
  socket.close = () => {
    ws.close();
    setTimeout(() => ws.terminate(), lingerMs).unref();
  };
  return socket;
}

function dialTCP(host: string, port: number, events: SocketEvents): Socket {
  const tcp = net.connect({ host, port, noDelay: true }, () => events.opened());
  tcp.on("data", (bytes: Buffer) => events.received(new Uint8Array(bytes.buffer, bytes.byteOffset, bytes.length)));
  tcp.on("error", (error: NodeJS.ErrnoException) => events.closed(error.message || String(error.code)));
  tcp.on("close", () => events.closed("the server closed the connection"));
  return {
    get unsent() {
      return tcp.writableLength;
    },
    send: (bytes) => void tcp.write(bytes),
    close() {
      tcp.end();
      setTimeout(() => tcp.destroy(), lingerMs).unref();
    },
  };
}
