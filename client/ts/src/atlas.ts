import type { Options } from "./options.js";
import type * as pb from "./pb/packets.js";

const maxServers = 64;
/** The weight of a new measurement against all before it. */
const smoothing = 0.3;

/** How good the way to a server is. */
export interface Measure {
  /** Of a round trip. */
  delayMs: number;
  /** In megabytes a second. */
  bandwidth: number;
}

/** A game server as this client finds it. The figures are smoothed over all probes, and 0 if the last got no answer. */
export interface Server extends Measure {
  id: string;
  address: string;
  /** Whether it takes players. One that does not, or is full, redirects them. */
  active: boolean;
  players: number;
  capacity: number;
  quality: number;
}

/** What a client knows of the cluster's servers. */
export class Atlas {
  #list: readonly pb.Server[] = [];
  readonly #measures = new Map<string, Measure>();

  constructor(private readonly options: Required<Options>) {}

  get list(): readonly pb.Server[] {
    return this.#list;
  }

  set list(servers: readonly pb.Server[]) {
    this.#list = servers.slice(0, maxServers);
  }

  /** The other servers: those that had room, and the rest. The order is by chance, weighted by room, as only the first are probed. */
  listed(exceptId: string): { open: string[]; rest: string[] } {
    const lots = this.#list
      .filter(({ id }) => id !== exceptId)
      .map(({ addr, active, players, capacity }) => ({ addr, lot: active && players < capacity ? Math.random() ** (1 / (capacity - players)) : -1 }))
      .sort((a, b) => b.lot - a.lot);
    return { open: lots.filter(({ lot }) => lot >= 0).map(({ addr }) => addr), rest: lots.filter(({ lot }) => lot < 0).map(({ addr }) => addr) };
  }

  /** Adds a measurement, and returns the smoothed figures. */
  record(address: string, fresh: Measure): Measure & { quality: number } {
    const old = this.#measures.get(address) ?? fresh;
    const delayMs = old.delayMs + smoothing * (fresh.delayMs - old.delayMs);
    const bandwidth = old.bandwidth + smoothing * (fresh.bandwidth - old.bandwidth);
    if (this.#measures.size >= 2 * maxServers) this.#measures.clear();
    this.#measures.set(address, { delayMs, bandwidth });
    return { delayMs, bandwidth, quality: this.options.delayWeight / (delayMs / 1000) + this.options.bandwidthWeight * bandwidth };
  }
}
