import { dial } from "#dial";
import type { Dial } from "./socket.js";

/** Options adjust a client. The defaults suit a game. */
export interface Options {
  /** If set, it must be the name of the server's game. */
  game?: string;
  /** The client's own version, such as "1.4". Handlers see it, and a server may refuse an old one with VERSION_MISMATCH. */
  version?: string;
  /** Other servers of the same cluster to resume on, beside those that the cluster lists. */
  fallbacks?: readonly string[];
  /** How long a server may take to accept a connection and resume on it, or to answer a heartbeat. 10 s by default. */
  timeoutMs?: number;
  /** How long to keep trying after a drop or a redirect. 2 minutes by default; 0 never tries. */
  reconnectForMs?: number;
  /** A server's quality is delayWeight / delay + bandwidthWeight * bandwidth, in seconds and megabytes a second. Both are 1 by default. */
  delayWeight?: number;
  bandwidthWeight?: number;
  /** Opens each connection. By default ws:// and wss:// are WebSockets and, on Node, host:port is TCP. */
  dial?: Dial;
}

export function withDefaults(options: Options): Required<Options> {
  const { delayWeight = 1, bandwidthWeight = 1 } = options;
  if (!(delayWeight >= 0 && bandwidthWeight >= 0)) {
    throw new RangeError(`delayWeight and bandwidthWeight must be 0 or more, not ${delayWeight} and ${bandwidthWeight}`);
  }
  return {
    delayWeight,
    bandwidthWeight,
    game: options.game ?? "",
    version: options.version ?? "",
    fallbacks: options.fallbacks ?? [],
    timeoutMs: options.timeoutMs ?? 10_000,
    reconnectForMs: options.reconnectForMs ?? 120_000,
    dial: options.dial ?? dial,
  };
}
