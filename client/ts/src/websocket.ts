import type { Socket, SocketEvents } from "./socket.js";

/** Adapts a WebSocket that has just been made. */
export function overWebSocket(ws: WebSocket, events: SocketEvents): Socket {
  ws.binaryType = "arraybuffer";
  ws.onopen = () => events.opened();
  ws.onmessage = ({ data }) => {
    if (data instanceof ArrayBuffer) events.received(new Uint8Array(data));
    else events.closed("the server sent text, not frames");
  };
  // A browser keeps the cause to itself; Node's ws gives it.
  ws.onerror = (event) => events.closed("message" in event ? String(event.message) : "the WebSocket failed");
  ws.onclose = ({ code }) => events.closed(`the WebSocket closed with code ${code}`);
  return {
    get unsent() {
      return ws.bufferedAmount;
    },
    send: (bytes) => ws.send(bytes as Uint8Array<ArrayBuffer>),
    close: () => ws.close(),
  };
}
