import { once } from "node:events";
import * as net from "node:net";
import type { TestContext } from "node:test";

/** Stands on loopback in front of a server's WebSocket listener, and breaks connections. */
export async function startProxy(t: TestContext, target: string, delayMs = 0) {
  const sockets = new Set<net.Socket>();
  let mode: "open" | "deaf" | "down" = "open";

  const listener = net.createServer((client) => {
    if (mode === "down") return void client.destroy();
    const server = net.connect(Number(new URL(target).port), "127.0.0.1");
    client.pipe(server);
    server.on("data", (bytes) => mode === "open" && (delayMs ? setTimeout(() => client.write(bytes), delayMs) : client.write(bytes)));
    for (const socket of [client, server]) {
      sockets.add(socket);
      socket.on("error", () => {}).on("close", () => [client, server].forEach((end) => end.destroy()));
    }
  });
  await once(listener.listen(0, "127.0.0.1"), "listening");

  const proxy = {
    ws: `ws://127.0.0.1:${(listener.address() as net.AddressInfo).port}/`,
    /** Requests still arrive, and all that the server sends is lost. */
    deafen: () => void (mode = "deaf"),
    /** Closes every connection, open or new, until mend. */
    cut() {
      mode = "down";
      for (const socket of sockets) socket.destroy();
    },
    mend: () => void (mode = "open"),
  };
  t.after(() => {
    proxy.cut();
    listener.close();
  });
  return proxy;
}
