import { dial } from "#dial";
import type { Dial } from "./socket.js";

/** Options adjust a client. The defaults suit a game. */
export interface Options {
  /** If set, it must be the name of the server's game. */
  game?: string;
  /** The client's own version, for the server's log. */
  version?: string;
  /** Other servers of the same cluster to resume on. */
  fallbacks?: readonly string[];
  /** How long a server may take to accept a connection and resume on it, or to answer a heartbeat. 10 s by default. */
  timeoutMs?: number;
  /** How long to keep trying after a drop or a redirect. 2 minutes by default; 0 never tries. */
  reconnectForMs?: number;
  /** Opens each connection. By default ws:// and wss:// are WebSockets and, on Node, host:port is TCP. */
  dial?: Dial;
}

export function withDefaults(options: Options): Required<Options> {
  return {
    game: options.game ?? "",
    version: options.version ?? "",
    fallbacks: options.fallbacks ?? [],
    timeoutMs: options.timeoutMs ?? 10_000,
    reconnectForMs: options.reconnectForMs ?? 120_000,
    dial: options.dial ?? dial,
  };
}
